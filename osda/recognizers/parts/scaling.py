"""Rows brought to one size, so that a default radius, kernel or penalty suits any data."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from osda.arrays import Array, unit
from osda.linear import Standardiser
from osda.storage.state import stored

Scaling: TypeAlias = Literal["auto", "columns", "overall", "unit"]

# Narrow data is taken for a table of measurements, and wide data for pixels or an embedding in one unit.
_FEWEST_IN_ONE_UNIT = 64


@stored
@dataclass(frozen=True)
class RowScaler:
    """Takes the source to a mean squared length of 1.

    ``"columns"`` gives each column the same deviation, ``"overall"`` divides all by one number, and ``"unit"`` first
    takes each row to length 1. ``"auto"`` is ``"columns"`` for narrow data, or if one column has most of the variance.
    """

    standardiser: Standardiser
    unit_rows: bool

    @classmethod
    def fit(cls, X: Array, scaling: Scaling, centre: bool = True) -> "RowScaler":
        rows = unit(X) if scaling == "unit" else X
        columns, variances = Standardiser.fit(rows), rows.var(axis=0, dtype=np.float64)
        mixed_units = len(variances) < _FEWEST_IN_ONE_UNIT or variances.max() > variances.sum() / 2
        by_column = scaling == "columns" or (scaling == "auto" and mixed_units)
        deviation = columns.deviation if by_column else np.ones_like(variances)
        size = np.sqrt(np.sum(variances / deviation**2)) or 1.0
        return cls(Standardiser(columns.mean * centre, deviation * size), scaling == "unit")

    def __call__(self, X: Array) -> Array:
        return self.standardiser(unit(X) if self.unit_rows else X)
