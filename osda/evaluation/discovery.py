"""How well a method's features keep the new classes apart, and the H3 score that counts it in."""

import statistics
from collections.abc import Iterable
from typing import Any

import numpy as np

from osda.core.arrays import Array, class_means, dense, unit
from osda.core.errors import InputError
from osda.core.labels import as_labels, is_missing, match
from osda.evaluation.metrics import evaluate

_RESTARTS, _MOST_ROUNDS = 5, 50


def h3_score(y_true: Any, y_pred: Any, known: Iterable[object], features: Any) -> float | None:
    """The harmonic mean of OS*, UNK and the NMI of the new classes (Chang et al., NeurIPS 2022), as a fraction.

    The NMI is that of the truly unknown rows' classes with their spherical k-means, which is told how many classes
    there are. The score is ``None`` unless the truth holds a known class and at least two new ones.

    Parameters
    ----------
    y_true, y_pred, known
        As for ``osda.evaluate``. ``y_true`` names each new class.
    features : array-like of shape (n, d)
    """
    from sklearn.metrics import normalized_mutual_info_score

    scores, truth = evaluate(y_true, y_pred, known), as_labels(y_true).ravel()
    points = np.asarray(dense(features), dtype=np.float32)
    if points.ndim != 2 or len(points) != len(truth) or not np.isfinite(points).all():
        raise InputError(f"features must hold a row of finite numbers for each of the {len(truth):,} items of y_true.")
    new = [name for name in scores.per_class_recall if name not in scores.known]
    if scores.os_star is None or scores.unk is None or len(new) < 2:
        return None
    rows = ~is_missing(truth) & ~is_missing(as_labels(y_pred).ravel()) & (match(truth, scores.known) < 0)
    nmi = normalized_mutual_info_score(match(truth[rows], new), spherical_kmeans(points[rows], len(new)))
    return float(statistics.harmonic_mean([scores.os_star, scores.unk, nmi]))


def spherical_kmeans(X: Array, n_clusters: int) -> Array:
    """Each row's cluster by direction, from the best of a few fixed starts."""
    from sklearn.cluster import kmeans_plusplus

    points = unit(X)
    starts = (kmeans_plusplus(points, n_clusters, random_state=seed)[0] for seed in range(_RESTARTS))
    return max((_settle(points, centres) for centres in starts), key=lambda found: found[1])[0]


def _settle(points: Array, centres: Array) -> tuple[Array, float]:
    """The clusters, and the rows' total cosine to their centres."""
    clusters = np.full(len(points), -1)
    for _ in range(_MOST_ROUNDS):
        cosines = points @ centres.T
        before, clusters = clusters, cosines.argmax(axis=1)
        if np.array_equal(before, clusters):
            break
        centres = unit(class_means(points, clusters, len(centres)))
    return clusters, float(cosines.max(axis=1).sum())
