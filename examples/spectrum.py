"""Power spectrum sensing: each transmitter's spectrum, and their number, from a few sensors.

Each sensor hears every transmitter at its own gain. A frequency is a sample, the sensors are its
columns, and a frequency that one transmitter uses alone is a pure sample, at any scale.

    python examples/spectrum.py [picture.png]
"""

import sys

import numpy as np

from hullfit import SelfDictionary
from hullfit.geometry.metrics import match_one_to_one

FREQUENCIES = np.linspace(0, 20, 512)  # MHz


def sense(transmitters=4, sensors=12, averages=2000, seed=0):
    """The true spectra, and the (frequencies, sensors) periodograms that the sensors report."""
    rng = np.random.default_rng(seed)
    spacing = 16 / transmitters
    centres = 2 + spacing * (np.arange(transmitters) + rng.uniform(0.4, 0.6, transmitters))
    offsets = np.abs(FREQUENCIES - centres[:, None]) / spacing
    widths = rng.uniform(0.6, 0.8, (transmitters, 1))  # so that neighbours overlap
    spectra = np.cos(np.pi / 2 * np.clip(2 * offsets / widths - 1, 0, 1)) ** 2
    spectra *= rng.uniform(0.5, 1, (transmitters, 1))
    gains = 10 ** (rng.normal(0, 4, (transmitters, sensors)) / 10)  # 4 dB of shadowing
    powers = spectra.T @ gains + rng.uniform(0.05, 0.15, sensors)  # and each sensor's own noise
    return spectra, powers * rng.gamma(averages, 1 / averages, powers.shape)


def find_spectra(periodograms):
    """A row for each transmitter, at an unknown scale."""
    totals = periodograms.sum(axis=1)
    idle, busy = totals <= np.quantile(totals, 0.05), totals > totals.mean() / 2
    above = periodograms - periodograms[idle].mean(axis=0)  # less each sensor's noise floor
    return SelfDictionary(conic=True).fit(above[busy]).transform(above).T


def draw(spectra, periodograms, found):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(FREQUENCIES, periodograms, linewidth=0.6)
    left.set(title=f"{periodograms.shape[1]} sensors", xlabel="MHz", ylabel="Power")
    for i, j, _ in zip(*match_one_to_one(found, spectra), strict=True):
        right.fill_between(FREQUENCIES, spectra[j], color=f"C{j}", alpha=0.25, linewidth=0)
        right.plot(FREQUENCIES, found[i] * spectra[j].sum() / found[i].sum(), f"C{j}", linewidth=1)
    right.set(title=f"{len(found)} transmitters found (lines) and the truth (shaded)", xlabel="MHz")
    return figure


if __name__ == "__main__":
    for count in range(2, 7):
        trials = [sense(count, seed=seed) for seed in range(10)]
        pairs = [(find_spectra(periodograms), spectra) for spectra, periodograms in trials]
        right = sum(len(found) == count for found, _ in pairs)
        angle = np.mean([match_one_to_one(*pair)[2].mean() for pair in pairs])
        print(f"{count} transmitters: counted in {right} of 10 trials, spectra {angle:.1f}° off")
    if sys.argv[1:]:
        spectra, periodograms = sense()
        draw(spectra, periodograms, find_spectra(periodograms)).savefig(sys.argv[1])
