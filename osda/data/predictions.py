"""The predictions table, and reading it back from any file that holds it."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from osda.contract.scores import Decisions
from osda.core.arrays import Array
from osda.core.errors import InputError, listing
from osda.data.cells import to_numbers
from osda.data.columns import is_id_name, locate
from osda.data.dataset import row_numbers
from osda.data.loader import read_table_file
from osda.data.single_cell import load_h5ad, obs_table
from osda.data.writing.cells import with_text_cells
from osda.data.writing.delimited import unescaped, write_delimited

# In a joined table, the columns of the answers have this prefix.
PREFIX = "osda_"
ANSWERS = ["label", "confidence", "unknown_score", "nearest_class", "group"]

_TEXT_COLUMNS, _SCORES = ["id", "label", "nearest_class"], ["confidence", "unknown_score"]
_DIGITS = 10


def predictions_table(ids: Array, positions: Array, decisions: Decisions) -> pd.DataFrame:
    """A row per id. The decisions are for the rows at ``positions``, and any other row is left empty."""
    table = pd.DataFrame(vars(decisions), index=positions)
    table["group"] = table["group"].astype("Int64").mask(decisions.group < 0)
    if len(positions) < len(ids):
        table = table.astype({"label": object, "nearest_class": object})
    table = table.reindex(np.arange(len(ids))).reset_index(drop=True)
    table.insert(0, "id", ids)
    return table


def write_predictions(table: pd.DataFrame, file: BinaryIO) -> None:
    write_delimited(rounded(table), file)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """With scores cut to significant digits: the last ones depend on the order in which a sum was taken."""
    return table.assign(**{name: _rounded(table[name].to_numpy(float)) for name in _SCORES if name in table})


def labels_at(table: pd.DataFrame, ids: Array) -> Array:
    """The answer for each of ``ids``, or NaN."""
    labels: Array = table.drop_duplicates("id").set_index("id")["label"].reindex(ids).to_numpy(object)
    return labels


def id_column_of(names: Iterable[str]) -> str | None:
    """Of a joined table. With none, its rows are numbered."""
    names = list(names)
    return f"{PREFIX}id" if f"{PREFIX}id" in names else next(filter(is_id_name, names), None)


def read_predictions(path: Path) -> pd.DataFrame:
    """Needs ``id`` and ``label``. The other columns are optional, so that any tool's predictions can be scored."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Pass a run folder, or a file of predictions.")
    placement, names = None, ["id", *ANSWERS]
    if path.suffix.lower() == ".h5ad":
        table = obs_table(load_h5ad(path, only_obs=True)).rename(index=lambda row: row + 1)
    else:
        table, placement = read_table_file(path, [*_TEXT_COLUMNS, *(PREFIX + name for name in _TEXT_COLUMNS)])
    if f"{PREFIX}label" in table:
        column = id_column_of(map(str, table))
        ids = table[column] if column else row_numbers(len(table))
        table = pd.DataFrame({"id": ids} | {name: table[PREFIX + name] for name in ANSWERS if PREFIX + name in table})
    table = table.rename(columns={found: name for name, found in zip(names, locate(names, table), strict=True)})
    if absent := [name for name in ("id", "label") if name not in table]:
        raise InputError(f"{path} lacks the column {listing(absent)}. It has {listing(table.columns)}.")
    if not len(table):
        raise InputError(f"{path} has no rows.")
    for name in table.columns.intersection(_TEXT_COLUMNS):
        if placement and placement.dialect:
            table[name] = unescaped(table[name])
        else:
            table[name] = with_text_cells(table[name].convert_dtypes()).where(table[name].notna(), np.nan)
    for name in table.columns.intersection(_SCORES):
        table[name], is_other = to_numbers(table[name])
        if is_other.any():
            raise InputError(f"{path}: row {table.index[is_other][0]}, column {name!r} is not a number.")
    return table.reset_index(drop=True)


def _rounded(values: Array) -> Array:
    with np.errstate(all="ignore"):
        scale = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(values))))
        rounded = np.rint(values * scale) / scale
    return np.where(np.isfinite(rounded), rounded, values)
