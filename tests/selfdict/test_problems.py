import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.oracle import solve_with_cvxpy
from hullfit import self_dictionary
from hullfit.blocks import as_rows
from hullfit.selfdict.constrained import Constrained


def planted(n, k, d, noise, copies=1, seed=0):
    """Mixtures whose first k × copies rows are pure, and the largest norm of their noise."""
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.ones(k), n)
    weights[: k * copies] = np.tile(np.eye(k), (copies, 1))
    errors = noise * rng.standard_normal((n, d))
    return weights @ rng.random((k, d)) + errors, np.linalg.norm(errors, axis=1).max()


def small_problem(seed):
    rng = np.random.default_rng(seed)
    k, d, noise = rng.integers(2, 6), rng.choice([2, 5, 12]), rng.choice([0.003, 0.03, 0.2])
    X, epsilon = planted(rng.integers(12, 26), k, d, noise, rng.integers(1, 3), seed)
    return X, {"radius": epsilon * rng.uniform(0.5, 3)}, {"fidelity": 10 ** rng.uniform(-2, 2)}


def distances(X, result):
    """Check that the coefficients are a C with these scores, and return its errors."""
    C = result.coefficients
    assert sparse.issparse(C)
    assert C.min() >= 0
    np.testing.assert_allclose(C.sum(axis=1), 1, atol=1e-9)
    assert (C.max(axis=0).toarray().ravel() <= result.scores + 1e-12).all()
    return np.linalg.norm(X - C @ X, axis=1)


def check_against_cvxpy(X, setting, **options):
    result = self_dictionary(X, **setting, **options)
    optimum = solve_with_cvxpy(X, **setting, q=options.get("q", np.inf))
    assert result.converged
    assert result.objective == pytest.approx(optimum, rel=1e-4)
    assert optimum * (1 - 2e-4) <= result.lower_bound <= optimum * (1 + 1e-6)
    errors = distances(X, result)
    if "radius" in setting:
        assert (errors <= setting["radius"] * (1 + 1e-4) + 1e-6).all()
    fit = setting.get("fidelity", 0) * (errors**2).sum()
    assert result.objective == pytest.approx(result.scores.sum() + fit)


@given(st.integers(0, 2**32))
@settings(max_examples=40)
def test_both_problems_agree_with_cvxpy(seed):
    X, *both = small_problem(seed)
    for setting in both:
        check_against_cvxpy(X, setting)


@pytest.mark.parametrize("q", [np.inf, 2])
@pytest.mark.parametrize("seed", range(4))
def test_admm_agrees_with_cvxpy(seed, q):
    X, *both = small_problem(seed)
    for setting in both:
        check_against_cvxpy(X, setting, solver="admm", q=q)


def test_a_radius_for_each_sample():
    X, epsilon = planted(20, 3, 6, 0.05)
    check_against_cvxpy(X, {"radius": epsilon * np.linspace(0.8, 3, 20)})


@pytest.mark.parametrize("setting", [{"radius": 0.25}, {"fidelity": 0.3}])
def test_working_sets_find_the_optimum_of_the_whole(setting, monkeypatch):
    X, _ = planted(150, 4, 10, 0.03)
    monkeypatch.setattr("hullfit.selfdict.constrained._POOL", 70)
    monkeypatch.setattr("hullfit.selfdict.penalised._BATCH", 40)
    dense = self_dictionary(X, **setting, solver="admm")
    assert self_dictionary(X, **setting).objective == pytest.approx(dense.objective, rel=2e-4)


def test_the_bound_holds_when_prices_are_first_estimated(monkeypatch, capsys):
    X, _ = planted(900, 5, 40, 0.03)
    X[-1] += 0.3  # a sample whose price comes from its own residual alone
    whole = self_dictionary(X, fidelity=0.5, tol=1e-7)
    monkeypatch.setattr("hullfit.selfdict.penalised._BATCH", 32)
    result = self_dictionary(X, fidelity=0.5, verbose=True)
    assert result.lower_bound <= whole.objective
    assert result.objective == pytest.approx(whole.objective, rel=1e-4)
    assert result.objective == pytest.approx(
        result.scores.sum() + sum(distances(X, result) ** 2) / 2
    )
    assert "gap about" in capsys.readouterr().err


@pytest.mark.parametrize("fidelity", [1e4, 1e5, 1e6])
def test_a_high_fidelity_converges(fidelity):
    check_against_cvxpy(planted(20, 4, 6, 1e-4)[0], {"fidelity": fidelity})


@pytest.mark.parametrize(
    ("limit", "options"),
    [
        ("penalised._MAX_ROUNDS", {"fidelity": 1}),
        ("constrained._MAX_ROUNDS", {"radius": 0.2}),
        ("admm._MAX_STEPS", {"fidelity": 1, "solver": "admm"}),
    ],
)
def test_stopping_short_warns(limit, options, monkeypatch):
    X, _ = planted(30, 4, 10, 0.03)
    optimum = self_dictionary(X, **options).objective
    monkeypatch.setattr(f"hullfit.selfdict.{limit}", 20 if "admm" in limit else 1)
    with pytest.warns(RuntimeWarning, match="stopped before reaching tol"):
        result = self_dictionary(X, **options)
    assert not result.converged
    assert result.lower_bound <= optimum


def test_a_fidelity_beyond_the_precision_of_inner_products_warns():
    X, _ = planted(20, 3, 5, 0.2)
    X[-1] += 1e5
    with pytest.warns(RuntimeWarning, match="the optimum is at least"):
        self_dictionary(X, fidelity=1e4)


