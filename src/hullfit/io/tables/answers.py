"""Answers as numbers: yes or no, a place on an ordered scale, or one category of several."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from hullfit.io.tables.numbers import MISSING
from hullfit.io.tables.scales import YES_OR_NO, Scale, candidates

MAX_CATEGORIES = 100
_MOST = 30  # different answers on a scale
# How a column is coded: its "kind" is one of these, and its "levels" are its answers in order.
BINARY, BOX, ORDERED, CATEGORY = "yes or no", "box", "ordered", "category"
Coding = dict[str, Any]

_NO_ANSWER = re.compile(
    r"[-\d\W]*((i )?(don'?t|do not) know|prefer not to (say|answer)|refus(ed|al)|not applicable"
    r"|no answer|no opinion|not sure|unsure|skipped|n/a)[-\d\W]*"
)


def plain(text: str) -> str:
    """An answer as it is compared."""
    return " ".join(text.replace("’", "'").casefold().split())


def _distinct(cells: Any) -> tuple[list[str], np.ndarray]:
    """The different texts in a column, and which each cell holds. The last is for empty cells."""
    coded = compute.dictionary_encode(pa.chunked_array(cells).cast(pa.string()).combine_chunks())
    texts = [*coded.dictionary.to_pylist(), ""]
    return texts, coded.indices.fill_null(len(texts) - 1).to_numpy()


def _is_answer(answer: str) -> bool:
    return answer not in MISSING and not _NO_ANSWER.fullmatch(answer)


def _ranks(scale: Scale, answers: list[str]) -> list[float | None]:
    return [scale(one) if _is_answer(one) or one == "none" else None for one in answers]


def find_scales(columns: Mapping[str, Any], orders: Sequence[Sequence[str]]) -> dict[str, Coding]:
    """The coding of each column of text that nearly always holds the answers of one scale.

    Columns on one scale share its levels, so that an answer has one number in all of them. Several
    columns that each hold one text or nothing are boxes to tick.
    """
    members: dict[tuple[str, str], list[str]] = {}
    levels: dict[tuple[str, str], dict[float, str]] = {}
    boxes, orders = {}, [list(map(plain, order)) for order in orders]
    for name, cells in columns.items():
        if compute.count_distinct(cells[:2000]).as_py() > _MOST:
            continue
        texts, which = _distinct(cells)
        counts = np.bincount(which, minlength=len(texts))
        texts, counts = [texts[i] for i in np.argsort(-counts)[:_MOST]], -np.sort(-counts)[:_MOST]
        answers = list(map(plain, texts))
        given = np.array(list(map(_is_answer, answers)))
        if given.sum() == 1 and counts[~given].any():
            boxes[name] = {"kind": BOX, "levels": ["not ticked", texts[given.argmax()].strip()]}
        scales = dict(candidates([answers[i] for i in np.flatnonzero(given)], orders))
        ranks = {title: _ranks(scale, answers) for title, scale in scales.items()}
        covered = {title: counts @ [r is not None for r in own] for title, own in ranks.items()}
        best = max(covered, key=covered.__getitem__)
        if covered[best] >= 0.9 * counts @ given > 0:
            key = best, name if best in (YES_OR_NO, "numbered") else ""  # each column has its own
            members.setdefault(key, []).append(name)
            for text, rank in zip(texts, ranks[best], strict=True):
                if rank is not None:
                    levels.setdefault(key, {}).setdefault(rank, text.strip())
    return (boxes if len(boxes) > 1 else {}) | {
        name: {
            "kind": BINARY if key[0] == YES_OR_NO else ORDERED,
            "levels": [levels[key][r] for r in order],
        }
        for key, names in members.items()
        if len(order := sorted(levels[key])) > 1
        for name in names
    }


def categories(name: str, cells: Any) -> Coding:
    """The coding of a column of categories in no order."""
    levels = {plain(text): text.strip() for text in reversed(_distinct(cells)[0])}
    kept = sorted(text for key, text in levels.items() if key not in MISSING)
    if len(kept) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(kept):,} categories, and at most {MAX_CATEGORIES} are fitted"
        )
    return {"kind": CATEGORY, "levels": kept}


def coded_names(name: str, coding: Coding) -> list[str]:
    """The fitted columns that stand for a column of answers."""
    if coding["kind"] == CATEGORY:
        return [f"{name}={level}" for level in coding["levels"]]
    return [name]


def encode(name: str, cells: Any, coding: Coding, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A row of numbers for each of `coded_names`, and the texts that were taken for no answer.

    No and yes are 0 and 1, ordered answers count from 1, and each category is 0 or 1.
    """
    (texts, which), kind = _distinct(cells), coding["kind"]
    answers, levels = list(map(plain, texts)), list(map(plain, coding["levels"]))
    places: list[Any] = [levels.index(answer) if answer in levels else None for answer in answers]
    if kind == BOX:
        places = [1 if _is_answer(answer) else 0 for answer in answers]
    for _, scale in candidates(levels) if kind != CATEGORY and None in places[:-1] else ():
        # An answer may be another word for one of the levels.
        if None not in (own := _ranks(scale, levels)) and len(set(own)) == len(own):
            pairs = zip(places, _ranks(scale, answers), strict=True)
            places = [own.index(new) if old is None and new in own else old for old, new in pairs]
    unplaced = [i for i, place in enumerate(places) if place is None]
    for i in (i for i in unplaced if _is_answer(answers[i])):
        raise ValueError(
            f"Row {rows[np.argmax(which == i)]}, column {name!r}, holds {texts[i][:40]!r}, which "
            f"is not among its answers ({', '.join(coding['levels'][:8])}). If it means no "
            f"answer, give --missing {texts[i][:40]!r}. A new fit also takes --order and --label"
        )
    numbers = np.array(places, float)[which][None]
    if kind == CATEGORY:
        numbers = np.where(np.isnan(numbers), np.nan, numbers == np.arange(len(levels))[:, None])
    skipped = [texts[i].strip() for i in unplaced if answers[i] not in MISSING]
    return numbers + (kind == ORDERED), skipped


def decode(numbers: np.ndarray, coding: Coding) -> list[str | None]:
    """The nearest answer to each row of numbers, which has a column for each of `coded_names`."""
    levels, known = coding["levels"], np.nan_to_num(numbers)
    nearest = known.argmax(axis=1) if coding["kind"] == CATEGORY else known[:, 0].round()
    nearest = np.clip(nearest - (coding["kind"] == ORDERED), 0, len(levels) - 1).astype(int)
    return [
        None if gap else levels[i] for i, gap in zip(nearest, np.isnan(numbers[:, 0]), strict=True)
    ]
