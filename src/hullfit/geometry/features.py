"""Documents and signals as samples that mix a few pure ones, ready for the estimators."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from hullfit.geometry.subspace import signed

_TOLERANCE = 1e-2  # on the eigenvectors, and well below their sampling error
_QUIET = 0.01


def word_profiles(counts: Any, rank: int, *, min_documents: int = 10) -> np.ndarray:
    """Place each word by the company it keeps, so that topics are the corners of the cloud.

    A word's profile is the distribution of the other words in the documents that hold it. It is a
    mixture of the topics' profiles, whose weights are P(topic | word), and an anchor word, which
    belongs to one topic alone, is a pure sample. The words × words matrix is never formed: the
    profiles come as coordinates on its leading axes, in the chi-squared metric.

    Parameters
    ----------
    counts : sparse matrix or array of shape (documents, words)
        How often each word occurs in each document.
    rank : int
        The number of coordinates. k topics need k − 1.
    min_documents : int
        Only words in this many documents count as company. All words get a profile.

    Returns
    -------
    profiles : array of shape (words, rank)
        The whole collection's profile is at the origin, and so is a word with no company.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    counts = sparse.csr_array(counts, dtype=float)
    if not (np.isfinite(counts.data) & (counts.data >= 0)).all():
        raise ValueError("counts must be finite and non-negative")
    spread = np.bincount(counts.indices[counts.data > 0], minlength=counts.shape[1])
    common = np.flatnonzero(spread >= min_documents)
    if not 0 < rank < len(common) - 1:
        raise ValueError(
            f"rank must be at least 1, and 2 less than the {len(common)} words that occur in "
            f"{min_documents} documents or more; it is {rank}"
        )
    # A document's pairs of different words share about as many votes as it has words.
    company = counts[:, common]
    squares = company.power(2)
    pairs = company.sum(axis=1) ** 2 - squares.sum(axis=1)
    votes = np.where(pairs > 1e-9 * squares.sum(axis=1), pairs, np.inf) ** -0.5
    own = squares.T @ votes

    def together(vectors: np.ndarray) -> np.ndarray:
        """The whole vocabulary's co-occurrence with the common words, times some vectors."""
        product = counts.T @ (votes[:, None] * (company @ vectors))
        product[common] -= own[:, None] * vectors
        return product

    masses = together(np.ones((len(common), 1)))[:, 0]
    known = masses > 1e-12 * masses.max()
    if not known.any():
        raise ValueError("No document holds two different words that are common enough")
    shares, transposed = masses[common] / masses[common].sum(), company.T
    scale = np.divide(1, np.sqrt(abs(masses[common])), out=0 * shares, where=known[common])

    def centred(vector: np.ndarray) -> np.ndarray:
        x = scale * vector.ravel()
        x -= shares @ x
        return scale * (transposed @ (votes * (company @ x)) - own * x)

    operator = LinearOperator((len(common),) * 2, centred, dtype=float)
    start = np.random.default_rng(0).standard_normal(len(common))
    axes = eigsh(operator, rank, which="LA", v0=start, tol=_TOLERANCE)[1][:, ::-1]
    sums = together(scale[:, None] * axes * np.sqrt(masses[common].sum()))
    return np.divide(sums, masses[:, None], out=np.zeros_like(sums), where=known[:, None])


def local_covariances(signals: Any, length: int) -> np.ndarray:
    """The covariance of the channels in each stretch of a recording, flattened and at unit trace.

    For uncorrelated sources with steering vectors a, each row is a mixture of the matrices a aᵀ,
    and a stretch in which one source sounds alone is a pure sample. Stretches overlap by half.
    Those under 1% of the mean power are left out, because they hold only the channels' noise.

    Parameters
    ----------
    signals : array of shape (times, channels)
    length : int
        The times in a stretch. For speech, some 60 ms.

    Returns
    -------
    covariances : array of shape (stretches, channels²)
    """
    signals = np.asarray(signals, float)
    if signals.ndim != 2 or not 2 <= length <= len(signals):
        raise ValueError(
            f"signals must have a row for each time, and length must be from 2 to the number of "
            f"rows; they are {signals.shape} and {length}"
        )
    stretches = sliding_window_view(signals - signals.mean(axis=0), length, axis=0)[:: length // 2]
    covariances = stretches @ stretches.transpose(0, 2, 1)
    powers = np.trace(covariances, axis1=1, axis2=2)
    if not 0 < powers.mean() < np.inf:
        raise ValueError("signals must be finite, and not constant")
    loud = powers > _QUIET * powers.mean()
    return covariances[loud].reshape(loud.sum(), -1) / powers[loud, None]


def steering_vectors(covariances: Any) -> np.ndarray:
    """The unit vector a for which a aᵀ is nearest to each row of `local_covariances`.

    Parameters
    ----------
    covariances : array of shape (k, channels²)
        Such as an estimator's ``components_``.

    Returns
    -------
    mixing : array of shape (k, channels)
        With the largest entry of each row positive. The signals are ``sources @ mixing``.
    """
    covariances = np.asarray(covariances, float)
    channels = math.isqrt(covariances.shape[-1])
    if covariances.ndim != 2 or channels**2 != covariances.shape[1]:
        raise ValueError(f"Rows of shape {covariances.shape} are not flattened square matrices")
    return signed(np.linalg.eigh(covariances.reshape(-1, channels, channels))[1][..., -1])
