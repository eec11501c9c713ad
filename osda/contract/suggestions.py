"""Which rows are most worth labelling: those that stand for the most doubt in rows around them."""

from typing import Any

import numpy as np

from osda.core.arrays import Array, sample_rows, take_rows, unit
from osda.core.neighbours import squared_distances
from osda.core.scaling import Scaler

_POOL, _POOL_PER_SUGGESTION, _MOST_POOL = 1500, 5, 10_000
_BASE_DOUBT, _WIDTH = 0.1, 0.5


def pool_of(X: Any, n: int) -> tuple[Array, Any]:
    """The numbers of the rows to choose ``n`` among, and those rows: all, or a random sample."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    rows = sample_rows(n_rows, min(max(_POOL, _POOL_PER_SUGGESTION * n), _MOST_POOL), np.random.default_rng(0))
    return rows, X if len(rows) == n_rows else take_rows(X, rows)


def comparable(X: Array) -> Array:
    """Rows whose distances no column's unit and no outlier dominates. Of long rows only the direction counts."""
    scaled = np.clip(Scaler.standard(X)(X), -4, 4).astype(np.float32)
    return unit(scaled) if X.shape[1] > 32 else scaled


def most_telling(points: Array, probabilities: Array, is_labelled: Array, n: int) -> Array:
    """Up to ``n`` unlabelled rows, the best first, by greedy facility location.

    A label settles a row's doubt as far as the two are near. Each choice settles the most doubt that is left.
    """
    nearness = squared_distances(*[points.astype(np.float32)] * 2)
    nearness /= _WIDTH * np.median(nearness[:200]) + 1e-12
    nearness = 1 / (1 + nearness) ** 2
    doubt = (1 - probabilities.max(axis=1) + _BASE_DOUBT).astype(np.float32)
    settled, is_open = nearness[is_labelled].max(axis=0, initial=0), ~is_labelled
    gains, chosen = np.maximum(nearness - settled, 0) @ doubt, []
    for _ in range(min(n, is_open.sum())):
        chosen.append(best := np.where(is_open, gains, -np.inf).argmax())
        is_open[best], reached = False, np.flatnonzero(nearness[best] > settled)
        before, after = settled[reached, None], nearness[best, reached, None]
        gains -= doubt[reached] @ (np.clip(nearness[reached], before, after) - before)
        settled[reached] = after[:, 0]
    return np.array(chosen, dtype=int)
