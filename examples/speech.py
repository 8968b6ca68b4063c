"""Blind speech separation: three voices on four microphones, by local dominance.

Now and then each voice sounds alone, and the microphones' covariance is then a pure sample. Where
voices overlap, chance correlation scatters the covariances, which a least-squares hull withstands.

    python examples/speech.py [picture.png]
"""

import sys

import numpy as np
from scipy.signal import lfilter

from hullfit import ArchetypalAnalysis
from hullfit.geometry.features import local_covariances, steering_vectors

RATE = 8000
FORMANTS = [(730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480)]  # a i u e


def voice(pitch, seconds, rng):
    """Babble: words of one to three syllables, each a buzz through a vowel's resonances."""
    parts = []
    while sum(map(len, parts)) < seconds * RATE:
        parts.append(np.zeros(int(RATE * rng.uniform(0.05, 0.35))))
        for _ in range(rng.integers(1, 4)):
            n = int(RATE * rng.uniform(0.12, 0.25))
            cycles = np.cumsum(np.linspace(*pitch * rng.uniform(0.85, 1.15, 2), n)) / RATE
            sound = cycles % 1 - 0.5 + 0.05 * rng.standard_normal(n)
            for formant in rng.choice(FORMANTS):
                sound = lfilter([1], [1, -1.92 * np.cos(2 * np.pi * formant / RATE), 0.92], sound)
            parts.append(rng.uniform(0.4, 1) * np.hanning(n) ** 0.5 * sound / sound.std())
    return np.concatenate(parts)[: seconds * RATE]


def record(seed=0, seconds=6, snr_db=40):
    """The voices, the mixing matrix, and what the microphones hear."""
    rng = np.random.default_rng(seed)
    voices = np.column_stack([voice(pitch, seconds, rng) for pitch in (110, 165, 220)])
    mixing = rng.standard_normal((3, 4))
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    clean = voices @ mixing
    return voices, mixing, clean + rng.normal(0, clean.std() / 10 ** (snr_db / 20), clean.shape)


def find_mixing(signals, speakers=3):
    """A row for each speaker, from the recording alone."""
    covariances = local_covariances(signals, RATE // 16)
    weights = ArchetypalAnalysis(speakers).fit_transform(covariances)
    # A corner lies at the noisy edge of a speaker's solos, so take the middle of them instead.
    solos = [covariances[share >= 0.97 * share.max()] for share in weights.T]
    return steering_vectors([np.median(solo, axis=0) for solo in solos])


def fastica_mixing(signals, speakers=3):
    from sklearn.decomposition import FastICA

    return FastICA(speakers, random_state=0).fit(signals).mixing_.T


def sir_db(found, mixing, voices):
    """The mean over the voices of the signal-to-interference ratio in the best output for each."""
    powers = (mixing @ np.linalg.pinv(found)) ** 2 * voices.var(axis=0)[:, None]
    return np.mean(10 * np.log10((powers / (powers.sum(axis=0) - powers)).max(axis=1)))


def draw(voices, signals, separated):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    grid = figure.subplots(3, 3, sharex=True)
    links = np.corrcoef(voices.T, separated.T)[:3, 3:]
    order = np.abs(links).argmax(axis=1)  # order and sign cannot be known blindly
    separated = separated[:, order] * np.sign(links[range(3), order])
    columns = {"Voices": voices, "Three of the microphones": signals, "Separated": separated}
    for axes, (title, sounds) in zip(grid.T, columns.items(), strict=True):
        axes[0].set_title(title)
        axes[-1].set_xlabel("Seconds")
        for i, ax in enumerate(axes):
            colour = "grey" if sounds is signals else f"C{i}"
            ax.plot(np.arange(len(sounds)) / RATE, sounds[:, i], colour, linewidth=0.3)
            ax.set_yticks([])
    return figure


if __name__ == "__main__":
    recordings = [record(seed) for seed in range(10)]
    for name, method in (("hullfit", find_mixing), ("FastICA", fastica_mixing)):
        ratios = [sir_db(method(signals), mixing, voices) for voices, mixing, signals in recordings]
        print(f"{name}: median SIR {np.median(ratios):.1f} dB, worst {min(ratios):.1f} dB")
    if sys.argv[1:]:
        voices, _, signals = recordings[0]
        draw(voices, signals, signals @ np.linalg.pinv(find_mixing(signals))).savefig(sys.argv[1])
