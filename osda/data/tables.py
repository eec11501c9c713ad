"""From a data frame to a dataset."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from osda.core.arrays import Array
from osda.core.errors import InputError, listing, note
from osda.core.labels import typed_labels
from osda.data.cells import content_of, distinct_cells, to_text
from osda.data.columns import ColumnChooser, locate
from osda.data.dataset import Dataset, ReadOptions, Role, row_numbers

_MOST_LONE_CLASSES = 50


def from_frame(name: str, frame: pd.DataFrame, role: Role, options: ReadOptions) -> Dataset:
    if not len(frame):
        raise InputError(f"{name} has no rows.")
    frame = _flat(name, frame)
    chooser = ColumnChooser(name, frame, role)
    chosen = chooser.choose(options)
    others = [column for column in (chosen.id_column, chosen.label_column) if column]
    items = frame.drop(columns=others) if others else frame  # dropping nothing would copy it all
    if role == "target" and chosen.id_column is None:
        # It stays among the items: in a short target, a feature can look like ids.
        chosen = replace(chosen, id_column=chooser.target_id())
    ids = row_numbers(len(frame)) if chosen.id_column is None else to_text(frame[chosen.id_column])
    labels = None
    if role != "target":
        found = {"labels": chosen.label_column, "ids": chosen.id_column, "text": chosen.text_column}
        if choices := [f"{what} in {column!r}" for what, column in found.items() if column]:
            note(f"{name}: {', '.join(choices)}.")
        if chosen.label_column:
            labels = labels_in(name, frame[chosen.label_column], check=role == "source")
    if role == "source" and options.id_column and not locate([options.id_column], frame)[0]:
        return Dataset(
            name, ids, items, labels, replace(chosen, id_column=options.id_column), absent_id_column=options.id_column
        )
    return Dataset(name, ids, items, labels, chosen)


def labels_in(name: str, column: pd.Series, check: bool) -> Array:
    """A column as labels. ``check`` refuses one of measurements or ids."""
    if column.dtype == bool:
        return np.asarray(column)
    codes, distinct = distinct_cells(column)
    n_classes, n_rows = len(distinct) - 1, int((codes >= 0).sum())
    if check and n_classes > min(_MOST_LONE_CLASSES, n_rows / 2):
        is_measured = content_of(column) == "measurements"
        if is_measured or n_classes > max(_MOST_LONE_CLASSES, 0.9 * n_rows):
            raise InputError(
                f"{name}: column {column.name!r} holds {'measurements' if is_measured else 'ids'} such as "
                f"{listing(distinct[:3])}, not classes. Name the column of classes with --label-column."
            )
    return typed_labels(distinct, codes)


def _flat(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """With a distinct name for each column, and a column for each part of cells that hold lists or objects."""
    names = [str(column).strip() or f"Unnamed: {place}" for place, column in enumerate(frame.columns)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has several columns named {listing(repeated)}. Give each its own name.")
    frame = frame.copy(deep=False)
    frame.columns = pd.Index(names)
    for column in [column for column, dtype in frame.dtypes.items() if dtype == np.dtype(object)]:
        cells = frame[column]
        if pd.api.types.infer_dtype(cells).startswith("mixed") and any(map(_is_nested, cells)):
            parts = pd.DataFrame([_parts(cell) for cell in cells], index=frame.index)
            parts.columns = [column] if list(parts) == [0] else [f"{column}.{part}" for part in parts]
            frame = pd.concat([frame.drop(columns=column), _flat(name, parts)], axis=1)
    return frame


def _is_nested(cell: object) -> bool:
    return isinstance(cell, list | tuple | dict | np.ndarray)


def _parts(cell: object) -> dict[object, object]:
    if isinstance(cell, dict):
        return cell
    return dict(enumerate(cell if isinstance(cell, list | tuple | np.ndarray) else [cell]))
