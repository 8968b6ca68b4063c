"""Topics, speech and spectrum sensing, and reading and matching spectral libraries."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import hullfit
from benchmarks.harness import DATA, Job


def _topics(copies):
    from examples import topics

    counts, classes = topics.load_classic(DATA)
    counts, classes = sparse.vstack([counts] * copies, "csr"), np.tile(classes, copies)

    def scored(cluster, **options):
        return lambda: f"accuracy {topics.accuracy(cluster(counts, 4, **options), classes):.3f}"

    return {
        "hullfit": scored(topics.cluster),
        "scikit-learn NMF": scored(topics.nmf_cluster),
        "scikit-learn NMF, KL": scored(
            topics.nmf_cluster, solver="mu", beta_loss="kullback-leibler"
        ),
    }


def _speech(seconds):
    from examples import speech

    voices, mixing, signals = speech.record(seconds=seconds)

    def scored(method):
        return lambda: f"SIR {speech.sir_db(method(signals), mixing, voices[::100]):.0f} dB"

    return {"hullfit": scored(speech.find_mixing), "FastICA": scored(speech.fastica_mixing)}


def _spectrum():
    from examples import spectrum

    periodograms = spectrum.sense()[1]
    return {"hullfit": lambda: f"{len(spectrum.find_spectra(periodograms))} of 4 transmitters"}


def _field_library(count):
    """Smooth spectra at a field spectrometer's 1 nm."""
    from hullfit.io.libraries import Library

    spectra = 0.5 + np.random.default_rng(0).normal(0, 0.002, (count, 2151)).cumsum(axis=1)
    return Library(spectra.round(6), [f"sample {i}" for i in range(count)], np.arange(350, 2501))


def _reading(suffix, count):
    import pandas as pd
    from spectral.io import envi

    from hullfit.io.libraries import write_library

    folder = tempfile.TemporaryDirectory()
    write_library(Path(folder.name, "a" + suffix), _field_library(count))

    def path(suffix=suffix):  # holds the folder for as long as the job lives
        return Path(folder.name, "a" + suffix)

    if suffix == ".csv":
        peer = {"pandas": lambda: pd.read_csv(path())}
    else:
        peer = {"spectral": lambda: envi.open(path(".hdr"))}
    return {"hullfit": lambda: hullfit.read_library(path()), **peer}


def _matching(count):
    import spectral

    from hullfit.unmixing.matching import match, resample

    library, grid = _field_library(count), np.linspace(400, 2450, 224)
    endmembers = resample(library, grid).spectra[:10]

    def with_spectral():
        matrix = spectral.BandResampler(library.wavelengths.tolist(), grid.tolist()).matrix
        return spectral.spectral_angles(endmembers[None], library.spectra @ matrix.T).argmin(-1)

    return {"hullfit": lambda: match(endmembers, grid, library), "spectral": with_spectral}


JOBS = [
    Job("topics, classic", partial(_topics, 1)),
    Job("topics, classic ten times over", partial(_topics, 10), large=True),
    Job("speech, 6 s", partial(_speech, 6)),
    Job("speech, 60 s", partial(_speech, 60)),
    Job("spectrum sensing", _spectrum),
    *(
        Job(f"read_library, {count} spectra as {suffix}", partial(_reading, suffix, count))
        for suffix in (".sli", ".csv")
        for count in (50, 500)
    ),
    *(Job(f"match, {count} field spectra", partial(_matching, count)) for count in (50, 500, 5000)),
]
