"""Greedy picks: again and again, take the row that the picks so far explain worst.

SPA measures a row by its distance from the span of the picks, and SNPA by its distance from their
convex hull. Done literally, each pick reads all the data. Here the whole pursuit runs on a
shortlist, and one pass then scores every row at every step and adds the best to the shortlist.
When that changes no pick, they are the picks of the literal method. It takes two or three passes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hullfit.blocks import Block, Rows, dense, serial_blas
from hullfit.geometry.moments import complete_rows
from hullfit.geometry.products import coordinates
from hullfit.geometry.simplex import Hull

_RUNNERS_UP = 24  # rows that a pass brings back for each step
_NEAR = 0.6  # of a pick's squared distance: rows below it are not worth bringing back
_ROUNDING = 1e-13  # of the data's squared extent
_SEED_ROWS, _SEED_ENTRIES = 512, 2**19


@dataclass(frozen=True)
class Picks:
    """The picked rows in order: their numbers, their values, and how far each was when picked.

    ``shortlist`` holds the numbers of the runners-up too, and of an even sample of all rows.
    """

    indices: np.ndarray
    points: np.ndarray
    distances: np.ndarray
    shortlist: np.ndarray


@serial_blas()
def pursue(
    rows: Rows,
    k: int,
    *,
    convex: bool = False,
    centre: np.ndarray | None = None,
    threshold: float = 0.0,
) -> Picks:
    """Pick up to k rows by SPA or, if ``convex``, by SNPA. Rows that hold NaN are passed over.

    Without a ``centre`` these are the published methods: the first pick is the longest row, and
    the span or the hull includes the origin. With one, such as the mean, the first pick is the
    row farthest from it and the origin plays no part, so that shifting the data changes nothing.

    There are fewer than k picks if they explain all rows, or if the next would lie within
    ``threshold`` of their convex hull.
    """
    n, d = rows.shape
    index = np.linspace(0, n - 1, min(n, _SEED_ROWS, 2 + _SEED_ENTRIES // d)).astype(np.intp)
    shortlist, previous = rows.take(index), None
    while True:
        trail = _Trail(d, convex, centre)
        picked, count = trail.follow(shortlist, k, threshold)
        if len(index) == n or (previous is not None and np.array_equal(index[picked], previous)):
            points = np.array(trail.points[:count]).reshape(count, d)
            return Picks(index[picked[:count]], points, np.sqrt(trail.heights[:count]), index)
        previous = index[picked]
        _, more_index, more = rows.reduce(trail.contenders, _merge, "Picking extreme samples")
        index, first = np.unique(np.concatenate([index, more_index]), return_index=True)
        shortlist = _stack(shortlist, more)[first]


class _Trail:
    """The picks so far, in an orthonormal basis that has its zero at the first of them."""

    def __init__(self, d: int, convex: bool, centre: np.ndarray | None) -> None:
        self.convex, self.linear = convex, centre is None
        self.centre = np.zeros(d) if centre is None else centre
        self.points: list[np.ndarray] = []
        self.heights: list[float] = []  # each pick's squared distance
        self.basis = np.empty((0, d))  # a row for each pick, zero if it adds no direction
        self.hulls: list[Hull] = []

    def follow(self, block: Block, k: int, threshold: float) -> tuple[np.ndarray, int]:
        """Pursue on a block. Return the picks with the one that was refused, and the count kept."""
        scores = self._first_scores(block)
        picked: list[int] = []
        inside, floor = np.empty((len(scores), 0)), -1.0
        while len(picked) < k and scores.max() >= 0:
            picked.append(int(np.argmax(scores >= scores.max() * (1 - 1e-10))))
            point = dense(block[picked[-1:]])[0]
            refused = scores[picked[-1]] <= floor or self._within(point, threshold)
            self._add(point, scores[picked[-1]])
            if refused:
                return np.array(picked), len(picked) - 1
            along, squares = coordinates(block, self.points[0], self.basis[-1:])
            inside = np.hstack([inside, along])
            scores = self._scores(inside, squares - np.einsum("ij,ij->i", inside, inside))
            floor = _ROUNDING * np.nanmax(squares)
        return np.array(picked, np.intp), len(picked)

    def contenders(self, block: Block, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, Block]:
        """The block's best rows at each step: their scores at all steps, numbers and values."""
        if not self.points:
            return _best(self._first_scores(block)[None], index, block)
        lead = self.points[0] - self.centre
        directions = np.vstack([self.basis[:-1], lead])
        inside, squares = coordinates(block, self.points[0], directions)
        _check(block, squares)
        scores = np.empty((len(self.points), len(squares)))
        scores[0] = squares + 2 * inside[:, -1] + lead @ lead
        bars = _NEAR * np.array(self.heights)
        for step in range(1, len(scores)):
            scores[step] = squares = squares - inside[:, step - 1] ** 2
        if self.convex and len(scores) > 1:
            self._add_hull_distances(inside[:, :-1], scores, bars)
        near = np.flatnonzero((scores >= bars[:, None]).any(axis=0))
        scores, _, best = _best(scores[:, near], near, near)
        return scores, index[best], block[best]

    def _add_hull_distances(self, inside: np.ndarray, scores: np.ndarray, bars: np.ndarray) -> None:
        """Turn distances from the spans into those from the hulls, where they can reach the bars.

        Distance from a hull is convex. So a row's weights on the last hull bound its distance from
        each earlier one by those of the last one's corners, and one projection settles most rows.
        """
        last = len(scores) - 1
        weights, squares = self.hulls[last - 1].project(inside)
        bounds = (np.sqrt(squares) + self._corner_distances @ weights.T) ** 2 + scores[last]
        scores[last] += squares
        for step in range(1, last):
            open_ = np.flatnonzero(bounds[step - 1] >= bars[step])
            scores[step, open_] = self._scores(inside[open_, :step], scores[step, open_])
            bounds[step:, open_] = np.minimum(bounds[step:, open_], scores[step, open_])

    @cached_property
    def _corner_distances(self) -> np.ndarray:
        """From each hull but the last that is tested, to each corner of that one."""
        corners = self.hulls[-2].centre + self.hulls[-2].offsets
        steps = range(1, corners.shape[1])
        squares = [self._scores(corners[:, :j], (corners[:, j:] ** 2).sum(axis=1)) for j in steps]
        return np.sqrt(squares).reshape(len(steps), len(corners))

    def _first_scores(self, block: Block) -> np.ndarray:
        squares = coordinates(block, self.centre, self.centre[None])[1]
        _check(block, squares)
        return np.nan_to_num(squares, nan=-1.0)

    def _scores(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        if self.convex and len(inside):
            outside = outside + self.hulls[inside.shape[1] - 1].project(inside)[1]
        return np.nan_to_num(np.maximum(outside, 0), nan=-1.0)

    def _within(self, point: np.ndarray, threshold: float) -> bool:
        if not (threshold and self.points):
            return False
        return bool(Hull(np.array(self.points)).project(point[None])[1][0] <= threshold**2)

    def _add(self, point: np.ndarray, height: float) -> None:
        self.points.append(point)
        self.heights.append(height)
        first = self.points[0]
        direction = point - first if len(self.points) > 1 else first * self.linear
        length = np.linalg.norm(direction)
        for _ in range(2):
            direction = direction - (self.basis @ direction) @ self.basis
        rest = np.linalg.norm(direction)
        unit = direction / rest if rest > 1e-10 * length else 0 * direction
        self.basis = np.vstack([self.basis, unit])
        if self.convex:
            corners = np.array(self.points + [self.centre] * self.linear)
            self.hulls.append(Hull((corners - first) @ self.basis.T))


def _check(block: Block, squares: np.ndarray) -> None:
    if (odd := ~np.isfinite(squares)).any() and complete_rows(block[odd]).any():
        raise ValueError("X holds values too large to square")


def _stack(upper: Block, lower: Block) -> Block:
    if sparse.issparse(upper) or sparse.issparse(lower):
        return sparse.vstack([sparse.csr_array(upper), sparse.csr_array(lower)], format="csr")
    return np.vstack([upper, lower])


def _best(scores: np.ndarray, index: np.ndarray, values: Block) -> tuple:
    """Keep the rows that are among the best few at some step, and the first of those that tie."""
    if len(index) <= _RUNNERS_UP:
        return scores, index, values
    top = scores.max(axis=1, keepdims=True)
    first = np.argmax(scores >= top * (1 - 1e-10), axis=1)
    kept = np.union1d(np.argpartition(scores, -_RUNNERS_UP)[:, -_RUNNERS_UP:], first)
    return scores[:, kept], index[kept], values[kept]


def _merge(left: tuple, right: tuple) -> tuple:
    scores, index = np.hstack([left[0], right[0]]), np.hstack([left[1], right[1]])
    return _best(scores, index, _stack(left[2], right[2]))
