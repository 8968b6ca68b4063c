"""How many materials there are, from the way the misfit falls as endmembers are added.

Real materials vary, so that more endmembers always fit better. But adding a material makes the
misfit drop, while adding one more variant of a material only wears it down.
"""

import numpy as np

from hullfit.unmixing.cloud import Cloud
from hullfit.unmixing.result import Count

AHEAD = 10  # endmembers that the path runs past any count that it can give
_WORN = 4.5  # what that many variants take off the misfit; missing materials take off more
_DROP = 1.6
_PATCH, _APART = 8, 3.0  # pixels, and times the scene's misfit
_CLOSE = 3.0  # degrees: half the customary limit of spectral angle mapping


def count(groups: Cloud, path: np.ndarray, noise: float, exact: tuple[int, str] | None) -> Count:
    """Read a path of the groups' misfits, unless the count and its reason are known exactly."""
    path = np.degrees(path)
    # The fourth power lets a material on a few pixels show beside the variation of a common one.
    misfits = np.maximum((path**4 @ groups.masses / groups.masses.sum()) ** 0.25, 1e-3)
    steps = np.arange(len(misfits))
    drops = np.append(misfits[:-1] / misfits[1:], 1)
    coming = np.array([drops[step : step + AHEAD // 2].max() for step in steps])
    worst, later = path.max(axis=1), np.minimum(steps + AHEAD, steps[-1])
    worn = (misfits <= _WORN * misfits[later]) & (worst <= _WORN * worst[later]) & (coming < 2)
    worn &= (misfits <= 1.5 * _CLOSE) | (steps == steps[-1])
    close = ((worst <= _CLOSE) & (coming < _DROP)) | (worst <= _CLOSE / 2)
    # A patch that is far worse fitted than the scene at large is no variant of what is there.
    patches = np.where(groups.masses >= _PATCH, path, 0).max(axis=1)
    worn &= (patches <= np.maximum(_APART * misfits, _CLOSE)) | (steps == steps[-1])
    best = int(np.argmax(worn | close)) + 1
    heights = groups.spread()[1][: len(steps) + 1]
    [cliffs] = np.nonzero(
        (heights[:-1] >= _CLOSE) & (heights[1:] <= np.minimum(heights[:-1] / 3.5, 2))
    )
    if exact:
        best, reason = exact
    elif len(cliffs):
        best = int(cliffs[-1]) + 1
        reason = (
            f"The pixels reach {heights[best - 1]:.1f}° or more in {best} directions, and at most "
            f"{heights[best]:.1f}° in any other."
        )
    elif close[best - 1]:
        reason = (
            f"{best} endmembers bring every group of pixels within {worst[best - 1]:.1f}° of a "
            "mixture, and what is left is too little to be another material."
        )
    else:
        reason = (
            f"After {best} endmembers the misfit only wears down, as it does when further ones are "
            "variants of the same materials."
        )
    # A rival is likely if the misfit drops to it and not after it, and if it is near.
    merits = np.append(1, drops[:-1]) / drops / 1.3 ** np.abs(steps + 1 - best)
    rivals = [int(step) + 1 for step in np.argsort(-merits) if step + 1 != best][:2]
    return Count(steps + 1, misfits, noise, best, rivals, reason)
