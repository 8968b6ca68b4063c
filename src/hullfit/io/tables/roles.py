"""Which of a table's columns are measurements, and which are labels."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from hullfit.io.tables.answers import Coding, categories, coded_names, encode, find_scales
from hullfit.io.tables.codes import short_scale, without
from hullfit.io.tables.layout import Columns
from hullfit.io.tables.numbers import Numbers, doubt_points, parse_columns
from hullfit.io.tables.table import Table, listed, unique_names

# A column of whole numbers is a label if its name ends in one of these words,
_CODES = {"id", "uid", "uuid", "code", "zip", "zipcode", "postcode", "isbn", "sku", "phone"}
_CODES |= {"class", "category", "cluster", "group", "label", "type", "batch", "fips"}
# or if it has one of these names and no number comes twice.
_COUNTERS = re.compile(
    r"index|idx|key|name|number|(\w+ )?(no|nr)"
    r"|(row|sample|subject|patient|participant|case|record|item|customer)( ?(number|num|id))?"
    r"|(user|student|employee|member|player|product|order|object|site|station|plot|[fo])id"
)
# What pandas and R call the row names of a table that they saved, once they have read it again.
_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?|level_\d+|__index_level_\d+__|\.\.\.1")
# What Qualtrics records about each response.
_PARADATA = re.compile(r"Status|Progress|Finished|Duration \(in seconds\)|Location ?L\w+itude")
_YEARS = {"year", "yr", "jahr", "année", "annee", "año", "anno", "ano", "jaar"}
_DATES = {"date", "datetime", "timestamp", "datum"}
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average|avg", re.IGNORECASE)


def _are_dates(values: np.ndarray) -> bool:
    """Whether whole numbers are all like 20240131."""
    if not 19e6 < values.min() <= values.max() < 21e6 or len(values) < 3:
        return False
    month, day = np.divmod(values % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _why_label(name: str, position: int, values: np.ndarray, cells: Any) -> str | None:
    """The reason that a column of numbers is no measurement, if there is one."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if _DATES & {*words[:1], *words[-1:]} and not {"to", "since"} & set(words):
        return "a date"
    if (np.floor(values[:100]) < values[:100]).any():
        return None
    values = values[~np.isnan(values)]
    if (np.floor(values) < values).any():
        return None
    if not len(values):
        return None
    years = values.min() > 1000 and (len(words) == 1 or values.max() < 2200)
    if (years and _YEARS & set(words[-1:]) and "per" not in words) or _are_dates(values):
        return "a date"
    if (_CODES & set(words[-1:]) and len(words) < 4) or words[:1] == ["id"]:
        return "an identifier or a category"
    if pa.types.is_string(cells.type):
        padded = compute.match_substring_regex(cells[:1000], r"^0\d{3,}$")
        if compute.any(padded).as_py():
            return "a code with leading zeros"
    if position == 0 and len(values) > 9 and (np.diff(values) == 1).all():
        return "a row counter"
    if _INDEX.fullmatch(name) or (name == "X" and position == 0 and (np.diff(values) > 0).all()):
        return "an identifier"
    if _COUNTERS.fullmatch(" ".join(words)):
        return "an identifier" if len(np.unique(values)) == len(values) else None
    return None


def _numbers(cells: list[Any], decimal: str | None) -> tuple[list[Numbers | None], str]:
    """Each column's numbers, or None where its type says that it holds none."""
    text = [i for i, column in enumerate(cells) if pa.types.is_string(column.type)]
    parsed, mark = parse_columns([cells[i] for i in text], decimal)
    found = dict(zip(text, parsed, strict=True))
    for i, column in enumerate(cells):
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
        if any(kind(column.type) for kind in kinds):
            values = compute.cast(column, pa.float64(), safe=False).to_numpy()
            found[i] = Numbers(values, np.empty(0, int))
    return [found.get(i) for i in range(len(cells))], mark


