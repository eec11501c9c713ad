"""The likely new classes: clusters of the unknown rows, and the names that the user gave to some of them."""

import numpy as np

from osda.core.arrays import Array, unit

from .clusters import Dendrogram, centres_of
from .graph import cosine_distances

_LEAST_SQUARED_DISTANCE = 0.6  # between the means of two groups as large as a class; small groups need more
_LEAST_ROWS, _MOST_GROUPS = 3, 250


def find_groups(points: Array, is_unknown: Array, class_size: float) -> Array:
    """Each row's group, were it unknown. The largest is 0."""
    points = unit(points - points.mean(axis=0))
    rows = points[is_unknown]
    if len(rows) < 2 * _LEAST_ROWS:
        return np.zeros(len(points), dtype=int)
    dendrogram = Dendrogram(rows, 3 * len(rows) / class_size)
    least_cost = _LEAST_SQUARED_DISTANCE * class_size * len(dendrogram.linked) / len(rows)
    n_splits = int(np.sum(dendrogram.tree[:, 2] ** 2 > least_cost))
    codes = dendrogram.cut(min(n_splits + 1, len(rows) // _LEAST_ROWS, _MOST_GROUPS))
    groups: Array = (points @ centres_of(rows, codes).T).argmax(axis=1)
    groups[is_unknown] = codes
    return largest_first(groups, is_unknown)


def largest_first(groups: Array, is_unknown: Array) -> Array:
    """The groups numbered again by their unknown rows. A row whose group has none goes to the largest."""
    sizes = np.bincount(groups[is_unknown], minlength=groups.max() + 1)
    numbers: Array = np.where(sizes > 0, np.argsort(np.argsort(-sizes, kind="stable")), 0)[groups]
    return numbers


def spread_names(points: Array, groups: Array, given: Array, n_old: int, n_classes: int) -> Array:
    """For each row, the given code of the nearest labelled row of its group that is of no source class, or -1.

    "Unknown" is also what someone writes who has no name yet, so it counts for less in a group with many named rows.
    """
    labelled = np.flatnonzero(given >= n_old)
    if not len(labelled):
        return np.full(len(given), -1)
    is_named = given[labelled] < n_classes
    n_named = np.bincount(groups[labelled], is_named)[groups[labelled]]
    distances = cosine_distances(points, points[labelled]) * np.where(is_named, 1, np.sqrt(np.maximum(n_named, 1)))
    distances[groups[:, None] != groups[labelled]] = np.inf
    names: Array = np.where(np.isfinite(distances.min(axis=1)), given[labelled][distances.argmin(axis=1)], -1)
    return np.where(given >= n_old, given, names)
