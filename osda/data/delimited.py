"""CSV and TSV files, as programs and spreadsheets save them."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from osda.data.columns import column_key, has_usual_name
from osda.data.grids import HEAD_ROWS, find_header, without_blanks
from osda.data.text_files import open_text
from osda.errors import InputError, note

_LEAST_HEAD_ROWS, _HEAD_CHARACTERS = 20, 2**19
_DELIMITERS = "\t;|,"
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|")
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_WRITTEN_WITH = {
    decimal: re.compile(
        rf"[-+$€£¥ ]*([1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+|\d+)(\{decimal}\d+)?([eE][-+]?\d+)?\s*[$€£¥%]?"
    )
    for decimal, group in (".,", ",.")
}


def read_delimited(path: Path, as_typed: Collection[str] = ()) -> pd.DataFrame:
    """The table, indexed by row number. Cells stay text in any column that might hold labels or ids."""
    csv.field_size_limit(2**31 - 1)
    with open_text(path) as file:
        lines = list(islice(file, _LEAST_HEAD_ROWS))
        lines += file.readlines(_HEAD_CHARACTERS)[: HEAD_ROWS - _LEAST_HEAD_ROWS]
    heads = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in _DELIMITERS}
    delimiter = max(heads, key=lambda mark: _regularity(heads[mark]))
    if not _regularity(heads[delimiter]):
        delimiter = "\t" if ".tsv" in path.name.lower() else ","
    header, names = find_header(str(path), heads[delimiter])
    body = heads[delimiter][header + 1 :]
    names += [""] * (max((len(row) for row in body if not any(row[len(names) :])), default=0) - len(names))
    decimal = _decimal_mark(body, delimiter)
    wanted = set(map(column_key, as_typed))
    verbatim = {
        place for place, name in enumerate(names) if has_usual_name(name) or (wanted and column_key(name) in wanted)
    }
    textual = verbatim | {0} | _columns_with_words(body)
    try:
        with open_text(path) as file, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                file,
                sep=delimiter,
                header=None,
                names=range(len(names)),
                index_col=False,
                skiprows=header + 1,
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal=decimal,
                dtype=dict.fromkeys(textual, object),
                keep_default_na=False,
                na_values=[""],
                low_memory=len(names) < 1000,  # the pieces of a wide table are too short to be quick
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        reason = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        if isinstance(error, Warning):
            reason = f"Row {header + 2} has more cells than the header"
        raise InputError(
            f"{path} is not a regular table: {reason}. Put double quotes around a cell that holds {delimiter!r}, "
            "and close every quote."
        ) from error
    if decimal == ",":
        note(f"{path}: numbers have decimal commas.")
    if decimal == "," or _votes(body)["."]:
        for place, dtype in enumerate(frame.dtypes):
            if dtype.kind == "O" and not (place in verbatim and column_key(names[place]) != "y"):
                frame[place] = _with_decimal_points(frame[place], decimal)
    frame.columns, frame.index = pd.Index(names), frame.index + header + 2
    return without_blanks(frame)


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that have the usual number of cells, or 0 if that is one."""
    widths = Counter(len(row) for row in rows if any(row))
    width, count = max(widths.items(), key=lambda entry: entry[::-1], default=(1, 0))
    return count / widths.total() if width > 1 else 0


def _columns_with_words(rows: list[list[str]]) -> set[int]:
    return {place for row in rows[:20] for place, cell in enumerate(row) if not _PLAIN_NUMBER.fullmatch(cell.strip())}


def _votes(rows: list[list[str]]) -> Counter[str]:
    """How many cells are numbers only with a decimal point, only with a decimal comma, or (``1,234``) with either."""
    votes: Counter[str] = Counter()
    for cell in {cell.strip() for row in rows for cell in row[:200] if len(cell) < 30}:
        marks = "".join(mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(cell))
        if len(marks) == 1 or "," in cell:
            votes[marks] += 1
    return votes


def _decimal_mark(rows: list[list[str]], delimiter: str) -> str:
    votes = _votes(rows)
    if votes[","] or votes["."]:
        return "," if votes[","] > votes["."] else "."
    return "," if votes[".,"] and delimiter == ";" else "."


def _with_decimal_points(column: pd.Series, decimal: str) -> pd.Series:
    """Numbers respelt as 1234.5. Other cells stay as they are."""
    table = str.maketrans({",": ".", ".": None} if decimal == "," else {",": None})
    respelt = {
        cell: cell.translate(table)
        for cell in column.unique()
        if isinstance(cell, str) and ("," in cell or decimal == ",") and _WRITTEN_WITH[decimal].fullmatch(cell.strip())
    }
    return column.map(lambda cell: respelt.get(cell, cell)) if respelt else column
