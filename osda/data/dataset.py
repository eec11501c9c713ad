"""Items with their ids and labels, as the loader hands them on."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.data.expression import Expression
from osda.data.images import ImageSet

# A source and a truth must have labels, a target's are not read, and "any" has them if they are there.
Role: TypeAlias = Literal["source", "target", "truth", "any"]

KINDS = {"images": "images", "table": "a table", "array": "an array of features"}


@dataclass(frozen=True)
class Layout:
    """Where a source keeps its features, so that their like is read from the other files of the job.

    Attributes
    ----------
    layer, unused
        The matrix that ``--layer`` named, and those that the source holds beside its features.
    item_shape, items_last
        The shape of one item, and whether the file has the items along its last axis.
    unscaled
        For single cells, whether the features are counts or log values.
    """

    layer: str | None = None
    unused: tuple[str, ...] = ()
    item_shape: tuple[int, ...] | None = None
    items_last: bool = False
    unscaled: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about the files. ``None`` leaves the choice to the reader.

    A reader that finds ``layer`` moves it into ``layout``, so one that is still set has yet to be found.
    ``class_numbers`` pairs the names and numbers of an image list's classes. It is empty if they have only numbers.
    """

    label_column: str | None = None
    id_column: str | None = None
    text_column: str | None = None
    layer: str | None = None
    layout: Layout | None = None
    class_numbers: tuple[tuple[str, int], ...] | None = None

    def describe(self) -> dict[str, Any]:
        """For a run's summary."""
        left_out = ("layout", "class_numbers") if self.class_numbers is None else ("layout",)
        names = {key: name for key, name in vars(self).items() if key not in left_out}
        return names | {"layer": self.layer or (self.layout or Layout()).layer}


@dataclass(frozen=True)
class Placement:
    """Where a table lies in its file, so that columns can be added to it. Rows are numbered from 1.

    Attributes
    ----------
    names
        One for every column of the grid, blank ones too.
    sheet, dialect, decimal
        The sheet of a workbook; or the arguments of ``csv.reader`` and the decimal mark of a text file.
    """

    header: int
    names: list[str]
    rows: Array
    sheet: str = ""
    dialect: dict[str, Any] = field(default_factory=dict)
    decimal: str = "."


@dataclass(frozen=True)
class Dataset:
    """One domain.

    Attributes
    ----------
    name
        What messages call it: its path, or its role.
    items : ImageSet, DataFrame, ndarray or sparse matrix
        A table lacks its label and id columns. Its index holds the row numbers that messages give.
    labels
        ``None`` for a target, whose labels are never passed on.
    options
        The columns that the reader used, for reading the other files of the same job.
    columns
        For an array, its columns' names, or their numbers if the file leaves zeros out, as svmlight does.
    expression, aliases
        For single cells, the sort of values, and other names of the genes.
    other_domains
        The arrays of the same file that hold other items.
    absent_id_column
        The id column that the user named, if a source lacks it. The target then has to have it.
    other_form
        For a table that names images, the images if these items are its columns, and the other way round.
    placement
        For a text file or a workbook, where the table lies in it.
    """

    name: str
    ids: Array
    items: Any
    labels: Array | None = None
    options: ReadOptions = ReadOptions()
    columns: Array | None = None
    expression: Expression | None = None
    aliases: tuple[Array, ...] = ()
    other_domains: tuple[str, ...] = ()
    absent_id_column: str | None = None
    other_form: "Dataset | None" = None
    placement: Placement | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def kind(self) -> Literal["images", "table", "array"]:
        if isinstance(self.items, ImageSet):
            return "images"
        return "table" if isinstance(self.items, pd.DataFrame) else "array"

    def take(self, rows: Array) -> "Dataset":
        items = self.items.iloc[rows] if self.kind == "table" else self.items[rows]
        return replace(self, ids=self.ids[rows], items=items, labels=None if self.labels is None else self.labels[rows])


def row_numbers(n_rows: int) -> Array:
    return np.array(list(map(str, range(n_rows))), dtype=object)


def labels_of(dataset: Dataset) -> Array:
    assert dataset.labels is not None
    return dataset.labels
