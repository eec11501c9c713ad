"""Workbooks, Parquet and JSON, as data frames."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from osda.core.errors import InputError, listing, note
from osda.data.columns import has_usual_name
from osda.data.dataset import Placement
from osda.data.grids import HEAD_ROWS, find_header, without_blanks, without_footer
from osda.data.text_files import open_text

_OBJECT_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


def find_in_workbook(path: Path) -> tuple[pd.DataFrame, Placement]:
    """The visible sheet that holds the table. A cover sheet or a few notes on another are passed over."""
    try:
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:
            visible = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
            sheets = book.parse(visible, header=None, dtype=object, keep_default_na=False, na_values=[""])
    except Exception as error:  # damage can surface as any error of zip or XML
        raise InputError(f"{path} cannot be read as an .xlsx workbook ({error}). Save it again, or as CSV.") from error
    sizes = {title: grid.count().sum() for title, grid in sheets.items()}
    tables = [
        title for title, size in sizes.items() if size > max(sizes.values()) / 10 and min(sheets[title].shape) > 1
    ]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {listing(tables)}. Save the one to use as its own file.")
    title = max(sizes, key=sizes.__getitem__)
    if len(sheets) > 1:
        note(f"{path}: the table is on the sheet {title!r}.")
    grid = sheets[title]
    head = [["" if pd.isna(cell) else str(cell) for cell in row] for row in grid.iloc[:HEAD_ROWS].to_numpy()]
    header, names = find_header(str(path), head)
    grid.columns, grid.index = pd.Index(names), grid.index + 1
    frame = without_footer(str(path), without_blanks(grid.iloc[header + 1 :]))
    return frame, Placement(header + 1, names, frame.index.to_numpy(), sheet=title)


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        return numbered(pd.read_parquet(path))
    except (ValueError, OSError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error


def read_json(path: Path) -> pd.DataFrame:
    """An object per line, or one document: an array of objects, or another layout of pandas' ``to_json``."""
    with open_text(path) as file:
        text = file.read()
    is_document = text.lstrip().startswith("[") or (".json" in path.suffixes and not _OBJECT_LINES.match(text))
    lines = enumerate([text] if is_document else text.split("\n"), start=1)
    records = {number: _parsed(path, number, line) for number, line in lines if line.strip()}
    if is_document and records:
        document = _unwrapped(records[1])
        if isinstance(document, dict):
            return _from_object(path, document)
        records = dict(enumerate(document if isinstance(document, list) else [document], start=1))
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{path}: row {number} is not an object such as {{"label": "cat", "weight": 4}}.')
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _parsed(path: Path, line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: line {line + error.lineno - 1} is not valid JSON ({error.msg}). Correct that line."
        ) from error


def _unwrapped(document: Any) -> Any:
    """The rows of an object such as ``{"version": 2, "data": [rows]}``."""
    lists = [value for value in document.values() if isinstance(value, list)] if isinstance(document, dict) else []
    return lists[0] if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict) else document


def _from_object(path: Path, document: dict[str, Any]) -> pd.DataFrame:
    values = list(document.values())
    try:
        if {"columns", "data"} <= document.keys():
            frame = pd.DataFrame(document["data"], document.get("index"), document["columns"], dtype=object)
        elif all(isinstance(value, dict) for value in values):
            inner = values[0] if values else {}
            is_numbered = all(map(str.isdecimal, document)) and not all(map(str.isdecimal, inner))
            is_by_row = is_numbered or (any(map(has_usual_name, inner)) and not any(map(has_usual_name, document)))
            frame = pd.DataFrame(values, index=list(document), dtype=object)
            frame = frame if is_by_row else frame.T
        else:
            frame = pd.DataFrame(document if all(isinstance(v, list) for v in values) else [document], dtype=object)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} holds no table ({error}). Write an array with an object per row.") from error
    is_counter = all(str(key).isdecimal() for key in frame.index)
    return numbered(frame.reset_index(drop=True) if is_counter else frame)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With rows numbered from 1. An index that has a name or holds text becomes a column."""
    index = frame.index
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([".".join(map(str, parts)) for parts in frame.columns], axis=1)
    if (any(index.names) or index.dtype.kind == "O") and not set(index.names) & set(frame.columns):
        frame = frame.reset_index(allow_duplicates=True)
    return frame.set_axis(np.arange(1, len(frame) + 1))
