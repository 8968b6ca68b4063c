"""The start of greedy archetypal analysis (GAA; Abrol and Sharma, 2020).

The frame gives the rows without loss, so archetypes are sought there alone. The selection score
is ours: a row's gain from a frame point is the part of its squared distance from the mean that
the segment from the mean to that point explains, which is a clipped squared correlation. The sum
of each row's best gain is submodular, so greedy selection reaches 1 − 1/e of its maximum.
"""

from dataclasses import replace

import numpy as np

from hullfit.archetypes.descent import Fit
from hullfit.archetypes.sample import Sample
from hullfit.archetypes.search import at_rows, most_helpful, segment_gains
from hullfit.geometry.hull import frame

_JUDGES = 1000  # about the most rows whose gains are summed


def greedy_start(sample: Sample, k: int) -> tuple[Sample, Fit]:
    """Select k points of the frame, and bar all rows outside it from the recipes."""
    offsets = sample.points - sample.data.mean
    corners = frame(offsets).indices
    barred = ~np.isin(np.arange(len(offsets)), corners)
    corners = np.concatenate([corners, np.flatnonzero(barred)[: max(k - len(corners), 0)]])
    step = -(-len(offsets) // _JUDGES)
    judges, atoms = offsets[::step], offsets[corners]
    gains = segment_gains(judges @ atoms.T, (atoms**2).sum(axis=1))
    chosen = corners[most_helpful(gains, sample.mass[::step], k)]
    return replace(sample, barred=barred), at_rows(sample, chosen, sample.points[chosen])
