import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not ours to distribute."""
    folder = Path(os.environ.get("HULLFIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("HULLFIT_REQUIRE_DATA") else pytest.skip
        stop(f"needs the public data sets in {folder} (or set HULLFIT_DATA)")
    return folder


@pytest.fixture(scope="session")
def usgs(data):
    """62 well-separated USGS spectra, one a row."""
    from scipy.io import loadmat

    return loadmat(data / "usgs" / "USGS_pruned_10_deg.mat")["B"].T.copy()
