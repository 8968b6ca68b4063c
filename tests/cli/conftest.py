import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hullfit.cli import main


@pytest.fixture
def hullfit(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder; give its status, its output and its complaints."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return status, out, [line for line in err.splitlines() if "error" in line or status]

    return run


@pytest.fixture
def mixed(tmp_path):
    """mixed.csv: mixtures of its first three rows, in columns of very different sizes."""
    rng = np.random.default_rng(0)
    weights = np.vstack([np.eye(3), rng.dirichlet(np.full(3, 2), 117)])
    pure = np.array([[9, 1, 5, 2, 7], [1, 8, 5.5, 3, 1], [2, 2, 1, 9, 4]]) * [1e6, 1e-4, 1, 30, 1]
    frame = pd.DataFrame(weights @ pure, columns=["income", "rate", "<b>$x^$", "age", "=2+2"])
    frame.insert(0, "name", ["=1+1", "<script>alert(1)</script>", *map("n{}".format, range(118))])
    frame.to_csv(tmp_path / "mixed.csv", index=False)
    return frame, pure, weights


@pytest.fixture
def survey(tmp_path):
    """survey.csv: answers of people who are mixtures of three types, and two numbers of no use."""
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(3, 0.3), 400)
    levels = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    types = np.array([[0, 4, 2, 4, 0, 2], [2, 0, 4, 0, 0, 4], [4, 2, 0, 2, 4, 0]])
    codes = rng.normal(weights @ types, 0.4).round().clip(0, 4).astype(int)
    frame = pd.DataFrame(levels[codes]).add_prefix("Q")
    frame["car"] = np.where(rng.random(400) < weights[:, 0], "Yes", "No")
    frame["region"], frame["age"] = rng.choice(list("NESW"), 400), rng.integers(18, 80, 400)
    frame.loc[::20, "Q3"] = "Don't know"
    frame.to_csv(tmp_path / "survey.csv", index=False)
    return frame, weights


@pytest.fixture
def counts(tmp_path):
    """counts.csv and the layer raw of counts.h5ad: four programmes, at depths from 0 up."""
    rng = np.random.default_rng(0)
    weights, programmes = rng.dirichlet(np.full(4, 0.3), 300), rng.dirichlet(np.full(50, 0.5), 4)
    X = rng.poisson(weights @ programmes * rng.lognormal(8, 0.8, (300, 1)))
    X[0] = 0
    pd.DataFrame(X).add_prefix("gene").to_csv(tmp_path / "counts.csv", index=False)
    cells = anndata.AnnData(np.log1p(X), layers={"raw": sparse.csr_matrix(X)})
    cells.var_names = [f"gene{j}" for j in range(50)]
    cells.obs["kind"] = pd.Categorical.from_codes(weights.argmax(axis=1), list("abcd"))
    cells.write_h5ad(tmp_path / "counts.h5ad")
    return cells, weights


@pytest.fixture
def curves(tmp_path):
    """grain.csv: mixtures of three size distributions, none over 70%. upright.csv: the same."""
    rng, sizes = np.random.default_rng(0), np.geomspace(0.3, 2000, 80).round(3)
    members = np.exp(-((np.log(sizes / np.array([[4], [40], [300]])) / 1.1) ** 2))
    weights = rng.dirichlet(np.full(3, 1.5), 400)
    weights = weights[weights.max(axis=1) < 0.7][:200]
    frame = pd.DataFrame(weights @ members * rng.normal(1, 0.02, (200, 80)), columns=sizes)
    frame.to_csv(tmp_path / "grain.csv", index=False)
    frame.T.add_prefix("sample ").to_csv(tmp_path / "upright.csv", index_label="Wavelength (nm)")
    return members, weights
