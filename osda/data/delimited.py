"""CSV and TSV files, as programs and spreadsheets save them."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from osda.core.errors import InputError, note
from osda.data.columns import column_key, has_usual_name
from osda.data.dataset import Placement
from osda.data.grids import HEAD_ROWS, find_header, without_blanks, without_footer
from osda.data.text_files import open_text

_LEAST_HEAD_ROWS, _HEAD_CHARACTERS = 20, 2**19
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"  # for a table of one column, whose lines are its cells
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
    return find_delimited(path, as_typed)[0]


def find_delimited(path: Path, as_typed: Collection[str] = ()) -> tuple[pd.DataFrame, Placement]:
    csv.field_size_limit(2**31 - 1)
    with open_text(path) as file:
        return _read(path, file, as_typed)


def _read(path: Path, file: TextIO, as_typed: Collection[str]) -> tuple[pd.DataFrame, Placement]:
    lines = list(islice(file, _LEAST_HEAD_ROWS))
    lines += file.readlines(_HEAD_CHARACTERS)[: HEAD_ROWS - _LEAST_HEAD_ROWS]
    delimiter = _delimiter(lines)
    dialect = {"delimiter": delimiter, "quoting": _quoting(path, file, delimiter), "skipinitialspace": True}
    head = list(csv.reader(lines, **dialect))  # type: ignore[arg-type]
    wanted = set(map(column_key, as_typed))
    header, names = find_header(str(path), head, wanted)
    body = head[header + 1 :]
    names += [""] * (max((len(row) for row in body if not any(row[len(names) :])), default=0) - len(names))
    votes = _votes(body)
    has_commas = votes[","] > votes["."] or (not votes["."] and votes[".,"] and delimiter == ";")
    decimal = "," if has_commas else "."
    verbatim = {place for place, name in enumerate(names) if has_usual_name(name) or column_key(name) in wanted}
    textual = dict.fromkeys(verbatim | {0} | _columns_with_words(body), object)
    frame = _read_body(path, file, header + 1, len(names), dtype=textual, decimal=decimal, **dialect)
    if has_commas:
        note(f"{path}: numbers have decimal commas.")
    if has_commas or votes["."]:
        for place, dtype in enumerate(frame.dtypes):
            if dtype.kind == "O" and (place not in verbatim or column_key(names[place]) == "y"):  # y may be a position
                frame[place] = _with_decimal_points(frame[place], decimal)
    frame.columns, frame.index = pd.Index(names), frame.index + header + 2
    frame = without_footer(str(path), without_blanks(frame))
    return frame, Placement(header + 1, names, frame.index.to_numpy(), dialect=dialect, decimal=decimal)


def read_decimal_commas(path: Path, frame: pd.DataFrame, as_typed: Collection[str]) -> None:
    """In place, for a sheet: a spreadsheet keeps numbers that were pasted from another locale as text."""
    wanted = set(map(column_key, as_typed))
    places = [place for place, name in enumerate(frame) if not (has_usual_name(name) or column_key(name) in wanted)]
    votes = _votes([[cell for cell in row if isinstance(cell, str)] for row in frame.iloc[:HEAD_ROWS, places].values])
    if votes[","] > votes["."]:
        note(f"{path}: numbers have decimal commas.")
        for place in places:
            frame.isetitem(place, _with_decimal_points(frame.iloc[:, place], ","))


def _read_body(path: Path, file: TextIO, start: int, width: int, **options: Any) -> pd.DataFrame:
    file.seek(0)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                file,
                header=None,
                names=range(width),
                index_col=False,
                skiprows=start,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=width < 1000,  # the pieces of a wide table are too short to be quick
                **options,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        reason = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        if isinstance(error, Warning):
            reason = f"Row {start + 1} has more cells than the header"
        raise InputError(
            f"{path} is not a regular table: {reason}. Put double quotes around a cell that holds "
            f"{options['delimiter']!r}."
        ) from error


def _delimiter(lines: list[str]) -> str:
    """The one that gives most rows the same width. Unlike ``csv.Sniffer``, this allows for a title."""
    if lines and re.fullmatch(r'"?\w+"?\s*', lines[0]) and has_usual_name(lines[0].strip('"\n ')):
        return _NO_DELIMITER
    shares = {mark: _regularity(list(csv.reader(lines, delimiter=mark, skipinitialspace=True))) for mark in _DELIMITERS}
    if any(shares.values()):
        return max(shares, key=shares.__getitem__)
    return " " if _regularity([line.split() for line in lines]) == 1 else ","


def _quoting(path: Path, file: TextIO, delimiter: str) -> int:
    """A stray quote would swallow the rows up to the next one. TSV files often do not treat quotes as special."""
    file.seek(0)
    if not any('"' in line and line.count('"') % 2 for line in file):
        return csv.QUOTE_MINIMAL
    file.seek(0)
    rows, last_line = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True), 0
    try:
        for _ in rows:
            last_line = rows.line_num
    except csv.Error as error:
        if delimiter in ("\t", _NO_DELIMITER):
            return csv.QUOTE_NONE
        raise InputError(
            f'{path}: line {last_line + 1} has a stray quote. Close it, or write it as "" in a quoted cell.'
        ) from error
    return csv.QUOTE_MINIMAL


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


def _with_decimal_points(column: pd.Series, decimal: str) -> pd.Series:
    """Numbers respelt as 1234.5. Other cells stay as they are."""
    table = str.maketrans({",": ".", ".": None} if decimal == "," else {",": None})
    respelt = {
        cell: cell.translate(table)
        for cell in column.unique()
        if isinstance(cell, str) and ("," in cell or decimal == ",") and _WRITTEN_WITH[decimal].fullmatch(cell.strip())
    }
    return column.map(lambda cell: respelt.get(cell, cell)) if respelt else column
