"""Σ tᵖ for p < 1, as a sequence of convex problems with Σ w t, w = p (t + δ)^(p − 1)."""

import numpy as np

DELTA = 0.01  # keeps the weight of a zero score finite, so that it can still come back
MAX_STEPS = 30


def costs(scores: np.ndarray, p: float) -> np.ndarray:
    """The weights w of the next convex problem: the slopes of Σ (t + δ)ᵖ at the last scores."""
    return p * (scores + DELTA) ** (p - 1)


def has_settled(used: np.ndarray, scores: np.ndarray, p: float) -> bool:
    """Whether the scores found with the weights ``used`` would change none of them by 1%."""
    return bool(np.abs(costs(scores, p) / used - 1).max() <= 0.01)
