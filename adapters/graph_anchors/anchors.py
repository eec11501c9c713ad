"""Where the source's classes lie in the target: the votes that they cast, and the rows that they claim most surely."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from osda.core.arrays import Array, class_means, unit

from .graph import TINY, cosine_distances, quantile

_ANCHOR_PERCENT, _MOVES = 15, 3


def class_sums(y: Array, weights: Array) -> sparse.csr_array:
    """The matrix that adds up each class's rows, with these weights."""
    starts = np.append(0, np.cumsum(np.bincount(y)))
    order = np.argsort(y, kind="stable")
    return sparse.csr_array((weights[order].astype(np.float32), order, starts), shape=(len(starts) - 1, len(y)))


def ballots(distances: Array, widths: Array) -> Array:
    """In place: each source row's weights on the target's rows, which are 1 on its nearest."""
    distances -= distances.min(axis=1, keepdims=True)
    distances *= -1 / widths
    np.exp(np.maximum(distances, -30, out=distances), out=distances)
    return distances


def votes(weights: Array, y: Array, scale: Array | None = None) -> Array:
    """Shape (n_target, K), from each source row's one vote. A row of a balanced, closed target gets 1 from its class.

    ``scale`` makes some target rows more attractive than others.
    """
    scale, counts = np.ones(weights.shape[1], np.float32) if scale is None else scale, np.bincount(y)
    received: Array = class_sums(y, len(scale) / len(counts) / counts[y] / (weights @ scale)) @ weights
    return np.ascontiguousarray((received * scale).T)


def transported(weights: Array, y: Array) -> Array:
    """``votes`` under unbalanced optimal transport: a target row that is full passes votes on to others."""
    mass, scale = (weights.shape[1] / (y.max() + 1) / np.bincount(y)[y]).astype(np.float32), np.ones_like(weights[0])
    for _ in range(5):
        scale = ((mass / (weights @ scale)) @ weights + TINY) ** -0.6
    return votes(weights, y, scale)


def rank_in_class(values: Array, codes: Array) -> Array:
    """0 for the least value of each class, 1 for the next, and so on."""
    order = np.lexsort((values, codes))
    ranks = np.empty(len(order), dtype=int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    return ranks


@dataclass(frozen=True)
class Anchors:
    """Each class's anchors are the target rows nearest to it. They set the scale for all the others.

    Attributes
    ----------
    centres : ndarray of shape (K, n_dims)
        The mean of each class's anchors, or its source mean if it has none.
    distances : ndarray of shape (n_target, K)
        To the point halfway between a class's source mean and its centre.
    near, far
        The usual distance of an anchor to its own class, and of a row to another class than its nearest.
    """

    centres: Array
    distances: Array
    near: Array
    far: Array

    @classmethod
    def find(cls, means: Array, target: Array, support: Array) -> "Anchors":
        """``support`` holds the classes' votes."""
        prototypes, n_classes, rows = means, len(means), np.arange(len(target))
        favour = np.sqrt(support / (support.max(axis=0) + TINY))
        for _ in range(_MOVES):
            distances = cosine_distances(target, prototypes)
            nearest = distances.argmin(axis=1)
            own = distances[rows, nearest]
            merit = own - 0.3 * quantile(own) * favour[rows, nearest]
            quotas = np.maximum(np.bincount(nearest) * _ANCHOR_PERCENT // 100, 1)
            chosen = np.flatnonzero(rank_in_class(merit, nearest) < quotas[nearest])
            centres = unit(class_means(target[chosen], nearest[chosen], n_classes))
            prototypes = unit(means + centres)
        is_found = np.bincount(nearest, minlength=n_classes) > 0
        near = quantile(class_means(own[chosen, None], nearest[chosen], n_classes)[is_found, 0])
        others = distances[:500][np.arange(n_classes) != nearest[:500, None]]
        far = quantile(others) if n_classes > 1 else np.ones((), np.float32)
        return cls(np.where(is_found[:, None], centres, means), distances, near, far)