def _count_data_rows(cells: list[Any], measured: list[np.ndarray]) -> int:
    """The number of rows, less any at the bottom that hold the columns' totals or means."""
    count = height = len(cells[0])
    for row in range(height - 1, max(height - 4, 1), -1):
        texts = [column[row].as_py() for column in cells[:5] + cells[-5:]]
        called = any(_SUMMARY.fullmatch(str(text).strip(" :")) for text in texts)
        stated = [(v[row], v[:row]) for v in measured[:20] if v[row] and np.isfinite(v[row])]
        with np.errstate(all="ignore"):
            sums = np.array([np.nansum(above) / value for value, above in stated])
            seen = np.array([np.count_nonzero(~np.isnan(above)) for _, above in stated])
            agree = (np.abs(sums - 1) < 1e-3) | (called & (np.abs(sums / seen - 1) < 1e-2))
        if agree.any() if called else len(agree) > 1 and row > 4 and agree.all():
            count = row
        elif not called:
            break
    return count


def check_names(asked: Collection[str], names: list[str]) -> None:
    """Refuse a name that no column has."""
    known = set(names)
    for name in asked:
        if name not in known:
            near = difflib.get_close_matches(name, names, 1)
            choices = listed(list(map(repr, names)), 12)
            hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {choices}"
            raise ValueError(f"There is no column {name!r}. {hint}")


def _check_numbers(name: str, numbers: Numbers, cells: Any, rows: np.ndarray) -> None:
    def place(row: int) -> str:
        return f"Row {rows[row]}, column {name!r}, holds {str(cells[int(row)].as_py())[:40]!r}"

    if len(words := numbers.words[numbers.words < len(rows)]):
        more = f", one of {len(words):,} such cells" if len(words) > 1 else ""
        raise ValueError(
            f"{place(words[0])}, which is not a number like the others{more}. "
            f"Correct it, name it with --missing, or leave the column out with --label {name!r}"
        )
    if numbers.doubtful is not None:
        raise ValueError(
            f"{place(numbers.doubtful)}, whose separator may mark decimals or thousands. "
            "Give --decimal comma or --decimal point"
        )
    if (infinite := np.isinf(numbers.values[: len(rows)])).any():
        raise ValueError(f"{place(int(infinite.argmax()))}, and infinite values cannot be fitted")


