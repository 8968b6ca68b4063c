"""Answers as numbers: yes or no, a place on an ordered scale, or one category of several."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from hullfit.io.tables.numbers import MISSING

MAX_CATEGORIES = 100
# How a column is coded: its "kind" is one of these, and its "levels" are its answers in order.
BINARY, ORDERED, CATEGORY = "yes or no", "ordered", "category"
Coding = dict[str, Any]

_YES_NO = (
    "no|n|false|f|unchecked|not selected|absent|nein|falsch|non|faux|falso|não|nee|nie|nej|нет",
    "yes|y|true|t|checked|selected|present|ja|wahr|oui|vrai|s[íiì]|verdadero|sim|tak|да",
)
_TWO_SIDED = (
    "(very |extremely |strongly |completely |totally ){1}|not at all {0}",
    "(mostly )?{1}|not {0}",
    "(somewhat |slightly |mildly |tend to |rather |fairly ){1}|not very {0}",
    "neutral|undecided|neither( .* (n?or) .*)?|moderately {0}",
    "(somewhat |slightly |mildly |tend to |rather |fairly ){0}",
    "(mostly |quite )?{0}",
    "(very |strongly ){0}",
    "(extremely |completely |totally ){0}",
)
_POLES = {"agree": "disagree", "satisfied": "(dis|un)satisfied", "likely": "unlikely"}
_POLES |= {"support": "oppose", "like": "dislike", "easy": "(difficult|hard)"}
_SCALES = (
    _YES_NO,
    *([level.format(*poles) for level in _TWO_SIDED] for poles in _POLES.items()),
    "never;(very )?rarely|seldom|hardly ever|almost never;occasionally;sometimes;often|frequently;"
    "usually|very often|most of the time|almost always;always",
    "never;yearly;monthly;weekly;daily",
    "very (poor|bad)|terrible;poor|bad;fair;average|okay|ok|neutral;good;very good;excellent",
    "very low;low;medium|moderate|average;high;very high",
    "mild;moderate;severe;very severe",
    r"not at all( \w+)?|not \w+ at all;not (very |so )?\w+;slightly( \w+)?|a little( \w+)?;"
    r"somewhat( \w+)?;moderately( \w+)?;quite( \w+)*|important;very( \w+)?|a lot;extremely( \w+)?",
)
_NO_ANSWER = re.compile(
    r"(i )?(don'?t|do not) know|prefer not to (say|answer)|refused|not applicable|no answer"
    r"|no opinion|not sure|unsure|skipped"
)
_NUMBERED = re.compile(r"\(?(\d\d?)(?:$|\)| ?[-–=:.] ?[^\d\s]| \()")


def plain(text: str) -> str:
    """An answer as it is compared."""
    return " ".join(text.replace("’", "'").casefold().split())


def _distinct(cells: Any) -> tuple[list[str], np.ndarray]:
    """The different texts in a column, and which each cell holds. The last is for empty cells."""
    coded = compute.dictionary_encode(pa.chunked_array(cells).cast(pa.string()).combine_chunks())
    texts = [*coded.dictionary.to_pylist(), ""]
    return texts, coded.indices.fill_null(len(texts) - 1).to_numpy()


def _is_answer(text: str) -> bool:
    return plain(text) not in MISSING and not _NO_ANSWER.fullmatch(plain(text))


def _places(answers: list[str], scale: Any) -> list[int | None]:
    if scale is None:  # such as "1 - Poor"
        return [int(found[1]) if (found := _NUMBERED.match(a)) else None for a in answers]
    levels = scale.split(";") if isinstance(scale, str) else scale
    matching = ([i for i, level in enumerate(levels) if re.fullmatch(level, a)] for a in answers)
    return [places[0] if places else None for places in matching]


def find_scales(columns: Mapping[str, Any]) -> dict[str, Coding]:
    """The coding of each column of text that nearly always holds the answers of a known scale.

    Columns on one scale share its levels, so that an answer has one number in all of them.
    """
    members: dict[Any, list[str]] = {}
    levels: dict[Any, dict[int, str]] = {}
    for name, cells in columns.items():
        if compute.count_distinct(cells[:2000]).as_py() > 30:
            continue
        texts, which = _distinct(cells)
        tally = Counter(dict(zip(texts, np.bincount(which, minlength=len(texts)), strict=True)))
        texts = [text for text, _ in tally.most_common(30) if _is_answer(text)]
        counts, answers = np.array([tally[text] for text in texts]), list(map(plain, texts))
        options = [_places(answers, scale) for scale in (*_SCALES, None)]
        covered = [counts @ [place is not None for place in places] for places in options]
        if texts and max(covered) >= 0.9 * counts.sum():
            best = int(np.argmax(covered))
            key = best, name if best in (0, len(_SCALES)) else ""  # those are each column's own
            members.setdefault(key, []).append(name)
            for text, place in zip(texts, options[best], strict=True):
                if place is not None:
                    levels.setdefault(key, {}).setdefault(place, text.strip())
    return {
        name: {"kind": ORDERED if key[0] else BINARY, "levels": [levels[key][i] for i in places]}
        for key, names in members.items()
        if len(places := sorted(levels[key])) > 1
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
    for scale in (*_SCALES, None) if kind != CATEGORY else ():  # other words for the same levels
        if None not in (own := _places(levels, scale)) and len(set(own)) == len(own):
            pairs = zip(places, _places(answers, scale), strict=True)
            places = [own.index(new) if old is None and new in own else old for old, new in pairs]
    unplaced = [i for i, place in enumerate(places) if place is None]
    for i in (i for i in unplaced if _is_answer(texts[i])):
        raise ValueError(
            f"Row {rows[np.argmax(which == i)]}, column {name!r}, holds {texts[i][:40]!r}, which "
            f"is not among its answers ({', '.join(coding['levels'][:8])}). Correct it, give "
            f"--missing {texts[i][:40]!r}, or leave the column out with --label {name!r}"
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
