"""Numeric columns made fit for any method: gaps filled, and mixed units brought to one scale."""

from dataclasses import dataclass

import numpy as np

from osda.arrays import Array
from osda.linear import Standardiser
from osda.storage.state import stored

_SAMPLE = 20_000
_MIXED_RATIO = 10


@stored
@dataclass(frozen=True)
class ColumnScaling:
    """Learned from the source alone, and unchanged by the unit of any column that it rescales.

    Attributes
    ----------
    fill
        Each column's median, which stands in for an empty cell.
    knee, standardiser
        Set for mixed units: a value becomes the z-score of ``arcsinh(value / knee)``, which tames long tails.
    """

    fill: Array
    knee: Array | None = None
    standardiser: Standardiser | None = None

    @classmethod
    def fit(cls, X: Array, rescale: bool = True) -> "ColumnScaling":
        sample = np.array(X[:: max(len(X) // _SAMPLE, 1)], dtype=float)
        gaps = ~np.isfinite(sample)
        sample[gaps] = np.nan
        sample[:, gaps.all(axis=0)] = 0
        fill = np.nanmedian(sample, axis=0) if gaps.any() else np.median(sample, axis=0)
        sample = np.where(gaps, fill, sample)
        size = _typical(sample)
        if not rescale or not (_is_mixed(size) or _is_mixed(_typical(sample - fill))):
            return cls(fill)
        # A constant column has no unit to learn, so it is silenced.
        knee = np.where(np.ptp(sample, axis=0) > 0, size, np.inf)
        return cls(fill, knee, Standardiser.fit(np.arcsinh(sample / knee)))

    def __call__(self, X: Array) -> Array:
        if (gaps := np.isnan(X)).any():
            X = np.where(gaps, self.fill.astype(X.dtype), X)
        return X if self.standardiser is None else self.standardiser(np.arcsinh(X / self.knee))


def _typical(X: Array) -> Array:
    """The mean size of each column's non-zero values, so that a rarely lit pixel is as large as any other."""
    sizes: Array = np.abs(X).sum(axis=0) / np.maximum(np.count_nonzero(X, axis=0), 1)
    return sizes


def _is_mixed(sizes: Array) -> bool:
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return False
    return bool(np.quantile(sizes, 0.98, method="higher") > _MIXED_RATIO * np.quantile(sizes, 0.25, method="lower"))
