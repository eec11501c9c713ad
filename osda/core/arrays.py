"""Array types and the small row operations that many methods share."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]


def dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def squared_lengths(X: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", X, X)
    return squares


def unit(X: Array) -> Array:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(squared_lengths(X))[:, None]
    scaled: Array = X / np.where(lengths > 0, lengths, 1)
    return scaled


def standardised(X: Array) -> Array:
    """Each column at mean 0 and, unless it is constant, deviation 1."""
    deviations = X.std(axis=0)
    scaled: Array = (X - X.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    return scaled


def class_means(X: Array, y: Array, n_classes: int) -> Array:
    """The mean row of each class code, shape (n_classes, n_features); zeros for a class with no rows."""
    counts = np.bincount(y, minlength=n_classes)
    weights = (1 / counts[y]).astype(X.dtype)
    means: Array = sparse.csr_array((weights, (y, np.arange(len(y)))), shape=(n_classes, len(y))) @ X
    return means


def chunks(n_rows: int, size: int) -> Iterator[slice]:
    for start in range(0, n_rows, size):
        yield slice(start, min(start + size, n_rows))


def sample_rows(n_rows: int, most: int, rng: np.random.Generator) -> Array:
    """The indices of all rows, or of ``most`` random ones, in ascending order."""
    return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))


def take_rows(X: Any, rows: Array) -> Any:
    """By position, from an array, a data frame, a sparse matrix, a list or a lazy set of items."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else (X.tocsr() if sparse.issparse(X) else X)[rows]


def hold_out(y: Array, share: float, rng: np.random.Generator) -> Array:
    """A mask of about ``share`` of each class's rows. Every class keeps at least one row outside it."""
    held = np.zeros(len(y), dtype=bool)
    for code in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == code))
        held[rows[: min(int(np.ceil(share * len(rows))), len(rows) - 1)]] = True
    return held
