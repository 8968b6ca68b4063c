"""From rows to pure components: the stages in their order."""

from dataclasses import dataclass

import numpy as np

from hullfit.blocks import Rows, dense
from hullfit.blocks.progress import announce
from hullfit.extraction import models, refine
from hullfit.extraction.cloud import first_best, norms
from hullfit.extraction.config import Config
from hullfit.extraction.models import Found
from hullfit.extraction.prepare import Prepared, prepare
from hullfit.extraction.sample import Sample
from hullfit.geometry.sampling import evenly


@dataclass(frozen=True)
class Extraction:
    """The sound rows of the sample, and the components among them."""

    data: Prepared
    found: Found

    @property
    def numbers(self) -> list[np.ndarray]:
        """For each component the numbers of the rows behind it, its own first."""
        return [self.data.sample.numbers[own] for own in self.found.members]

    def components(self) -> np.ndarray:
        """The mean of each one's rows, or where only noise blurs them, its denoised corner."""
        signal, values, found = self.data.signal, self.data.sample.values, self.found
        if found.beyond is not None:
            return found.beyond
        if found.model != "noise" or not signal.noise:
            return np.array([dense(values[own]).mean(axis=0) for own in found.members])
        some = evenly(values.shape[0], 2048)  # the cloud is linear in the signal
        back = np.linalg.lstsq(found.cloud.points[some], signal.project(values[some]))[0]
        return signal.restore(found.corners @ back)


def extract(rows: Rows, sample: Sample, k: int | None, config: Config) -> Extraction:
    """Find k components, or as many as there are, under the simplest model that fits.

    There are fewer than k only if the sample has fewer distinct rows.
    """
    data, found = prepare(rows, sample, k or 1, config), None
    announce("Finding the components")
    if config.method != "exchange":
        if data.signal.complete and (data.signal.rank or config.scene):
            found = models.under_noise(data, k, config)
        if found is None and config.radius is None:
            found = models.under_variation(data, k, config)
    found = found or models.without_model(data, k, config)
    if config.radius is not None:
        found = models.within_radius(found, config.radius, config)
    return Extraction(data, _padded(found, k or len(found.members)))


def _padded(found: Found, k: int) -> Found:
    """Merge components that have run together, and make up k with the rows that fit worst."""
    cloud = found.cloud
    members: refine.Members = []
    for own in found.members:
        if not any(own[0] == other[0] or np.isin(own, other).mean() > 0.8 for other in members):
            members.append(own)
    if len(members) == k or (found.beyond is not None and len(found.beyond) == k):
        return found
    picks = cloud.snpa(k, first := [own[0] for own in members])[0]
    picks = first + [pick for pick in picks if pick not in first][: k - len(first)]
    gaps = np.min([norms(cloud.points - cloud.points[pick]) for pick in picks], axis=0)
    while len(picks) < k and gaps.max() > 1e-4 * cloud.rounding:
        picks.append(first_best(gaps))
        gaps = np.minimum(gaps, norms(cloud.points - cloud.points[picks[-1]]))
    members += list(np.array(picks)[len(first) :, None])
    return found._replace(members=members, corners=refine.means(cloud, members))
