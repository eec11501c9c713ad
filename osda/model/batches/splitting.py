"""Cutting each class into small clusters, which together keep its shape better than one Gaussian does."""

import numpy as np
import pandas as pd

from osda.core.arrays import Array, standardised

FEWEST_ROWS = 5  # of a cluster, unless its whole class has fewer

_MOST_ROWS, _CELLS, _ITERATIONS = 12, 2**16, 6


def split_into_clusters(points: Array, kinds: Array) -> Array:
    """A cluster's code for each row. No cluster mixes ``kinds``. Wide rows get larger ones, to keep the file small."""
    scaled = standardised(points)
    most, codes = max(_MOST_ROWS, points.size // _CELLS), np.zeros(len(points), dtype=int)
    waiting, n_clusters = [np.asarray(rows) for rows in pd.Series(kinds).groupby(kinds).indices.values()], 0
    while waiting:
        members = waiting.pop()
        if len(members) > most:
            waiting += [members[part] for part in _two_parts(scaled[members])]
        else:
            codes[members], n_clusters = n_clusters, n_clusters + 1
    return codes


def _two_parts(rows: Array) -> list[Array]:
    """The cut across the first principal component that leaves the least variance."""
    rows = rows - rows.mean(axis=0)
    along = rows @ rows[0]
    for _ in range(_ITERATIONS):
        along = rows @ (rows.T @ (along / (np.linalg.norm(along) or 1)))
    order, sizes = np.argsort(along, kind="stable"), np.arange(FEWEST_ROWS, len(rows) - FEWEST_ROWS + 1)
    explained = np.cumsum(along[order], dtype=float)[sizes - 1] ** 2 / (sizes * sizes[::-1])
    return np.split(order, [sizes[explained.argmax()] if explained.any() else len(rows) // 2])
