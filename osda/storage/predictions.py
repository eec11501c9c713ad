"""The predictions table, and its CSV file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from osda.arrays import Array
from osda.contract.scores import Decisions
from osda.errors import InputError, listing
from osda.storage.atomic import replacing

_TEXT_COLUMNS = ["id", "label", "nearest_class"]
# A spreadsheet would run such a cell as a formula. Leading quotes count too, so that escaping can be undone.
_FORMULA = re.compile(r"'*(?![-+]?\d+(\.\d+)?\Z)[=+\-@\t\r]")


def predictions_table(ids: Array, positions: Array, decisions: Decisions) -> pd.DataFrame:
    """A row per id. The decisions are for the rows at ``positions``, and any other row is left empty."""
    table = pd.DataFrame(vars(decisions), index=positions)
    table["group"] = table["group"].astype("Int64").mask(decisions.group < 0)
    if len(positions) < len(ids):
        table = table.astype({"label": object, "nearest_class": object})
    table = table.reindex(np.arange(len(ids))).reset_index(drop=True)
    table.insert(0, "id", ids)
    return table


def write_predictions(table: pd.DataFrame, path: Path) -> None:
    escaped = table.assign(**{name: table[name].map(_escape, na_action="ignore") for name in _TEXT_COLUMNS})
    with replacing(path) as file:
        escaped.to_csv(file, index=False, float_format="%.10g", lineterminator="\n", errors="backslashreplace")


def read_predictions(path: Path) -> pd.DataFrame:
    """Needs ``id`` and ``label``. The other columns are optional, so that any tool's predictions can be scored."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Pass a run folder, or a CSV file of predictions.")
    try:
        table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a CSV file of predictions: {error}") from error
    if absent := [name for name in ("id", "label") if name not in table]:
        raise InputError(f"{path} lacks the column {listing(absent)}. It has {listing(table.columns)}.")
    return table.assign(
        **{name: table[name].map(_unescape, na_action="ignore") for name in _TEXT_COLUMNS if name in table}
    )


def _escape(cell: object) -> str:
    text = str(cell)
    return f"'{text}" if _FORMULA.match(text) else text


def _unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
