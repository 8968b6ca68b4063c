"""The order of answers in words. A scale gives each answer a rank, or None if it is not on it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

Scale = Callable[[str], float | None]

_LISTS = (
    "no|n|false|f|unchecked|not selected|absent|nein|falsch|non|faux|falso|não|nee|nie|nej|нет;"
    "yes|y|true|t|checked|selected|present|ja|wahr|oui|vrai|s[íiì]|verdadero|sim|tak|да",
    "never|none of the time;almost never|hardly ever;very rarely;rarely;seldom;"
    "a little of the time;occasionally;sometimes|some of the time;about half the time;fairly often;"
    "often;frequently;very often|very frequently;usually;most of the time;almost always;"
    "always|all of the time",
    "no;maybe;yes",
    "never;yearly;monthly;weekly;daily",
    "not at all;several days;more than half the days;nearly every day",
    "terrible;very poor|very bad;poor|bad;below average;fair;average|okay|ok|neutral;above average;"
    "good;very good;excellent",
    "none;very low;low;medium|moderate|average;high;very high",
    "none;minimal;mild;moderate;severe;very severe",
)
# Each of these says more than the last, before a word such as "agree" or after it.
_DEGREES = (
    *("slightly", "mildly", "a little( bit)?|a bit", "tend to", "somewhat", "moderately", "fairly"),
    *("rather", "mostly", "", "quite( a bit| a lot)?", "very( much)?", "a lot", "highly"),
    *("strongly", "very strongly", "extremely", "definitely", "completely|totally|entirely"),
)
_DENIALS = {"not at all": -99, "not": -10, "not (very|so|too)": -1}
_NEUTRAL = re.compile(r"neutral|undecided|neither( .*)?")
_OPPOSITES = {"oppose": "support", "difficult": "easy", "hard": "easy", "false": "true"}
_OPPOSITES |= {"negative": "positive", "worse": "better", "less": "more"}
_PREFIXES = "dis", "un", "in", "im", "ir"
_NUMBER = re.compile(
    r"\(?(-?\d\d?)(?:$|\)|\+$| or more$| ?[-–=:.] ?(?=[^\d\s])| (?=\())|.* \((-?\d\d?)\)$"
)


def _listed(levels: Sequence[str], answer: str) -> int | None:
    return next((i for i, level in enumerate(levels) if re.fullmatch(level, answer)), None)


def _graded(word: str, answer: str) -> int | None:
    """On the scale of degrees of a word, and of its opposite."""
    if _NEUTRAL.fullmatch(answer):
        return 0
    against = [prefix + word for prefix in _PREFIXES]
    against += [other for other, own in _OPPOSITES.items() if own == word]
    words = answer.split()
    sign = -1 if set(against) & set(words) else 1
    degree = " ".join(one for one in words if one != word and one not in against)
    if (rank := _listed(_DEGREES, degree)) is not None:
        return sign * (rank + 1)
    return next((rank for own, rank in _DENIALS.items() if re.fullmatch(own, degree)), None)


def numbered(answer: str) -> int | None:
    """The number of an answer such as "1 - Poor" or "Agree (4)"."""
    return int(found[1] or found[2]) if (found := _NUMBER.match(answer)) else None


def _anchored(word: str, low: int, high: int, answer: str) -> int | None:
    """On a scale of numbers that has words at its ends."""
    rank = _graded(word, answer)
    return int(answer) if answer.isdecimal() else None if not rank else high if rank > 0 else low


def candidates(
    answers: list[str], orders: Sequence[Sequence[str]] = ()
) -> Iterator[tuple[str, Scale]]:
    """The scales that some answers may be on, each with a name: the given ``orders`` first."""
    for order in orders:
        yield "<".join(order), partial(_listed, list(map(re.escape, order)))
    yield "numbered", numbered
    for levels in _LISTS:
        yield levels, partial(_listed, levels.split(";"))
    worded = [answer for answer in answers if not answer.isdecimal()]
    words = dict.fromkeys(word for answer in worded[:4] for word in answer.split()[-3:])
    roots = (word.removeprefix(prefix) for word in words for prefix in ("", *_PREFIXES))
    digits = [int(answer) for answer in answers if answer.isdecimal()]
    for word in dict.fromkeys(["", *(_OPPOSITES.get(root, root) for root in roots)]):
        yield f"how {word}", partial(_graded, word)
        if digits and len(worded) <= 2 and all(" " in answer for answer in worded):
            yield f"{word} by number", partial(_anchored, word, min(digits) - 1, max(digits) + 1)


YES_OR_NO = _LISTS[0]
