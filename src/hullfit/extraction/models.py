"""Count, select and refine, under each account of what lies round the mixtures.

``noise``      The rows are a few components mixed, plus noise that is independent between columns.
``variation``  Each component also varies, as real materials do.
``none``       The rows are no mixtures of a few, and the best that can be had is a good fit.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from hullfit.extraction import count, embed, refine
from hullfit.extraction.cloud import Cloud, norms, unit
from hullfit.extraction.condense import GROUPS, condense
from hullfit.extraction.config import Config
from hullfit.extraction.exchange import exchange
from hullfit.extraction.islands import find_islands
from hullfit.extraction.prepare import Prepared
from hullfit.extraction.select import Selection, select
from hullfit.extraction.volume import minimum_volume
from hullfit.geometry.noise import noise_radius
from hullfit.geometry.sampling import priority_sample

_BEYOND = 4  # counts past the chosen one that the path shows
_SHIFTS = 5, 4  # steps of mean shift: on the coreset, and then on the whole sample
_MIXED = 0.9  # of the variance: components that explain less describe no mixture
_FAINT = 0.002  # of the first axis's spread: variation fades below this, and materials do not
_PURE = 0.95  # corners that only vary lie about this far inside the simplex that holds all variants
_FEW = 100  # rows, among which too few are pure to show how a material varies
_SHORTLIST, _MOST_BLUNT = 600, 26  # rows and counts that are tried where there is no model


class Found(NamedTuple):
    """Components, as points of a cloud."""

    model: Literal["noise", "variation", "none"]
    method: Literal["convex", "minimum volume", "exchange"]
    cloud: Cloud
    corners: np.ndarray
    members: refine.Members
    best: int  # the count that the data favour
    path: np.ndarray  # of shape (counts, m): some points' distances from 1, 2, 3... components
    masses: np.ndarray  # of those points
    radius: float
    selection: Selection | None = None
    beyond: np.ndarray | None = None  # the components in the columns of X, if no row is pure


def under_noise(data: Prepared, k: int | None, config: Config) -> Found | None:
    """The corners that noise cannot explain, or None if it does not explain the rest."""
    signal, n = data.signal, data.count
    clouds = embed.white_clouds(data, config)
    for cloud in clouds:
        dimension, most = cloud.points.shape[1], config.max_components
        most = max(min(most, 2 * dimension + 4) if signal.noise else most, dimension)
        corners = count.against_noise(cloud, n, signal.fades, dimension if config.scene else most)
        likely = signal.even and not (config.scene and n < _FEW)
        likely = likely and (corners.enclose or _is_abrupt(data, config))
        if corners.clear or (cloud is clouds[-1] and likely):
            break
    else:
        return None
    short, best = cloud.only(corners.shortlist), len(corners.picks)
    order, path = short.snpa(max(best, k or 0) + _BEYOND, corners.picks)
    m = min(k or best, best)
    reach = noise_radius(1, dimension - (not cloud.conic), n) * short.noises
    radii = np.maximum(np.maximum(reach, short.rounding), path[m - 1])
    radius = float(np.median(radii) if cloud.conic else radii.max())

    def settled(picks: list[int], selection: Selection | None) -> Found:
        positions = corners.shortlist[picks]
        tips, members = cloud.points[positions], list(positions[:, None])
        for _ in range(2 if signal.noise else 0):
            tips = refine.means(cloud, members := refine.within_noise(cloud, tips))
        if not config.scene:
            pairs = zip(positions, members, strict=True)
            members = [np.append(pick, own[own != pick]) for pick, own in pairs]
        fields = tips, members, best, path, short.masses, radius, selection
        return Found("noise", "convex", cloud, *fields)

    if config.extrapolate and (k or m) == m == dimension > 1:
        inner = settled(order[:m], None)
        if (outer := minimum_volume(cloud, inner.corners, data.sample.values)) is not None:
            return inner._replace(method="minimum volume", beyond=outer)
    selection = select(short, short.points[order[:best]], path[m - 1], m, config.p, reach)
    picks = short.snpa(m, selection.picks)[0] if len(selection.picks) < m else selection.picks
    found = settled(picks, selection._replace(positions=corners.shortlist))
    return _beyond(data, found) if config.extrapolate and m < dimension else found


def _is_abrupt(data: Prepared, config: Config) -> bool:
    """Whether even a scene's weakest axis is substantial, as that of variation is not."""
    signal = data.signal
    first, last = signal.subspace.variances[[0, signal.rank - 1]] - signal.noise**2
    measured = 4 * signal.rank < len(signal.factors)  # or the noise has swallowed the weak axes
    return config.scene and measured and last > max(signal.noise**2, _FAINT**2 * first)