def assign_roles(
    source: Columns,
    label: Collection[str],
    fit: Collection[str],
    decimal: str | None,
    missing: Collection[str],
    orders: Sequence[Sequence[str]],
    former: Mapping[str, Coding] | None,
) -> Table:
    """Make a table of columns. Those named in ``label`` or ``fit`` have that role regardless.

    Given the codings of a ``former`` run's answers, only the columns in ``fit`` are fitted.
    """
    used = [i for i, cells in enumerate(source.cells) if cells.null_count < len(cells)]
    used = sorted({*used, *(i for i, name in enumerate(source.names) if name)})
    given = [unicodedata.normalize("NFC", source.names[i]) for i in used]
    written, names = [source.cells[i] for i in used], unique_names(given)
    check_names([*label, *fit], names)
    label, fit, cells = set(label), set(fit), [without(column, missing) for column in written]
    parsed, mark = _numbers(cells, decimal)
    reasons, empty, texts = {}, [], {}
    for i, numbers in enumerate(parsed):
        name = names[i]
        if name in label or (former is not None and name not in fit):
            reasons[i] = "as asked" if name in label else "not in the fit"
        elif former is not None and name not in former and numbers is not None:
            continue
        elif numbers is None or len(numbers.words) or name in (former or ()):
            texts[name] = _label_text(cells[i])
            if numbers is None or not numbers.numeric:
                reasons[i] = "not numbers"
        elif np.isnan(numbers.values).all():
            empty.append(i)
        elif (
            np.isnan(numbers.values).any()
            and np.nanmin(numbers.values) == np.nanmax(numbers.values) == 1
        ):
            texts[name] = _label_text(cells[i])  # perhaps a box to tick
        if numbers and i not in reasons and empty[-1:] != [i] and name not in fit:
            # Only the nameless columns before the first named one are an index.
            name = given[i] or ("" if any(given) and not any(given[:i]) else "?column")
            if reason := _why_label(name, i, numbers.values, cells[i]):
                reasons[i] = reason
                texts.pop(names[i], None)
    if former is None and sum(bool(_PARADATA.fullmatch(name)) for name in names) > 2:
        about = (i for i, name in enumerate(names) if _PARADATA.fullmatch(name) and name not in fit)
        reasons = dict.fromkeys(about, "about the response") | reasons
        texts = {
            name: own for name, own in texts.items() if name in fit or not _PARADATA.fullmatch(name)
        }
    skipped = {*reasons, *empty}
    measured = {i: n for i, n in enumerate(parsed) if n and i not in skipped}
    by_name = {names[i]: numbers for i, numbers in measured.items()}
    answers = _choose_answers(texts, by_name, fit, orders) if former is None else dict(former)
    reasons = {i: reason for i, reason in reasons.items() if names[i] not in answers}
    measured = {i: numbers for i, numbers in measured.items() if names[i] not in answers}
    if not (measured or answers):
        kept = listed([f"{names[i]!r} ({why})" for i, why in reasons.items()]) or "none"
        raise ValueError(
            f"There is no column of numbers to fit. The labels are: {kept}. --fit takes a category"
        )

    if not decimal and mark == "." and source.facts.get("delimiter") in (";", "\t"):
        doubt_points([cells[i] for i in measured], list(measured.values()))

    notes, facts = list(source.notes), dict(source.facts)
    count = _count_data_rows(cells, [numbers.values for numbers in measured.values()])
    if totals := source.rows[count:].tolist():
        notes.append(f"Rows skipped as totals or means: {', '.join(map(str, totals))}.")
        facts["skipped_rows"] = sorted(facts.get("skipped_rows", []) + totals)
    values, columns, no_answers = [], [], []
    for i, name in enumerate(names):
        if i in measured:
            _check_numbers(name, measured[i], cells[i], source.rows[:count])
            values.append(measured[i].values[None, :count])
            columns.append(name)
        elif name in answers:
            coded, unanswered = encode(name, texts[name][:count], answers[name], source.rows)
            values.append(coded)
            columns += coded_names(name, answers[name])
            no_answers += unanswered
    if no_answers:
        notes.append(f"Taken for missing: {listed(list(dict.fromkeys(no_answers)))}.")
    if empty:
        notes.append(f"Empty columns, left out: {listed([names[i] for i in empty])}.")
    left_out = sum(reason == "not numbers" for reason in reasons.values())
    if left_out > (fitted := len(measured) + len(answers)):
        notes.append(
            f"Most columns are left out: only {fitted:,} of {len(names):,} are fitted, and the "
            "results say nothing of the others. --fit takes a category, and --order a scale."
        )
    facts |= {
        "decimal": mark,
        "units": {names[i]: numbers.unit for i, numbers in measured.items() if numbers.unit},
        "label_columns": {names[i]: reason for i, reason in sorted(reasons.items())},
        "empty_columns": [names[i] for i in empty],
        "answers": {name: answers[name] for name in names if name in answers},
    }
    labels = {names[i]: _label_text(written[i][:count]) for i in sorted(reasons)}
    return Table(np.ascontiguousarray(np.vstack(values).T), columns, labels, facts, notes)


def _choose_answers(
    texts: Mapping[str, Any],
    measured: Mapping[str, Numbers],
    fit: Collection[str],
    orders: Sequence[Sequence[str]],
) -> dict[str, Coding]:
    """The columns of text to fit: those asked for, and any on a scale if the table is a survey.

    It is if they and the short scales of numbers are as many as the other measurements.
    """
    scales = find_scales(texts, orders)
    numbers = [column.values for name, column in measured.items() if name not in scales]
    short = sum(scale.used for scale in map(short_scale, numbers) if scale) if scales else 0
    if len(scales) + short < len(numbers) - short and not orders:
        scales = {
            name: coding for name, coding in scales.items() if name in fit or name in measured
        }
    asked = [name for name in texts if name in fit and name not in {*scales, *measured}]
    return scales | {name: categories(name, texts[name]) for name in asked}


def _label_text(cells: Any) -> Any:
    try:
        if pa.types.is_timestamp(cells.type):  # dates alone, where no time of day is given
            days = compute.floor_temporal(cells, unit="day")
            cells = cells.cast(pa.date32()) if days.equals(cells) else cells
        return compute.utf8_trim_whitespace(cells.cast(pa.string()))
    except pa.ArrowException:  # lists, structures and raw bytes
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()])
