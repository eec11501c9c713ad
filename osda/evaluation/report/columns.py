"""The columns of a target that is a table or a matrix, as cells to show and as measures that can tell a group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.core.arrays import Array, chunks, dense
from osda.data.dataset import Dataset
from osda.data.matrices import is_named
from osda.evaluation.report.markers import Measures
from osda.evaluation.report.subject import pick

MOST_SPARSE_COLUMNS = 30_000
_CELLS_AT_ONCE, _MOST_CATEGORIES, _USUAL_ROWS = 2**19, 30, 200


@dataclass(frozen=True)
class Table:
    """The columns at ``places`` of a data frame or a matrix. ``names`` has an entry for each of its columns.

    Counts of genes are measured as logarithms.
    """

    items: Any
    places: Array
    names: pd.Index
    has_counts: bool

    @classmethod
    def of(cls, data: Dataset, used: Any) -> "Table | None":
        """Only the ``used`` columns, if those are known: the rest may be private."""
        if data.kind == "images" or data.items.ndim != 2:
            return None
        names = data.items.columns if data.kind == "table" else data.columns
        by_name = used is not None and (data.kind == "table" or is_named(names))
        names = pd.RangeIndex(data.items.shape[1]) if names is None else pd.Index(names)
        places = np.flatnonzero(names.isin(used)) if by_name else np.arange(len(names))
        has_counts = data.expression is not None and data.expression.unit == "counts"
        return cls(data.items, places, names, has_counts) if len(places) else None

    def titles(self, columns: Any) -> list[str]:
        return [name if isinstance(name, str) else f"column {name}" for name in self.names[columns]]

    def cells(self, rows: Array, columns: list[int]) -> list[list[Any]]:
        """A line for each row, with ``None`` for a gap."""
        cells = self._frame(rows, columns).astype(object)
        lines: list[list[Any]] = cells.where(cells.notna(), None).to_numpy().tolist()
        return lines

    def usual(self, rows: Array, columns: list[int]) -> list[Any]:
        """Each column's median, or its commonest value. Nothing if there are no rows."""
        filled = (cells.dropna() for _, cells in self._frame(pick(rows, _USUAL_ROWS), columns).items())
        return [_usual(values) for values in filled] if len(rows) else []

    def measures(self, rows: Array) -> Iterator[Measures]:
        places, is_frame = self.places, isinstance(self.items, pd.DataFrame)
        sample = self.items.iloc[rows] if is_frame else self.items[rows]
        if sparse.issparse(sample):
            sample = sample.tocsc()
            filled = np.diff(sample.indptr)[places]
            places = np.sort(places[np.argsort(-filled, kind="stable")[: min(np.sum(filled > 0), MOST_SPARSE_COLUMNS)]])
        elif is_frame:
            is_number = np.array([dtype.kind in "fiu" for dtype in sample.dtypes])[places]
            yield from (self._categories(sample.iloc[:, place], place) for place in places[~is_number])
            places = places[is_number]
        for chunk in chunks(len(places), _CELLS_AT_ONCE // len(rows) + 1):
            some = places[chunk]
            values = sample.iloc[:, some].to_numpy(float, na_value=np.nan) if is_frame else dense(sample[:, some])
            values = np.log1p(np.maximum(values, 0), dtype=float) if self.has_counts else values.astype(float)
            yield Measures(values, np.array(self.titles(some), dtype=object), some, are_shares=False)

    def _categories(self, cells: pd.Series, place: int) -> Measures:
        codes, distinct = pd.factorize(cells.astype(str).where(cells.notna()))
        counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
        common = np.argsort(-counts, kind="stable")[: min(np.sum(counts > 1), _MOST_CATEGORIES)]
        names = np.array([f"{self.titles([place])[0]} = {value}" for value in distinct[common]], dtype=object)
        return Measures((codes[:, None] == common).astype(float), names, np.full(len(common), place), are_shares=True)

    def _frame(self, rows: Array, columns: list[int]) -> pd.DataFrame:
        if isinstance(self.items, pd.DataFrame):
            return self.items.iloc[:, columns].iloc[rows]
        return pd.DataFrame(dense(self.items[rows][:, columns]))


def _usual(values: pd.Series) -> object:
    if values.empty:
        return None
    return values.median() if values.dtype.kind in "fiu" else values.astype(str).mode().iloc[0]