def under_variation(data: Prepared, k: int | None, config: Config) -> Found | None:
    """The corners that the others' variation cannot explain, or None if X is no mixture."""
    axes, asked = data.axes.subspace, config.method == "convex"
    first = int(config.conic or config.scene)  # a cone's first axis measures size
    shares = axes.variances[first:] / (axes.total - axes.variances[:first].sum() or 1)
    if not asked and (shares.sum() < _MIXED or not data.signal.rank):
        return None
    cloud = embed.plain_cloud(data, None if config.conic else k, config)[0]
    condensed = condense(cloud, max(GROUPS, 6 * (k or 0)))
    groups, coreset = condensed.groups, condensed.coreset
    most = min(config.max_components, cloud.points.shape[1] - cloud.conic) or 1
    best, wanted = count.against_variation(condensed, k, most)
    left, whole = (
        coreset.masses @ coreset.distances(c) ** 2 for c in (best.corners, coreset.mean())
    )
    n_best = len(best.corners)
    few = cloud.masses.sum() < _FEW
    if few if config.scene else (1 - left / (whole or 1)) * shares.sum() < _MIXED:
        gap = count.eigenvalue_gap(shares, _MIXED, min(data.sample.values.shape))
        if not asked and (k or 1) > gap:
            return None
        n_best = min(gap, most) or n_best
        wanted = wanted if k else count.against_variation(condensed, n_best, most)[1]

    # Each group must lie as near as it does to the groups at the count's corners, or as the worst
    # of them does. The mean of a larger group is surer, and must lie nearer.
    white, guide = groups.mapped(wanted.metric), wanted.corners @ wanted.metric
    m, say = len(guide), groups.masses**count.SAY
    own = white.distances(white.points[np.argmax(unit(guide) @ unit(white.points).T, axis=1)])
    selection = select(white, guide, own, m, config.p, np.max(own * say) / say)
    picks = groups.snpa(m, selection.picks)[0] if len(selection.picks) < m else selection.picks
    corners = groups.points[picks]
    for points, steps in zip((coreset, cloud), _SHIFTS, strict=True):
        members = None
        for _ in range(steps):
            members = refine.within_variation(points, corners, members)
            corners = refine.means(points, members)
    assert members is not None
    path = groups.snpa(max(m, n_best) + _BEYOND, picks, say)[1]
    positions = np.unique(condensed.labels, return_index=True)[1]
    positions[picks] = [own[0] for own in members]
    fields = n_best, path, groups.masses, path[: len(picks)][-1].max()
    selection = selection._replace(positions=positions)
    found = Found("variation", "convex", cloud, corners, members, *fields, selection)
    return _beyond(data, found) if config.extrapolate else found


def _beyond(data: Prepared, found: Found) -> Found:
    """Minimum volume on the leading axes, along which errors are as large as on the next one."""
    axes, values, k = data.axes.subspace, data.sample.values, len(found.members)
    if not 1 < k < len(axes.basis):
        return found
    points = axes.leading(k).project(values)[0]
    cloud = Cloud.of_cone(
        points, data.sample.masses, np.full(len(points), axes.variances[k] ** 0.5)
    )
    outer = minimum_volume(cloud, refine.means(cloud, found.members), values, _PURE)
    return (
        found
        if outer is None
        else found._replace(method="minimum volume", beyond=outer, selection=None)
    )


def without_model(data: Prepared, k: int | None, config: Config) -> Found:
    """The rows whose mixtures fit the others best, with one from each island."""
    cloud, outside = embed.plain_cloud(data, k, config)
    sizes = norms(cloud.points) if cloud.conic else np.ones(len(outside))
    lengths = sizes / cloud.noises if cloud.conic and cloud.noises.any() else sizes
    drawn, shares = priority_sample(cloud.masses * lengths**2, _SHORTLIST)
    index = np.union1d(drawn, np.argsort(-cloud.distances(cloud.mean()))[: _SHORTLIST // 6])
    masses, places = np.zeros(len(index)), np.searchsorted(index, drawn)
    masses[places] = shares / sizes[drawn] ** 2
    short, most = replace(cloud.only(index), masses=masses), config.max_components
    order, path = short.snpa(min(k or most, _MOST_BLUNT) + _BEYOND)
    flat = short.only(places).perspective(short.mean())[0]
    islands = [places[island] for island in find_islands(flat, shares, k)]
    best = min(max(count.knee(short, path, _MOST_BLUNT), len(islands)), most)
    picks = exchange(short, outside[index], k or best, order, islands)
    corners = short.points[picks]
    fields = best, path, masses, short.distances(corners).max()
    return Found("none", "exchange", cloud, corners, list(index[picks, None]), *fields)


def within_radius(found: Found, radius: float, config: Config) -> Found:
    """What the convex problem selects from the same cloud at a given radius."""
    cloud, most = found.cloud, config.max_components
    order, path = cloud.snpa(most, enough=radius / 2)
    if path[-1].max() > max(radius, cloud.rounding):
        raise ValueError(
            f"A radius of {radius:.3g} needs more than {most} components. "
            f"Try radius={1.1 * path[-1].max():.2g}, or raise max_components."
        )
    selection = select(cloud, cloud.points[order], 0 * path[0] + radius, None, config.p, 0)
    members, corners = list(np.array(selection.picks)[:, None]), cloud.points[selection.picks]
    return found._replace(
        method="convex", corners=corners, members=members, radius=radius, selection=selection
    )