def test_every_sample_is_within_the_radius_in_little_memory():
    X, epsilon = planted(60_000, 6, 20, 0.01)
    X[-1] = 2  # one sample that no pool is likely to hold
    self_dictionary(X[:9], radius=1)
    tracemalloc.start()
    result = self_dictionary(X, radius=2 * epsilon)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 2**20
    assert {*range(6), len(X) - 1} <= set(result.indices)
    assert distances(X, result).max() <= 2 * epsilon * (1 + 1e-4)
    assert result.objective <= result.lower_bound * (1 + 1e-4)


@pytest.mark.parametrize(("n", "k", "dtype"), [(60, 5, float), (5000, 8, "f4"), (3000, 50, float)])
def test_radius_zero_on_noiseless_data_with_duplicates(n, k, dtype):
    X, _ = planted(n, k, 60, 0, copies=3)
    result = self_dictionary(X.astype(dtype), radius=0)
    assert result.converged
    assert sorted(result.indices % k) == list(range(k))
    assert result.objective == pytest.approx(k, rel=1e-4)


@pytest.mark.parametrize("setting", [{"radius": 0.3}, {"fidelity": 1}])
@pytest.mark.parametrize("solver", ["auto", "admm"])
def test_small_p_gathers_near_duplicates(setting, solver):
    X, _ = planted(90, 4, 40, 0.015, copies=10)
    assert len(self_dictionary(X, **setting, solver=solver).indices) > 8
    result = self_dictionary(X, **setting, p=0.1, solver=solver)
    assert sorted(result.indices % 4) == [0, 1, 2, 3]
    fit = setting.get("fidelity", 0) * (distances(X, result) ** 2).sum()
    assert result.objective == pytest.approx((result.scores**0.1).sum() + fit)


def test_a_path_of_radii_equals_fresh_solves():
    X, epsilon = planted(2000, 5, 20, 0.02)
    problem = Constrained(as_rows(X))
    for radius in epsilon * np.array([6, 3, 1.2, 2]):
        fresh = self_dictionary(X, radius=radius)
        assert problem.solve(radius).objective == pytest.approx(fresh.objective, rel=1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_units_do_not_matter(scale, shift):
    X, epsilon = planted(300, 5, 20, 0.02)
    for name, value, power in [("radius", 2 * epsilon, 1), ("fidelity", 0.5, -2)]:
        plain = self_dictionary(X, **{name: value})
        moved = self_dictionary(X * scale + shift, **{name: value * scale**power})
        assert moved.objective == pytest.approx(plain.objective, rel=1e-4)
        np.testing.assert_array_equal(moved.indices, plain.indices)


@pytest.mark.parametrize("setting", [{"radius": 0.3}, {"fidelity": 0.5}])
def test_sparse_input_equals_dense(setting):
    X = np.maximum(planted(200, 4, 30, 0.01)[0] - 0.5, 0)
    dense = self_dictionary(X, **setting).objective
    assert self_dictionary(sparse.csr_array(X), **setting).objective == pytest.approx(dense, 1e-4)


@pytest.mark.parametrize("setting", [{"radius": 0}, {"fidelity": 1}])
@pytest.mark.parametrize("n", [1, 100])
def test_identical_samples_need_one_of_them(setting, n):
    result = self_dictionary(np.full((n, 3), 0.1), **setting)
    assert result.converged
    assert result.objective == pytest.approx(1, rel=1e-4)
    assert len(result.indices) == 1


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_few_small_differences_among_identical_samples(level):
    X = np.full((50_000, 3), float(level))
    X[-3:] += 1e-9 * np.eye(3)
    result = self_dictionary(X, radius=1e-10)
    assert len(result.indices) == 4
    assert distances(X - level, result).max() <= 1.001e-10


def test_a_radius_below_the_noise_suggests_one_that_works():
    X, epsilon = planted(3000, 4, 50, 0.02)
    with pytest.raises(ValueError, match=r"more than 60 samples.*below the noise") as error:
        self_dictionary(X, radius=epsilon / 2, max_selected=60)
    suggested = float(str(error.value).split("radius=")[1].split(",")[0])
    assert epsilon < suggested < 2 * epsilon
    assert set(self_dictionary(X, radius=suggested, p=0.1).indices) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (np.eye(3), {}, "exactly one"),
        (np.eye(3), {"radius": 1, "fidelity": 1}, "exactly one"),
        (np.eye(3), {"radius": -1}, "radius must be"),
        (np.eye(3), {"radius": [1, 1]}, "each of 3 samples"),
        (np.eye(3), {"fidelity": 0}, "fidelity must be"),
        (np.eye(3), {"radius": 1, "p": 0}, "p must be"),
        (np.eye(3), {"radius": 1, "tol": 0}, "tol must be"),
        (np.eye(3), {"radius": 1, "q": 2}, "admm"),
        (np.eye(3), {"radius": 1, "solver": "fast"}, "solver must be"),
        (np.eye(90), {"fidelity": 9, "max_selected": 9}, "more than 9 samples"),
        (np.zeros((5001, 1)), {"radius": 1, "solver": "admm"}, "limit is 5,000"),
        (np.zeros((200_001, 1)), {"fidelity": 1}, "limit is 200,000"),
        (np.r_[np.ones((9000, 2)), [[np.nan, 1]]], {"radius": 1}, "NaN or infinite"),
        (np.r_[np.ones((9000, 2)), [[np.inf, 1]]], {"fidelity": 1}, "NaN or infinite"),
    ],
)
def test_bad_input_is_named(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        self_dictionary(X, **options)
