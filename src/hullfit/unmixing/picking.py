"""Which groups of pixels are the endmembers.

The largest misfit chases oddities, and the sum of squares overlooks rare materials. Between them,
a group's cubed misfit counts once for each of its pixels.
"""

import numpy as np

from hullfit.blocks import ArrayRows
from hullfit.selfdict.constrained import Constrained
from hullfit.unmixing.cloud import Cloud, unit

_POWER = 3
_RIVALS, _ROUNDS = 6, 2


def greedy_path(groups: Cloud, steps: int) -> tuple[list[int], np.ndarray]:
    """Add the worst-explained group again and again. Also returns all misfits after each step."""
    centre = unit((groups.masses @ groups.directions)[None])[0]
    misfits = np.sqrt(np.abs(1 - (groups.directions @ centre) ** 2)) * groups.trust
    picks: list[int] = []
    path = []
    for _ in range(min(steps, len(misfits))):
        picks.append(_worst(groups, misfits, picks))
        path.append(misfits := groups.misfits(picks))
    return picks, np.array(path)


def pick(groups: Cloud, greedy: list[int]) -> tuple[list[int], float]:
    """Choose as many groups as there are greedy picks, but choose them jointly.

    The self-dictionary solver finds a few groups that fit all as closely as the greedy picks
    do, and exchanges then lower the loss. Also returns the radius for a bright group of one pixel.
    """
    k, radius = len(greedy), max(float((groups.misfits(greedy) * _say(groups)).max()), 1e-4)
    picks = _self_dictionary(groups, radius / (groups.trust * _say(groups)), greedy)

    def loss(picks: list[int]) -> float:
        return float(groups.masses @ groups.misfits(picks) ** _POWER)

    while len(picks) < k:
        picks.append(_worst(groups, groups.misfits(picks), picks))
    while len(picks) > k:
        picks = min((picks[:j] + picks[j + 1 :] for j in range(len(picks))), key=loss)
    picks = min(picks, greedy, key=loss)
    least, still = loss(picks), 0
    for _ in range(_ROUNDS * k * (k > 1)):
        rest = picks[1:]
        rivals = np.argsort(-groups.masses * groups.misfits(rest) ** _POWER)[:_RIVALS].tolist()
        trials = [(loss([*rest, i]), i) for i in rivals if i not in picks]
        lowest, best = min([(least * (1 - 1e-6), picks[0]), *trials])
        least, still = (least, still + 1) if best == picks[0] else (lowest, 0)
        picks = [*rest, best]
        if still == k:
            break
    return picks, radius


def _say(groups: Cloud) -> np.ndarray:
    """How much more closely a group must be fitted than a single pixel."""
    return groups.masses ** (1 / (2 * _POWER))


def _worst(groups: Cloud, misfits: np.ndarray, picks: list[int]) -> int:
    scores = misfits * _say(groups)
    scores[picks] = -1
    return int(scores.argmax())


def _self_dictionary(groups: Cloud, radii: np.ndarray, corners: list[int]) -> list[int]:
    """Solve on a plane across the cone, where mixtures of any brightness are convex."""
    axis = unit(groups.directions[corners].sum(axis=0, keepdims=True))[0]
    heights = np.maximum(groups.directions @ axis, 0.1)
    problem = Constrained(ArrayRows(groups.directions / heights[:, None]))
    scores = problem.solve(radii / heights, tol=0.05).scores
    return np.argsort(-scores)[: np.clip(np.sum(scores > 0.05), 1, len(corners) + 3)].tolist()
