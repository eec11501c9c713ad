"""The target against the source in one space, as ratios that have no units and so mean the same on any data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax

from osda.core.arrays import Array, class_means, unit

from .anchors import Anchors, ballots, class_sums, transported, votes
from .graph import TINY, Graph, cosine_distances, quantile
from .sample import Sample
from .spaces import on_sphere

_PROBES, _PROBES_PER_CLASS, _MOST_PROBES = 300, 12, 1000


@dataclass(frozen=True)
class SourceScale:
    """How far the source's rows lie from their own class and from others, measured on its first rows, the probes.

    Attributes
    ----------
    spacing
        The usual distance to the nearest other row.
    to_rows, to_mean : ndarray of shape (K,)
        The usual distance of a class's row to that class's other rows, and to their mean.
    scatter
        The deviation of the log of the first.
    intruder : ndarray of shape (K,)
        How near the rows of other classes come to each class: what a new class may look like.
    separation, accuracy
        The usual distance to the nearest other class over that to the own, and how often the own is the nearest.
    """

    spacing: Array
    to_rows: Array
    to_mean: Array
    scatter: float
    intruder: Array
    separation: float
    accuracy: float

    @classmethod
    def of(cls, to_probes: Array, to_own_mean: Array, y: Array) -> "SourceScale":
        """It overwrites ``to_probes``."""
        own = np.arange(to_probes.shape[1]), y[: to_probes.shape[1]]
        np.fill_diagonal(to_probes, 2)
        spacing = quantile(to_probes.min(axis=0)) + 1e-5
        to_classes = _to_nearest_rows(to_probes, y, spacing)
        accuracy = float(np.mean(to_classes.argmin(axis=1) == own[1]))
        to_rows, scatter = _usual_by_class(to_classes[own], y)
        to_classes[own] = 2
        intruder = quantile(to_classes, 0.5 / max(to_classes.shape[1], 2))
        separation = float(quantile(to_classes.min(axis=1)) / quantile(to_rows))
        return cls(spacing, to_rows, _usual_by_class(to_own_mean, y)[0], scatter, intruder, separation, accuracy)


class Comparison:
    """Source and target in one space.

    Attributes
    ----------
    smoothed
        The target's rows, each drawn towards the middle of its cluster.
    to_rows : ndarray of shape (n_target, K)
        The distance to each class's nearest rows.
    vote : ndarray of shape (n_target, K)
        This space's first guess at each row's class.
    """

    def __init__(self, rows: Array, sample: Sample, n_neighbors: int) -> None:
        self.y, self.shares = sample.y, sample.class_shares
        y, n_classes = sample.y, sample.n_classes
        points, lengths = on_sphere(rows)
        self.source, self.target = np.split(points, [len(y)])
        self.length = np.log(lengths[len(y) :] / quantile(lengths[: len(y)]))
        self.graph = Graph.of(self.target, n_classes, n_neighbors)
        self.smoothed = unit(self.graph.spread(self.target, 6))
        self.means = unit(class_means(self.source, y, n_classes))
        self.probes = self.source[: np.clip(_PROBES_PER_CLASS * n_classes, _PROBES, _MOST_PROBES)]
        to_own_mean = np.maximum(1 - np.einsum("ij,ij->i", self.source, self.means[y]), TINY)
        self.scale = SourceScale.of(cosine_distances(self.source, self.probes), to_own_mean, y)
        self.to_rows = _to_nearest_rows(cosine_distances(self.source, self.target), y, self.scale.spacing)

        to_smoothed = cosine_distances(self.source, self.smoothed)
        self.support = self.graph.spread(votes(ballots(to_smoothed, 0.06 * to_smoothed[:300].mean()), y), 3)
        self.anchors = Anchors.find(self.means, self.smoothed, self.support)
        margin, closeness = _margin(self.to_rows), self.anchors.distances / (-0.1 * self.anchors.far)
        guesses = softmax(4 * self.graph.spread(margin, 3), 1), softmax(6 * margin, 1), softmax(closeness, 1)
        self.vote = (sum(guesses) + _balanced(closeness, 1)) / 4

    def by_pair(self) -> Iterator[Array]:
        """Evidence of shape (n_target, K), one kind at a time to bound memory."""
        spread, scale, anchors, n_classes = self.graph.spread, self.scale, self.anchors, len(self.means)
        to_mean = cosine_distances(self.target, self.means)

        # Distances, against the source's own.
        ratio = np.log(self.to_rows / scale.to_rows)
        yield from (ratio, spread(ratio, 8), np.arcsinh(ratio / (scale.scatter + 0.1)))
        yield from (np.log(to_mean / scale.to_mean), np.log(self.to_rows / scale.intruder))
        yield np.log(cosine_distances(self.target, anchors.centres) / scale.to_mean)

        # Against the other classes.
        margin = _margin(self.to_rows)
        yield from (margin, spread(margin, 8), _margin(to_mean), _margin(anchors.distances + 0.05 * anchors.far))
        yield from self._regressions()
        yield 3 * _profile_mismatch(self.smoothed @ anchors.centres.T, self.means @ self.means.T) / anchors.far

        # Against the target rows that fit the class best, which a shift moves too.
        yield anchors.distances / anchors.far
        yield (anchors.far - anchors.distances) / (abs(anchors.far - anchors.near) + 0.02 * anchors.far)
        yield np.log(self.to_rows / quantile(self.to_rows, 0.2 / n_classes))
        yield spread(np.log(to_mean / quantile(to_mean, 0.2 / n_classes)), 4)

        # Where the source lands. A new class is a region that no source row picks.
        wide = spread(self.support, 24)
        yield from (np.log(self.support + 0.02), np.log(wide + 0.02), np.sqrt(wide / (wide.max(axis=0) + 1e-12)))
        distances = cosine_distances(self.source, self.target)
        gaps = distances.min(axis=1, keepdims=True)
        weights = ballots(distances, 0.2 * (gaps + quantile(gaps)))
        yield np.log(spread(votes(weights, self.y), 1) + 0.02)
        yield np.log(spread(transported(weights, self.y), 4) + 0.02)

        # Whether better rows already fill the class.
        yield _balanced(anchors.distances / (-0.1 * anchors.far), self.shares)
        yield crowding(anchors.distances * to_mean, self.shares)

    def by_class(self) -> list[Array]:
        """Evidence of shape (K,) that a class is missing from the target."""
        to_mean = cosine_distances(self.target, self.means)
        drift = np.maximum(1 - np.einsum("ij,ij->i", self.anchors.centres, self.means), 0) / self.anchors.far
        return [np.log(to_mean.min(axis=0) / quantile(to_mean.min(axis=1), 0.1)), np.log(drift + 0.01)]

    def by_row(self) -> list[Array | float]:
        """Evidence of shape (n_target,), and figures of the whole task."""
        graph, scale = self.graph, self.scale
        gap, spacing = np.log(self.to_rows.min(axis=1) / graph.spacing), quantile(graph.spacing)
        rows = [gap, graph.spread(gap, 8), self.length, np.log(graph.spacing / spacing), 2 * graph.mutuality]
        return [*rows, 2 * scale.accuracy, np.log(spacing / scale.spacing), np.log(scale.separation)]

    def _regressions(self) -> Iterator[Array]:
        """Ridge regression on the class indicators, linear and with a Gaussian kernel at the probes."""
        yield _class_regression(self.source, self.target, self.y, 0.3)
        source, target = cosine_distances(self.source, self.probes), cosine_distances(self.target, self.probes)
        width = 0.4 * source.mean() + quantile(target.min(axis=1))
        yield _class_regression(np.exp(source / -width), np.exp(target / -width), self.y, 0.03)


def crowding(distances: Array, shares: Array) -> Array:
    """The log of a row's place in each class's queue, over the number of rows that the class's share would give it."""
    ranks = np.empty(distances.T.shape, np.float32)
    np.put_along_axis(ranks, distances.T.argsort(axis=1), np.arange(len(distances)) + 0.5, axis=1)
    places: Array = np.log(ranks.T / (len(distances) * shares).astype(np.float32) + 0.1)
    return places


