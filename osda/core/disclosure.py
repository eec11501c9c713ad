"""What keeps a summary of rows from giving one of them away. Whatever a model stores is shared by several rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.core.arrays import Array, dense
from osda.core.errors import warn
from osda.core.pca import principal_axes

# The mean of one row is that row, and a mean and a direction of spread give two away.
FEWEST_SHARING = 3
_NEARLY_EMPTY = 0.1
_PROBED_ROWS = 200
# Axes give a row away if they hold this much of its squared length, and it has this much say in where they lie.
_REBUILT, _LEVERAGE = 0.99, 0.55
# A say in an axis counts for little if all rows together have less than this of one row's squared length along it.
_RIDGE = 0.2


def row_keys(X: Any) -> pd.Index:
    """A number for each row of an array, a sparse matrix or a data frame, which only its copies share."""
    if isinstance(X, pd.DataFrame):
        keys = pd.util.hash_pandas_object(X.astype(dict.fromkeys(X.select_dtypes(object), str)), index=False)
    elif sparse.issparse(X):
        X = X.tocsr().sorted_indices()
        parts = (np.split(part, X.indptr[1:-1]) for part in (X.indices.astype(np.int64), X.data))
        keys = [hash(columns.tobytes() + values.tobytes()) for columns, values in zip(*parts, strict=True)]
    else:
        keys = [hash(row.tobytes()) for row in X]
    return pd.Index(keys)


def distinct_rows(X: Any) -> Array:
    """The position of each row's first copy."""
    return np.flatnonzero(~row_keys(X).duplicated())


def individuals(X: Any) -> Array:
    """The rows that count towards sharing a value. Copies count once, unless they are the rule, as among categories."""
    distinct = distinct_rows(X)
    return distinct if 2 * len(distinct) > X.shape[0] else np.arange(X.shape[0])


def has_small_class(X: Any, codes: Array) -> bool:
    """Whether some class has so few distinct rows that its mean gives them away."""
    classes = pd.Series(codes).groupby(codes).indices.values()
    return any(
        all(len(distinct_rows(X[some])) < FEWEST_SHARING for some in (members[:FEWEST_SHARING], members))
        for members in classes
    )


def without_lone_values(X: Array, codes: Array | None = None) -> Array:
    """``X`` without the values of nearly empty columns that a mean would give away. It is copied only if it has any.

    A column that too few rows fill is emptied. Where too few of one class do, they get the mean of other rows' values.
    """
    probed = X[:: len(X) // _PROBED_ROWS + 1]
    usual = np.partition(probed, len(probed) // 2, axis=0)[len(probed) // 2]
    suspects = np.flatnonzero(np.mean(probed != usual, axis=0) <= 3 * _NEARLY_EMPTY)
    if not len(suspects):
        return X
    counted = np.zeros(len(X), dtype=bool)
    counted[individuals(X)] = True
    codes = np.zeros(len(X), dtype=int) if codes is None else pd.factorize(codes)[0]
    hidden = X
    for column in suspects:
        filled = np.flatnonzero(X[:, column] != usual[column])
        if not 0 < counted[filled].sum() <= _NEARLY_EMPTY * counted.sum():
            continue
        is_lone = np.bincount(codes[filled], counted[filled])[codes[filled]] < FEWEST_SHARING
        if is_lone.any():
            hidden = X.copy() if hidden is X else hidden
            others = filled[counted[filled] & (~is_lone | is_lone.all())]
            value = X[others, column].mean() if len(others) >= FEWEST_SHARING else usual[column]
            hidden[filled[is_lone], column] = value
    if hidden is not X:
        warn_if_mostly_hidden(np.sum(hidden != usual), np.sum(usual != X))
    return hidden


def warn_if_mostly_hidden(n_kept: int, n_values: int) -> None:
    if 2 * n_kept < n_values:
        warn(
            f"{1 - n_kept / n_values:.0%} of the values are in columns that too few rows fill. They are left out, or "
            "the model would give those rows away. Add rows, or use a method that keeps source rows, such as osnn."
        )


def shared_axes(X: Any, most: int, rng: np.random.Generator, pooled: bool = False, **options: Any) -> Array:
    """``principal_axes``, but no more than half as many as there are rows, and none that rebuild the rows behind them.

    If the leading axes do, those rows are left out. Failing that, or if ``pooled``, the axes are those of sums of
    random groups of rows, which have the same covariance. Too few rows give a column of zeros.
    """
    rows = given = X
    X = X if len(distinct := distinct_rows(X)) == X.shape[0] else X[distinct]
    most, group = min(most, X.shape[0] // 2), FEWEST_SHARING if pooled else 1
    while X.shape[0] > max(group, FEWEST_SHARING):
        axes = principal_axes(rows if group == 1 else _pooled(X, group, rng), most, rng, **options)
        if not (exposed := _exposed(X, axes)).any():
            return axes
        if rows is given and group == 1 and exposed.mean() < 0.1:
            rows = X[np.flatnonzero(~exposed)]
        else:
            group *= FEWEST_SHARING
    return np.zeros((X.shape[1], 1), X.dtype)


def _pooled(X: Any, size: int, rng: np.random.Generator) -> Any:
    n_rows = X.shape[0]
    signs = rng.choice(np.array([-1, 1], X.dtype), n_rows)
    return sparse.csr_array((signs, (rng.permutation(n_rows) % (n_rows // size), np.arange(n_rows)))) @ X


def _exposed(X: Any, axes: Array) -> Array:
    """A mask of the rows that ``axes`` rebuild because they were fitted on them, and not as they would any row."""
    from sklearn.preprocessing import normalize

    if axes.shape[1] >= np.count_nonzero(abs(X).sum(axis=0)):
        return np.zeros(X.shape[0], dtype=bool)
    along = np.asarray(dense(normalize(X) @ axes), np.float64)
    leverage = np.sum(along @ np.linalg.inv(along.T @ along + _RIDGE * np.eye(axes.shape[1])) * along, axis=1)
    exposed: Array = (np.sum(along**2, axis=1) > _REBUILT) & (leverage > _LEVERAGE)
    return exposed
