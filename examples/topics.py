"""Topics by anchor words: a word that belongs to one topic alone is a pure sample.

    python examples/topics.py DATA_FOLDER [picture.png]

The folder holds text/20news_w100.mat (K. Lang, S. Roweis) and text/classic.mat (the SMART
collections); docs/applications.md says where they come from.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment

from hullfit import ArchetypalAnalysis, simplex_lstsq
from hullfit.geometry.features import word_profiles


def find_topics(counts, k):
    """Each topic's anchor word, and P(topic | word) with a row for each word."""
    profiles = word_profiles(counts, k - 1)
    # A rare word's profile is too noisy to anchor a topic.
    common = np.flatnonzero((counts > 0).sum(axis=0) >= counts.shape[0] / 100)
    # In so few dimensions the corners are plain, and a short search finds them.
    model = ArchetypalAnalysis(k, archetypoids=True, patience=2).fit(profiles[common])
    anchors = common[model.recipes_.argmax(axis=1)]
    return anchors, simplex_lstsq(profiles, profiles[anchors])


def cluster(counts, k):
    """Give each document its most likely topic, if a tenth of its words may come from any."""
    weights = find_topics(counts, k)[1]
    lifts = weights / (counts.sum(axis=0) @ weights / counts.sum())  # P(word | topic) / P(word)
    return (counts @ np.log(0.9 * lifts + 0.1)).argmax(axis=1)


def nmf_cluster(counts, k, **options):
    from sklearn.decomposition import NMF

    return NMF(k, random_state=0, **options).fit_transform(counts).argmax(axis=1)


def accuracy(clusters, classes):
    """The share of documents in the right class, under the best naming of the clusters."""
    table = sparse.coo_array((np.ones(len(classes)), (clusters, classes))).toarray()
    return table[linear_sum_assignment(-table)].sum() / len(classes)


def load_classic(folder):
    file = loadmat(Path(folder) / "text" / "classic.mat")
    return sparse.csr_array(file["X"]), file["classid"].ravel().astype(int)


def load_news(folder):
    file = loadmat(Path(folder) / "text" / "20news_w100.mat", simplify_cells=True)
    return sparse.csr_array(file["documents"].T, dtype=float), file["wordlist"]


def top_words(counts, words, k, top=10):
    """For each anchor word, its topic's most probable words, with P(word | topic)."""
    anchors, weights = find_topics(counts, k)
    topics = weights.T * counts.sum(axis=0)
    return {
        words[anchor]: {words[i]: topic[i] / topic.sum() for i in np.argsort(-topic)[:top]}
        for anchor, topic in zip(anchors, topics, strict=True)
    }


def draw(topics):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for i, words in enumerate(topics.values()):
        ax = figure.add_subplot(1, len(topics), i + 1)
        ax.barh(list(words), list(words.values()), color=f"C{i}")
        ax.set(title=f"Topic {i + 1}", xlabel="P(word | topic)")
        ax.invert_yaxis()
    return figure


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    topics = top_words(*load_news(sys.argv[1]), 4)
    for anchor, words in topics.items():
        print(f"{anchor}: {' '.join(words)}")
    counts, classes = load_classic(sys.argv[1])
    divergence = {"solver": "mu", "beta_loss": "kullback-leibler"}
    for name, clusters in (
        ("hullfit", cluster(counts, 4)),
        ("NMF", nmf_cluster(counts, 4)),
        ("NMF, Kullback-Leibler loss", nmf_cluster(counts, 4, **divergence)),
    ):
        print(f"Accuracy on classic, {name}: {accuracy(clusters, classes):.3f}")
    if sys.argv[2:]:
        draw(topics).savefig(sys.argv[2])