def _to_nearest_rows(distances: Array, y: Array, spacing: Array) -> Array:
    """From shape (n_source, n) to (n, K): a smooth minimum over each class's rows. It overwrites ``distances``."""
    distances += 0.02 * spacing
    closeness = np.divide(spacing, distances, out=distances)
    for _ in range(3):
        np.square(np.maximum(closeness, 1e-18, out=closeness), out=closeness)
    nearest: Array = spacing * np.ascontiguousarray((class_sums(y, np.ones(len(y))) @ closeness).T) ** -0.125
    return nearest


def _usual_by_class(distances: Array, y: Array) -> tuple[Array, float]:
    """Each class's geometric mean, drawn towards the median of all, and the deviation of the logs.

    ``distances`` are for the first rows. A class of one row says nothing of itself.
    """
    counts, logs = np.bincount(y), np.log(distances)
    is_valid = counts[y[: len(logs)]] > 1
    if is_valid.sum() < 3:
        return np.full(len(counts), 0.1, np.float32), 1.0
    logs, codes = logs[is_valid], y[: len(logs)][is_valid]
    middle = quantile(logs)
    offsets = np.clip(logs - middle, -3, 3)
    means = np.bincount(codes, offsets, len(counts)) / (np.bincount(codes, minlength=len(counts)) + 3)
    return np.exp(middle + 0.7 * means).astype(np.float32), float(offsets.std())


