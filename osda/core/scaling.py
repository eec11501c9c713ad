"""The one scaler of feature rows, and the rule that tells when columns have mixed units."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from osda.core.arrays import Array, class_means, unit
from osda.core.disclosure import FEWEST_SHARING, individuals, without_lone_values

Scaling: TypeAlias = Literal["auto", "columns", "overall", "unit"]
Rows = TypeVar("Rows")

# Fewer columns than this are measurements of different things, and not pixels, counts or an embedding.
FEWEST_WIDE_COLUMNS = 64
_MIXED_RATIO = 10
_MOST_INSPECTED_ROWS = 2000
_FEWEST_FOR_MEDIAN = 20
# The share of a column's variance that counts as lying within classes, even if it is constant in each.
_LEAST_WITHIN = 0.05


@dataclass(frozen=True, kw_only=True)
class Scaler:
    """Takes the steps whose attributes are set, in this order. The last two also take torch tensors.

    Attributes
    ----------
    fill
        Each column's value for an empty cell.
    knee
        A value becomes ``arcsinh(value / knee)``, which tames long tails.
    norm
        Each row is divided by this norm of it.
    mean, deviation
        Each column is standardised.
    components : ndarray of shape (n_columns, n_components)
        Rows are projected on these.
    """

    fill: Array | None = None
    knee: Array | None = None
    norm: Literal["l1", "l2"] | None = None
    mean: Array | None = None
    deviation: Array | None = None
    components: Array | None = None

    @classmethod
    def standard(cls, X: Array) -> "Scaler":
        """Takes each column to mean 0 and deviation 1. A constant column becomes 0."""
        return cls().standardising(X)

    @classmethod
    def of_gaps(cls, source: Array) -> "Scaler":
        """Fills each gap with its column's median.

        In a nearly empty column that would be one of a few rows' values. It gets their mean, or 0 if they are too few.
        """
        values = np.where(np.isfinite(source), source, np.nan).astype(float)
        if not np.isnan(values).any():
            return cls(fill=np.median(values, axis=0))
        distinct = values[individuals(values)]
        counts = np.isfinite(distinct).sum(axis=0)
        few = counts < min(_FEWEST_FOR_MEDIAN, len(distinct) / 2)
        means = np.nansum(distinct[:, few], axis=0) / np.maximum(counts[few], 1)
        values[:, few] = np.where(counts[few] < FEWEST_SHARING, 0, means)
        return cls(fill=np.nanmedian(values, axis=0))

    @classmethod
    def of_table(cls, source: Array, target: Array) -> "Scaler":
        """Fills gaps, and rescales mixed units in a way that no longer depends on them. Only then is ``knee`` set.

        The scale comes from both domains: on the source's alone, a column that barely varies there can swamp the rest.
        """
        filling = cls.of_gaps(source)
        rows = np.concatenate([without_lone_values(filling(source)), filling(target)])
        if not (has_mixed_units(rows) or has_mixed_units(rows - filling.fill)):
            return filling
        # A constant column has no unit to learn, so it is silenced.
        knee = np.where(np.ptp(rows, axis=0) > 0, _typical(rows) / 2, np.inf)
        return replace(filling, knee=knee).standardising(rows)

    @classmethod
    def unit_size(
        cls, X: Array, scaling: Scaling, centre: bool = True, in_one_unit: Scaling = "overall", y: Array | None = None
    ) -> "Scaler":
        """Takes ``X`` to a mean squared length of 1, so that a default radius, kernel or penalty suits any data.

        ``"columns"`` gives each column the same deviation, ``"overall"`` divides all by one number, and ``"unit"``
        first takes each row to length 1. ``"auto"`` is ``"columns"`` for few columns or mixed units, else
        ``in_one_unit``. Given class codes ``y``, it evens out the columns' deviations within classes: evening out the
        whole deviations shrinks the very columns that part the classes.
        """
        within_classes = scaling == "auto"
        if scaling == "auto":
            some = X[:: len(X) // _MOST_INSPECTED_ROWS + 1]
            is_table = X.shape[1] < FEWEST_WIDE_COLUMNS or has_mixed_units(some - np.median(some, axis=0))
            scaling = "columns" if is_table else in_one_unit
        rows = unit(X) if scaling == "unit" else X
        (mean, deviation), variances = _moments(rows), rows.var(axis=0, dtype=np.float64)
        deviation = deviation if scaling == "columns" else np.ones_like(variances)
        if within_classes and scaling == "columns" and y is not None:
            within = (X - class_means(X, y, y.max() + 1)[y]).var(axis=0, dtype=np.float64) / deviation**2
            deviation = deviation * np.sqrt(_LEAST_WITHIN + (1 - _LEAST_WITHIN) * within)
        size = np.sqrt(np.sum(variances / deviation**2)) or 1.0
        return cls(norm="l2" if scaling == "unit" else None, mean=mean * centre, deviation=deviation * size)

    def standardising(self, X: Array) -> "Scaler":
        """This scaler's steps, and then the standardisation of what they make of ``X``."""
        mean, deviation = _moments(self(X))
        return replace(self, mean=mean, deviation=deviation)

    def __call__(self, X: Rows) -> Rows:
        rows: Any = X
        is_tensor = hasattr(type(rows), "new_tensor")
        if self.fill is not None and (gaps := np.isnan(rows)).any():
            rows = np.where(gaps, self.fill.astype(rows.dtype), rows)
        if self.knee is not None:
            rows = np.arcsinh(rows / self.knee)
        if self.norm == "l2":
            rows = unit(rows)
        elif self.norm == "l1":
            sums = np.abs(rows).sum(axis=1, keepdims=True)
            rows = rows / np.where(sums > 0, sums, 1)
        if self.mean is not None and self.deviation is not None:
            like = rows.new_tensor if is_tensor else lambda values: values.astype(rows.dtype)
            rows = (rows - like(self.mean)) / like(self.deviation)
        if self.components is not None:
            rows = rows @ (rows.new_tensor(self.components) if is_tensor else self.components)
        scaled: Rows = rows
        return scaled


def has_mixed_units(X: Array) -> bool:
    """Whether the typical values of the largest columns are over ten times those of the lower quartile."""
    sizes = _typical(X)
    if not len(sizes := sizes[sizes > 0]):
        return False
    # The top 2% of the columns may be strays, unless one of them outweighs all others together.
    top = 1 if np.sum((sizes / sizes.max()) ** 2) < 2 else 0.98
    return bool(np.quantile(sizes, top, method="higher") > _MIXED_RATIO * np.quantile(sizes, 0.25, method="lower"))


def _moments(X: Array) -> tuple[Array, Array]:
    mean, deviation = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
    return mean, np.where(deviation > 1e-7 * np.abs(mean), deviation, 1.0)


def _typical(X: Array) -> Array:
    """The mean size of each column's non-zero values, so that a rarely lit pixel is as large as any other."""
    sizes: Array = np.abs(X).sum(axis=0) / np.maximum(np.count_nonzero(X, axis=0), 1)
    return sizes
