"""Selection with nothing to tune.

1. Find the signal subspace, each column's noise and any gross outliers.
2. If the rest is a few corners mixed, plus noise, solve the constrained problem in that subspace,
   at the radius that the noise reaches, and keep the samples that noise cannot explain.
3. Otherwise the data have no sharp corners: read the count from the path of radii, and take the
   samples that fit the others best.
"""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from hullfit.blocks import Rows, as_rows, serial_blas
from hullfit.geometry.sampling import survey
from hullfit.selfdict import corners, search
from hullfit.selfdict.embedding import Embedding
from hullfit.selfdict.gaps import Filler

MAX_COMPONENTS = 300


@dataclass(frozen=True)
class Selection:
    """What `select` found. Each field is as in `SelfDictionary`, without the underscore."""

    indices: np.ndarray
    components: np.ndarray
    outliers: np.ndarray
    separable: bool
    separation: float
    path: search.Path
    radius: float
    p: float
    rank: int
    noise: np.ndarray


@serial_blas()
def select(
    X: Any,
    n_components: int | None = None,
    *,
    conic: bool = False,
    radius: float | None = None,
    p: float | None = None,
    reject_outliers: bool = True,
    max_components: int = 50,
) -> Selection:
    """Select the purest rows of X, as `SelfDictionary` does. None stands for its "auto"."""
    given, k = as_rows(X), n_components
    _check(given, k, radius, p, max_components)
    limit = max(max_components, k or 0)
    max_rank = max(2 * k, 8) if conic and k else limit  # finer axes of a cone hold rare words
    gappy, distinct = survey(given)
    filler = Filler(given, limit) if gappy else None
    embedding = Embedding(
        given.apply(filler.fill, given.shape[1]) if filler else given,
        max_rank,
        distinct,
        conic=conic,
        robust=reject_outliers,
    )
    cloud = embedding.cloud
    if filler:
        cloud.noise *= filler.blur
    found = search.find_corners(cloud, k, p, limit)
    if not (separable := found is not None):
        embedding.give_up_model()
        cloud = embedding.cloud
    if radius is not None:
        found = search.within_radius(cloud, radius, p, limit)
    found = found or search.find_representatives(cloud, k, limit)

    indices = np.sort(search.pad(cloud, found.indices, k or 0))
    if k and len(indices) < k:
        if len(embedding.outliers):
            return select(given, k, conic=conic, p=p, reject_outliers=False, max_components=limit)
        kind = "directions" if conic else "rows"
        raise ValueError(f"n_components={k} is above the {len(indices)} distinct {kind} of X")
    components = filler.fill(given.take(indices)) if filler else given.take(indices)
    clearances = corners.clearances(points := cloud.points.take(indices))
    if separable and cloud.noise:
        components = cloud.restore(cloud.copies(points, 2, clearances / 2)[1], components)
    if filler:
        components[:, filler.unseen] = np.nan
    return Selection(
        indices=indices,
        components=components,
        outliers=embedding.outliers,
        separable=separable,
        separation=float(clearances.min() / (cloud.radius if separable else found.radius)),
        path=found.path,
        radius=float(found.radius),
        p=found.p,
        rank=cloud.signal.rank,
        noise=cloud.column_noise(),
    )


def _check(rows: Rows, k: Any, radius: Any, p: Any, most: Any) -> None:
    for name, count in (("n_components", 1 if k is None else k), ("max_components", most)):
        if not isinstance(count, Integral) or not 1 <= int(count) <= MAX_COMPONENTS:
            raise ValueError(
                f"{name} must be a whole number from 1 to {MAX_COMPONENTS}, not {count!r}"
            )
    if k is not None and k > rows.shape[0]:
        raise ValueError(f"n_components={k} is above the number of rows, n_samples={rows.shape[0]}")
    if radius is not None and not (isinstance(radius, Real) and 0 <= float(radius) < np.inf):
        raise ValueError(f"radius must be a finite number of at least 0, not {radius!r}")
    if radius is not None and k is not None:
        raise ValueError("Give n_components or radius, not both: each decides the other")
    if p is not None and not (isinstance(p, Real) and 0 < float(p) <= 1):
        raise ValueError(f"p must be above 0 and at most 1, not {p!r}")
