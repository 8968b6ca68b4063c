"""Surveys, counts, curves and noise, through the commands."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits

from benchmarks.scoreboard.tables import fraction_error
from hullfit import annotate_archetypes
from hullfit.geometry.counts import are_counts
from hullfit.geometry.metrics import match_one_to_one


def weights(folder="out"):
    return pd.read_csv(f"{folder}/weights.csv").filter(regex="archetype_|selected_|Endm").to_numpy()


def test_a_survey_has_types_in_its_own_words(hullfit, survey):
    frame, truth = survey
    status, out, _ = hullfit("archetypes", "survey.csv", "-o", "out", "--fit", "region")
    assert status == 0 and "Answers, fitted: Q0" in out
    assert weights().shape[1] == 3 and fraction_error(weights(), truth) < 0.1
    types = pd.read_csv("out/archetypes.csv")
    assert set(types["Q0 (answer)"]) == {"Strongly agree", "Neutral", "Strongly disagree"}
    assert set(types["region (answer)"]) <= set(frame["region"])
    assert "Strongly agree" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["archetypes", "select"])
@pytest.mark.parametrize("file", ["counts.csv", "counts.h5ad --layer raw"])
def test_counts_are_normalised(hullfit, counts, command, file):
    _, truth = counts
    status, out, _ = hullfit(command, *file.split(), "-o", "out")
    assert status == 0 and "normalised" in out
    assert np.isnan(weights()[0]).all()
    assert weights().shape[1] == 4 and fraction_error(weights()[1:], truth[1:]) < 0.03
    assert "normalised" not in hullfit(command, *file.split(), "--no-conic", "-k", 2)[1]


def test_annotating_counts_and_their_principal_components(counts):
    cells, truth = counts
    with pytest.warns(UserWarning, match="normalised"):
        annotate_archetypes(cells, layer="raw")
    assert fraction_error(cells.obsm["X_archetypes"][1:], truth[1:]) < 0.03
    cells.X, cells.obsm["X_pca"] = cells.layers["raw"], truth[:, :3]
    annotate_archetypes(cells, 4, use_rep="X_pca")
    found = cells.uns["archetypes"]["enrichment"]
    assert set(found.query("column == 'kind'")["label"]) == set("abcd")
    assert found["column"].str.startswith("gene").sum() > 20


def test_what_is_no_count():
    rng = np.random.default_rng(0)
    ability = rng.normal(size=(300, 1)) + rng.normal(0, 0.5, (300, 12))
    marks, symptoms = (60 + 15 * ability).clip(0, 100).round(), ability.clip(0, 3).round()
    lengths = (np.exp(ability / 4) * np.geomspace(40, 1700, 12)).round()
    homes = np.c_[np.exp(ability[:, :2]) * 5e4, rng.poisson([2, 1, 40, 4, 30], (300, 5))].round()
    assert not any(map(are_counts, [marks, symptoms, lengths, homes, load_digits().data]))


def test_counts_beside_a_measurement_and_with_one_dominant_column(hullfit, counts):
    frame = pd.read_csv("counts.csv")[1:]
    frame["gene0"] += 2 * frame.sum(axis=1)
    frame.assign(pH=np.linspace(5.01, 8.01, len(frame))).to_csv("beside.csv", index=False)
    assert hullfit("archetypes", "beside.csv", "-k", 4, "-o", "out")[0] == 0
    assert fraction_error(weights(), counts[1][1:]) < 0.04
    assert pd.read_csv("out/archetypes.csv")["pH"].between(5, 8.1).all()


@pytest.mark.parametrize("noise", ["before", "after"])
def test_curves_in_any_amount_beside_a_temperature(hullfit, curves, noise):
    members, truth = curves
    rng, frame = np.random.default_rng(1), pd.read_csv("grain.csv")
    amounts, errors = rng.lognormal(0, 0.5, (200, 1)), rng.normal(0, 0.003, frame.shape)
    frame[:] = truth @ members * amounts + errors * (amounts if noise == "before" else 1)
    frame.assign(temperature=rng.normal(20, 3, 200)).to_csv("amounts.csv", index=False)
    assert "temperature (not on the curve)" in hullfit("unmix", "amounts.csv", "-o", "out")[1]
    assert weights().shape[1] == 3 and fraction_error(weights(), truth) < 0.03


def test_a_wide_matrix_is_fitted_on_principal_components_and_told_in_genes(hullfit):
    rng = np.random.default_rng(0)
    truth, rates = rng.dirichlet(np.full(3, 0.2), 400), np.full((3, 1500), 0.1)
    rates[:, :60] += 6 * np.repeat(np.eye(3), 20, axis=1)
    X = rng.poisson(truth @ rates * rng.lognormal(0.5, 0.4, (400, 1)))
    anndata.AnnData(sparse.csr_matrix(X)).write_h5ad("wide.h5ad")
    assert "50 principal components" in hullfit("archetypes", "wide.h5ad", "-o", "out")[1]
    assert weights().shape[1] == 3 and fraction_error(weights(), truth) < 0.06
    best = pd.read_csv("out/enrichment.csv").groupby("archetype").head(20)
    assert sorted(best["column"]) == list(range(60))
    assert hullfit("apply", "out", "wide.h5ad", "-o", "again")[0] == 0
    assert_allclose(weights("again"), weights(), atol=1e-8)


def test_nearest_rows_have_a_weight_near_one(hullfit, data):
    cells = data / "tables" / "10x_pbmc68k_reduced.h5ad"
    assert hullfit("archetypes", cells, "-k", 4, "-o", "out")[0] == 0
    rows = np.array(json.loads(Path("out/run.json").read_text())["results"]["nearest_rows"]) - 1
    assert np.take_along_axis(weights().T, rows, axis=1).min() > 0.9


@pytest.mark.parametrize("file", ["grain.csv", "upright.csv"])
def test_curves_are_unmixed_though_none_is_pure(hullfit, curves, file):
    members, truth = curves
    assert hullfit("unmix", file, "-o", "out")[0] == 0
    found = pd.read_csv("out/endmembers.csv", index_col=0).to_numpy().T
    assert len(found) == 3 and match_one_to_one(found, members)[2].max() < 2.5
    assert fraction_error(weights(), truth) < 0.02
    assert "grey curves" in Path("out/report.html").read_text(encoding="utf-8")


def test_the_commands_point_to_each_other(hullfit, curves):
    assert "hullfit unmix" in hullfit("archetypes", "grain.csv", "-k", 3)[1]
    assert "is a table" in hullfit("unmix", "grain.csv", "--window", "0:1,0:1")[2][0]


def test_given_end_members_of_a_table(hullfit, curves):
    assert hullfit("unmix", "grain.csv", "-o", "first")[0] == 0
    assert (
        hullfit("unmix", "grain.csv", "--endmembers", "first/endmembers.csv", "-o", "out")[0] == 0
    )
    assert_allclose(weights(), weights("first"), atol=0.01)


@pytest.mark.parametrize("arguments", ["archetypes", "archetypes -k 4", "select"])
def test_noise_is_called_so(hullfit, arguments):
    np.save("noise.npy", np.random.default_rng(0).standard_normal((300, 10)))
    assert "No structure" in hullfit(*arguments.split(), "noise.npy", "-o", "out")[1]
    assert "No structure" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["digits", "wide noise", "faint mixtures"])
def test_selected_rows_explain_more_than_the_mean(hullfit, kind):
    rng = np.random.default_rng(0)
    signal = rng.dirichlet(np.ones(3), 150) @ rng.normal(size=(3, 300)) * (kind != "wide noise")
    np.save("x.npy", load_digits().data if kind == "digits" else rng.normal(signal))
    assert hullfit("select", "x.npy", "--no-scale", "-o", "out")[0] == 0
    assert json.loads(Path("out/run.json").read_text())["results"]["variance_explained"] > 0
