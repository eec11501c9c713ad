"""All that the network reads about the target: features of each row with each of its likeliest classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array, class_means, unit

from .clusters import Dendrogram, centres_of
from .comparison import Comparison, crowding
from .graph import Graph, cosine_distances
from .sample import Sample
from .spaces import Spaces

CANDIDATES, DIMENSIONS = 3, 32
_LIMIT = 6


@dataclass(frozen=True)
class Evidence:
    """For n target rows and K source classes. A change to any feature needs newly trained weights.

    Attributes
    ----------
    features : ndarray of shape (n, CANDIDATES, n_features)
    candidates : ndarray of shape (n, CANDIDATES)
        Class codes, the likeliest first.
    clusters : ndarray of shape (n, 2)
        Each row's coarse and fine cluster.
    points, means : ndarray of shape (n, DIMENSIONS) and (K, DIMENSIONS)
        The smoothed rows and the source's class means, in a summary of all spaces.
    """

    features: Array
    candidates: Array
    clusters: Array
    points: Array
    means: Array

    @classmethod
    def of(cls, sample: Sample, spaces: Spaces, comparisons: list[Comparison]) -> "Evidence":
        graph = Graph.mean_of([each.graph for each in comparisons])
        vote = sum((each.vote for each in comparisons), np.zeros((), np.float32)) / len(comparisons)
        points, means = _summary(comparisons)
        n, n_classes = vote.shape
        candidates = np.argsort(-vote, axis=1, kind="stable")[:, np.arange(CANDIDATES) % n_classes]
        pairs = np.arange(n)[:, None], candidates
        dendrogram = Dendrogram(points, 3 * n_classes + 10)
        clusters = [dendrogram.cut(min(count, n // 4)) for count in (n_classes + 3, 3 * n_classes + 10)]

        columns: list[Array | float] = []
        for each in comparisons:
            columns += [values[pairs] for values in each.by_pair()]
            columns += [values[candidates] for values in each.by_class()]
            columns += [np.reshape(values, (-1, 1)) for values in each.by_row()]
            columns.append(2 * np.sum(np.sqrt(each.vote * vote)) / n)  # how far the other spaces bear this one out
        for shares in (sample.class_shares, np.full(n_classes, 1 / n_classes)):
            columns.append(crowding(cosine_distances(points, means) * (1.1 - vote), shares)[pairs])
        columns += [2 * vote[pairs], 2 * graph.spread(vote, 10)[pairs], np.arange(CANDIDATES) >= n_classes]
        columns += [np.log(n_classes * part + 0.02)[candidates] for part in (vote.mean(axis=0), sample.class_shares)]
        columns += [*np.log([n / 300, n_classes / 5, spaces.views[0].shape[1] / 30, len(sample.y) / n_classes / 40])]
        for codes in clusters:
            columns += _by_cluster(codes, candidates, vote, graph, points, means)
        return cls(stacked(columns, n), candidates, np.column_stack(clusters), points, means)


def stacked(columns: list[Array | float], n_rows: int) -> Array:
    """Features of pairs, of rows and of the whole task, in one array of shape (n_rows, CANDIDATES, n_features)."""
    features = np.empty((len(columns), n_rows, CANDIDATES), np.float32)
    for feature, column in zip(features, columns, strict=True):
        feature[:] = column
    return np.ascontiguousarray(np.clip(features, -_LIMIT, _LIMIT, out=features).transpose(1, 2, 0))


def _summary(comparisons: list[Comparison]) -> tuple[Array, Array]:
    """The smoothed rows and the class means of all spaces side by side, on their leading axes."""
    points, means = (np.hstack([getattr(each, name) for each in comparisons]) for name in ("smoothed", "means"))
    some = np.concatenate([points[:200], means[:100]])
    squares, vectors = (part[..., : -DIMENSIONS - 1 : -1] for part in np.linalg.eigh(some @ some.T))
    axes = np.pad(some.T @ (vectors / np.sqrt(np.maximum(squares, 1e-4))), [(0, 0), (0, DIMENSIONS - len(squares))])
    return unit(points @ axes), unit(means @ axes)


def _by_cluster(
    codes: Array, candidates: Array, vote: Array, graph: Graph, points: Array, means: Array
) -> Iterator[Array]:
    """A cluster's vote, whether another is nearer to the class, its size, and how far it stands apart."""
    sizes, centres = np.bincount(codes), centres_of(points, codes)
    to_means, to_others = cosine_distances(centres, means), cosine_distances(centres, centres)
    np.fill_diagonal(to_others, 2)
    yield 2 * class_means(vote, codes, len(sizes))[codes[:, None], candidates]
    yield np.log(to_means / to_means.min(axis=0))[codes[:, None], candidates]
    edges = graph.step.tocoo()
    leaving = np.bincount(codes[edges.row], edges.data * (codes[edges.row] != codes[edges.col]), len(sizes)) / sizes
    for values in (sizes * len(means) / len(codes), leaving + 0.01, to_others.min(axis=1) + 0.01):
        yield np.log(values)[codes, None]
