"""Cells of any kind, for formats that hold fewer kinds."""

import json
from typing import Any

import numpy as np
import pandas as pd


def as_text(cell: Any) -> str:
    """Lists and objects as JSON, since NumPy would print only the ends of a long array."""
    if type(cell) is str and cell.isascii():
        return cell
    text = as_json(cell) if isinstance(cell, list | tuple | dict | np.ndarray) else str(cell)
    return text.encode(errors="backslashreplace").decode()


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda part: getattr(part, "tolist", part.__str__)())


def with_text_cells(column: pd.Series) -> pd.Series:
    """Empty cells stay empty."""
    return column.astype(object).map(as_text, na_action="ignore").astype(object)


def distinct_names(names: Any) -> list[str]:
    return [str(name) if str(name).strip() else f"Unnamed: {place}" for place, name in enumerate(names)]
