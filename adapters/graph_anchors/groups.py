"""Clusters of unit rows: the likely new classes."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from osda.arrays import Array, class_means, unit

_LINKED_ROWS, _LINKED_ROWS_PER_GROUP = 500, 12
_MOST_GROUPS = 200


def cluster(rows: Array, typical_size: float) -> Array:
    """Codes from 0, for groups of about this size. Rows come in random order, so the first ones are a fair sample."""
    n_groups = int(min(len(rows) / typical_size, len(rows) // 3, _MOST_GROUPS))
    if n_groups < 2:
        return np.zeros(len(rows), dtype=int)
    linked = rows[: max(_LINKED_ROWS, _LINKED_ROWS_PER_GROUP * n_groups)]
    codes = fcluster(linkage(linked, "ward"), n_groups, "maxclust") - 1
    codes = (rows @ unit(class_means(linked, codes, codes.max() + 1)).T).argmax(axis=1)
    return np.unique(settle(rows, codes), return_inverse=True)[1]


def settle(rows: Array, codes: Array, steps: int = 5) -> Array:
    """Spherical k-means from these codes. A code may end with no rows."""
    for _ in range(steps):
        codes = (rows @ unit(class_means(rows, codes, codes.max() + 1)).T).argmax(axis=1)
    return codes
