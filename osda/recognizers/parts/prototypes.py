"""Summaries of a class: running means, medoids, and the Mahalanobis metric around them."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array, class_means, sample_rows, squared_lengths
from osda.core.errors import InputError
from osda.core.neighbours import squared_distances
from osda.core.special import softmax

_MOST_MEDOID_CANDIDATES = 2000
MOST_METRIC_FEATURES = 4096


@dataclass(frozen=True)
class RunningMeans:
    """The mean and the count of each class code so far."""

    means: Array
    counts: Array

    @classmethod
    def empty(cls, n_features: int) -> "RunningMeans":
        return cls(np.zeros((0, n_features)), np.zeros(0, dtype=np.int64))

    def add(self, X: Array, y: Array) -> "RunningMeans":
        """These means with more rows counted in, which may be of new classes."""
        n_classes = max(len(self.counts), int(y.max()) + 1)
        new = n_classes - len(self.counts)
        means, added = np.pad(self.means, ((0, new), (0, 0))), np.bincount(y, minlength=n_classes)
        counts = np.pad(self.counts, (0, new)) + added
        share = added / np.maximum(counts, 1)
        return RunningMeans(means + share[:, None] * (class_means(X, y, n_classes) - means), counts)


def metric_gradient(W: Array, X: Array, y: Array, means: Array) -> Array:
    """The gradient in ``W`` of the summed cross-entropy of ``softmax(-|(x - mean) @ W|^2 / 2)``.

    A row's own square is the same for every class and cancels, so ``W`` meets only as many rows as there are classes.
    """
    mapped = means @ W
    errors = softmax(X @ (mapped @ W.T).T - squared_lengths(mapped) / 2, axis=1)
    errors[np.arange(len(y)), y] -= 1
    pulls = errors.T @ X
    beyond = pulls - errors.sum(axis=0)[:, None] * means
    gradient: Array = np.vstack([beyond, means]).T @ np.vstack([mapped, pulls @ W])
    return gradient


def metric_step(W: Array, X: Array, y: Array, means: Array, rate: float) -> Array:
    """``W`` after a step down that gradient. No step is longer than 1, or an outlier could throw it off for good."""
    step = metric_gradient(W, X, y, means)
    step *= -min(rate, 1 / max(float(np.linalg.norm(step)), 1e-12))
    step += W
    return step


def identity_metric(n_features: int) -> Array:
    """Where the learning of a metric starts."""
    if n_features > MOST_METRIC_FEATURES:
        raise InputError(
            f"A learned metric takes at most {MOST_METRIC_FEATURES:,} features, and got {n_features:,}. Reduce them, "
            "or use nno without one."
        )
    return np.eye(n_features)


def k_medoids(X: Array, k: int, rng: np.random.Generator) -> Array:
    """The indices of at most ``k`` rows with a low total Euclidean distance from each row to its nearest.

    Partitioning around medoids: add the best row k times, then swap while that helps. Many rows are sampled first.
    """
    rows = sample_rows(len(X), _MOST_MEDOID_CANDIDATES, rng)
    distances = np.sqrt(squared_distances(X[rows], X[rows]))

    def costs_beside(others: list[int]) -> Array:
        costs: Array = np.minimum(distances, distances[others].min(axis=0, initial=np.inf)).sum(axis=1)
        costs[others] = np.inf
        return costs

    medoids: list[int] = []
    for _ in range(min(k, len(rows))):
        medoids.append(int(costs_beside(medoids).argmin()))
    settled = 0
    while settled < len(medoids):
        oldest = medoids.pop(0)
        costs = costs_beside(medoids)
        better = costs.min() < costs[oldest] * (1 - 1e-6)
        medoids.append(int(costs.argmin()) if better else oldest)
        settled = 1 if better else settled + 1
    found: Array = rows[np.sort(medoids)]
    return found


def check_whitened_width(width: int, other_mend: str) -> None:
    if width > MOST_METRIC_FEATURES:
        raise InputError(
            f"The Mahalanobis distance takes at most {MOST_METRIC_FEATURES:,} features, and got {width:,}. Reduce "
            f"them, or {other_mend}."
        )


def whitening(residuals: Array, shrinkage: float = 0.1) -> Array:
    """The map ``W`` for which ``|(x - centre) @ W|`` is the Mahalanobis distance, given rows less their centres.

    The covariance is drawn by ``shrinkage`` towards a sphere of the same mean variance.
    """
    covariance = (residuals.T @ residuals).astype(np.float64) / len(residuals)
    variances, axes = np.linalg.eigh(covariance)
    shrunk = (1 - shrinkage) * variances + shrinkage * (variances.mean() or 1.0)
    mapping: Array = axes / np.sqrt(np.maximum(shrunk, 1e-12 * shrunk.max(initial=1e-12)))
    return mapping