def _margin(distances: Array) -> Array:
    """The log of the distance to the nearest other class, over the distance to this one."""
    if distances.shape[1] == 1:
        return np.zeros_like(distances)
    first, second = np.partition(distances, 1, axis=1)[:, :2].T[:, :, None]
    margins: Array = np.log(np.where(distances == first, second, first) / distances)
    return margins


def _balanced(logits: Array, shares: Array | float) -> Array:
    """Class probabilities, scaled by Sinkhorn's iteration until the classes have these shares of the rows."""
    kernel, row_scale = softmax(logits, axis=1) + 1e-12, np.ones(len(logits), np.float32)
    for _ in range(8):
        class_scale = (shares / (row_scale @ kernel)).astype(np.float32)
        class_scale = np.maximum(class_scale / class_scale.max(), 1e-15)
        row_scale = 1 / (kernel @ class_scale)
    plan: Array = kernel * class_scale * row_scale[:, None]
    return plan


def _profile_mismatch(to_centres: Array, between_means: Array) -> Array:
    """How unlike a row's cosines to the other classes' anchors are to a class's cosines to those in the source."""
    squares = np.sum(to_centres**2, axis=1)[:, None] - 2 * to_centres @ between_means + np.sum(between_means**2, axis=1)
    mismatch: Array = np.sqrt(np.maximum(squares - (to_centres - 1) ** 2, 0) / max(len(between_means) - 1, 1))
    return mismatch


def _class_regression(source: Array, target: Array, y: Array, ridge: float) -> Array:
    """The target's fitted class indicators, where a usual source row of the class has 2."""
    means = class_means(source, y, y.max() + 1)
    n_classes, middle = len(means), means.mean(axis=0)
    means -= middle
    balanced = (source - middle) * np.bincount(y).astype(np.float32)[y, None] ** -0.5
    scatter = (balanced.T @ balanced).astype(float)
    scatter += ridge * (np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    weights = solve(scatter, means.T, assume_a="pos", check_finite=False).astype(np.float32)
    usual = np.maximum(np.einsum("ij,ji->i", means, weights) + 1 / n_classes, 0.02)
    fitted: Array = 2 * ((target - middle) @ weights + 1 / n_classes) / usual
    return fitted
