"""Arrays, data frames, sparse matrices and tensors, as checked dense rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from osda.core.arrays import Array, dense
from osda.core.disclosure import FEWEST_SHARING, individuals, shared_axes, warn_if_mostly_hidden
from osda.core.errors import InputError, listing
from osda.core.pca import principal_axes

MOST_SPARSE_COLUMNS = 2048
REDUCED_COLUMNS = 256
_MOST_USED_COLUMNS, _MOST_EXPORTED_CELLS = 100_000, 250_000_000


@dataclass(frozen=True)
class FeatureSpace:
    """The columns that a method was fitted on.

    Attributes
    ----------
    names
        Set when the source was a data frame with named columns. Later frames are matched by name.
    reduction : ndarray of shape (n_used, n_components), optional
        Set for wide sparse input, which is projected on its leading singular vectors and never made dense.
    used
        The columns that ``reduction`` reads, in order: those that most rows fill. ``None`` stands for all.
    """

    n_columns: int
    names: list[str] | None
    reduction: Array | None = None
    used: Array | None = None

    @classmethod
    def of(cls, X: Any, X_target: Any, rng: np.random.Generator, private: bool = True) -> "FeatureSpace":
        """A ``private`` space gives away none of the rows."""
        named = isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)
        rows = _checked(X, "X")
        space = cls(rows.shape[1], list(X.columns) if named else None)
        if not sparse.issparse(rows) or rows.shape[1] <= MOST_SPARSE_COLUMNS:
            return space
        if X_target is not None:
            rows = sparse.vstack([rows, sparse.csr_array(space.check(X_target, "X_target"))], format="csr")
        rows = sparse.csr_array(rows)[individuals(rows)]
        columns, counts = np.unique(rows.indices[rows.data != 0], return_counts=True)
        shared = counts >= (FEWEST_SHARING if private else 1)
        warn_if_mostly_hidden(counts[shared].sum(), counts.sum())
        used = np.sort(columns[np.argsort(-counts, kind="stable")[: min(shared.sum(), _MOST_USED_COLUMNS)]])
        if len(used) <= REDUCED_COLUMNS:
            return cls(space.n_columns, space.names, np.eye(len(used), max(len(used), 1), dtype=rows.dtype), used)
        from sklearn.preprocessing import normalize

        # At its own length, the longest row would be an axis by itself.
        rows, find_axes = normalize(_columns(rows, used)), shared_axes if private else principal_axes
        return cls(space.n_columns, space.names, find_axes(rows, REDUCED_COLUMNS, rng, iterations=4, floor=0), used)

    @property
    def projection(self) -> Array | None:
        """``reduction`` with a row for every column, for exports."""
        if self.reduction is None or self.used is None:
            return self.reduction
        if self.n_columns > (most := _MOST_EXPORTED_CELLS // self.reduction.shape[1]):
            raise InputError(
                f"An export takes dense rows, of at most {most:,} features for this model, which has "
                f"{self.n_columns:,}. Hash them into fewer columns and fit again, or use osda predict."
            )
        projection = np.zeros((self.n_columns, self.reduction.shape[1]), self.reduction.dtype)
        projection[self.used] = self.reduction
        return projection

    def check(self, X: Any, name: str = "X") -> Any:
        """``X`` as a float matrix with the fitted columns, still sparse if it was."""
        if self.names is not None and isinstance(X, pd.DataFrame):
            if absent := [column for column in self.names if column not in X.columns]:
                raise InputError(f"{name} lacks the source's columns {listing(absent)}.")
            X = X[self.names]
        rows = _checked(X, name)
        if rows.shape[1] != self.n_columns:
            raise InputError(
                f"{name} has {rows.shape[1]} features, but osda is expecting {self.n_columns} features as input, "
                "as in the source."
            )
        return rows

    def dense(self, rows: Any) -> Array:
        """Checked rows as a method sees them."""
        if self.reduction is not None:
            rows = (rows if self.used is None else _columns(rows, self.used)) @ self.reduction
        return np.asarray(dense(rows))


def _columns(rows: Any, columns: Array) -> Any:
    """``rows[:, columns]`` for sorted ``columns``. SciPy's own takes memory for every column, filled or not."""
    if not sparse.issparse(rows):
        return rows[:, columns]
    cells = rows.tocoo()
    places = np.searchsorted(columns, cells.col)
    kept = np.append(columns, -1)[places] == cells.col
    return sparse.csr_array((cells.data[kept], (cells.row[kept], places[kept])), (rows.shape[0], len(columns)))


def _checked(X: Any, name: str) -> Any:
    if hasattr(X, "detach"):
        X = X.detach().cpu().float().numpy()
    if len(getattr(X, "shape", ())) > 2:  # small images: every pixel is a feature
        X = X.reshape(len(X), -1)
    if isinstance(X, np.ndarray) and X.dtype.kind in "fiub" and X.dtype.itemsize <= 2:
        X = X.astype(np.float32)  # exact, in half the memory of float64
    try:
        return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name=name)
    except ValueError as error:
        raise InputError(str(error)) from error
