import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from hullfit import simplex_lstsq
from hullfit.blocks import ArrayRows, as_rows
from hullfit.datasets.separable import make_separable
from hullfit.geometry.pursuit import pursue


def literal(X, k, convex, centre):
    picks = [int(np.argmax(np.linalg.norm(X - (0 if centre is None else centre), axis=1)))]
    while len(picks) < k:
        corners = np.vstack([X[picks], 0 * X[:1]]) if centre is None else X[picks]
        Y, corners = X - corners[-1], corners - corners[-1]
        weights = simplex_lstsq(Y, corners) if convex else Y @ np.linalg.pinv(corners)
        picks.append(int(np.argmax(np.linalg.norm(Y - weights @ corners, axis=1))))
    return picks


@pytest.mark.parametrize("convex", [False, True])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("snr", [10, 40])
def test_picks_are_those_of_the_literal_method(convex, centred, snr):
    X = make_separable(4000, 6, n_features=30, snr=snr, concentration=0.3, random_state=snr).X
    centre = X.mean(axis=0) if centred else None
    picks = pursue(as_rows(X), 10, convex=convex, centre=centre)
    assert list(picks.indices) == literal(X, 10, convex, centre)
    np.testing.assert_array_equal(picks.points, X[picks.indices])


@pytest.mark.parametrize("convex", [False, True])
@pytest.mark.parametrize("kind", [sparse.csr_array, lambda X: da.from_array(X, (700, 20))])
def test_every_kind_of_array_gives_the_same_picks(kind, convex):
    X = sparse.random_array((2000, 40), density=0.2, rng=0).toarray()
    assert list(pursue(as_rows(kind(X)), 8, convex=convex).indices) == literal(X, 8, convex, None)


def test_centred_picks_do_not_move_with_the_data():
    X = make_separable(2000, 5, n_features=20, random_state=0).X
    near, far = (pursue(as_rows(Y), 7, centre=Y.mean(axis=0)).indices for Y in (X, X + 1e8))
    np.testing.assert_array_equal(near, far)


def test_spa_stops_at_the_rank_and_snpa_goes_on_to_every_vertex():
    truth = make_separable(1500, 3, n_features=3, snr=np.inf, random_state=0)
    corners = np.array([[np.cos(a), np.sin(a), 1] for a in np.arange(6)])
    X = np.vstack([corners, np.random.default_rng(0).dirichlet(np.ones(6), 1500) @ corners])
    assert set(pursue(as_rows(truth.X), 9).indices) == set(truth.indices)
    assert set(pursue(as_rows(X), 9, convex=True).indices) == set(range(6))


def test_rows_with_nan_are_passed_over_and_infinities_refused():
    X = np.random.default_rng(0).random((3000, 5))
    X[:-3, 0] = np.nan
    X[-1] = np.nan
    assert set(pursue(as_rows(X), 4, convex=True).indices) == {2997, 2998}
    X[1, 1] = np.inf
    with pytest.raises(ValueError, match="infinite"):
        pursue(as_rows(X), 4)


@pytest.mark.parametrize("convex", [False, True])
def test_twenty_picks_take_few_passes(convex):
    reads = []

    class Counted(ArrayRows):
        def read(self, number):
            reads.append(number)
            return super().read(number)

    rows = Counted(make_separable(20_000, 20, n_features=50, random_state=0).X)
    pursue(rows, 20, convex=convex)
    assert len(reads) <= 3 * rows.n_blocks
