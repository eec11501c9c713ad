"""Cells written straight into a sheet's XML.

Saving a workbook through openpyxl would drop its charts and the values of its formulas, and round floats to 16 digits.
"""

import io
import math
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import pandas as pd
from openpyxl import Workbook
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import to_excel

from osda.core.arrays import chunks
from osda.core.errors import InputError
from osda.data.dataset import Placement
from osda.data.writing.cells import as_text

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_576, 16_384, 32_767

_DIGITS_KEPT, _CELLS_AT_ONCE = 15, 200_000
_STYLES = {date: 1, datetime: 2, time: 3}  # in the order in which a new workbook meets them
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ROW = re.compile(r"<((?:\w+:)?)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(r"<((?:\w+:)?)c\b([^>]*?)(?:/>|>(.*?)</\1c>)", re.DOTALL)
_PLACE = re.compile(r"""\br=["']([A-Z]*)(\d+)""")
_SPANS = re.compile(r"""\sspans=["'][^"']*["']""")
_DIMENSION = re.compile(r"""(<(?:\w+:)?dimension\b[^>]*?:)([A-Z]+)""")


def check_sheet_size(name: str, n_rows: int, n_columns: int) -> None:
    for what, count, most in (("rows", n_rows + 1, MOST_ROWS), ("columns", n_columns, MOST_COLUMNS)):
        if count > most:
            raise InputError(f"{name} would have {count:,} {what}, and a sheet holds {most:,}. Write .csv or .parquet.")


def write_workbook(table: pd.DataFrame, file: BinaryIO) -> None:
    book, blank = Workbook(), io.BytesIO()
    book.active.title, book.active.freeze_panes = "predictions", "A2"
    book.active.append([date(2000, 1, 1), datetime(2000, 1, 1), time()])
    book.save(blank)
    part = book.active.path.lstrip("/")
    with zipfile.ZipFile(blank) as archive:
        before, _, after = re.split("</?sheetData>", archive.read(part).decode())
        before = before.replace("A1:C1", f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}")
        letters = [get_column_letter(column) for column in range(1, table.shape[1] + 1)]
        rows = (_row(number, letters, values) for number, values in enumerate(_rows(table), start=1))
        _copy_with(archive, part, chain([before, "<sheetData>"], rows, ["</sheetData>", after]), file)


def add_to_sheet(path: Path, placement: Placement, answers: pd.DataFrame, file: BinaryIO) -> None:
    """A copy of the workbook. Answers take the place of columns of their names, or go right of all that is filled."""
    reader = ExcelReader(path, read_only=True, keep_links=False)
    with reader.archive as archive:
        reader.read_manifest()
        reader.read_workbook()
        part = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == placement.sheet)
        sheet, names = archive.read(part).decode(), placement.names
        filled = (column for _, row in _rows_in(sheet) for column, cell in _cells_in(row) if cell[3])
        last, columns = max(len(names), max(filled, default=0)), []
        for name in answers:
            last += name not in names
            columns.append(names.index(name) + 1 if name in names else last)
        check_sheet_size(str(path), 0, last)
        values = dict(zip([placement.header, *placement.rows.tolist()], _rows(answers), strict=True))
        sheet = _DIMENSION.sub(
            lambda found: found[1] + get_column_letter(max(last, column_index_from_string(found[2]))), sheet, count=1
        )
        _copy_with(archive, part, _with_cells(sheet, columns, values), file)


def _with_cells(sheet: str, columns: list[int], values: dict[int, Any]) -> Iterator[str]:
    end = 0
    for number, row in _rows_in(sheet):
        if number in values:
            tag, cells = row[1], {}
            for column, cell in _cells_in(row):  # one with no address would move if a cell before it were emptied
                address = "" if _PLACE.search(cell[2]) else f' r="{get_column_letter(column)}{number}"'
                cells[column] = cell[0].replace(f"<{tag}c", f"<{tag}c{address}", 1)
            for column, value in zip(columns, values[number], strict=True):
                new = _cell(f"{get_column_letter(column)}{number}", value)
                cells[column] = re.sub("(</?)", rf"\1{tag}", new) if tag else new
            inside = "".join(cells[column] for column in sorted(cells))
            yield f"{sheet[end : row.start()]}<{tag}row{_SPANS.sub('', row[2])}>{inside}</{tag}row>"
            end = row.end()
    yield sheet[end:]


def _rows_in(sheet: str) -> Iterator[tuple[int, re.Match[str]]]:
    number = 0
    for row in _ROW.finditer(sheet):
        number = int(place[2]) if (place := _PLACE.search(row[2])) else number + 1
        yield number, row


def _cells_in(row: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
    column = 0
    for cell in _CELL.finditer(row[3] or ""):
        column = column_index_from_string(place[1]) if (place := _PLACE.search(cell[2])) else column + 1
        yield column, cell


def _rows(table: pd.DataFrame) -> Iterator[Any]:
    """The names, then each row, with ``None`` for an empty cell."""
    yield list(map(str, table.columns))
    for chunk in chunks(len(table), max(_CELLS_AT_ONCE // table.shape[1], 100)):
        part = table.iloc[chunk]
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()


def _row(number: int, letters: list[str], values: list[Any]) -> str:
    cells = [_cell(f"{letter}{number}", value) for letter, value in zip(letters, values, strict=True)]
    return f'<row r="{number}">{"".join(cells)}</row>'


def _cell(address: str, value: Any) -> str:
    """What a sheet cannot hold exactly, such as a long number or a time zone, is text. Text is never a formula."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return f'<c r="{address}" t="b"><v>{value:d}</v></c>'
    if _is_sheet_number(value):
        return f'<c r="{address}"><v>{value}</v></c>'
    if isinstance(value, date | time) and not getattr(value, "tzinfo", None) and getattr(value, "year", 1901) > 1900:
        style = _STYLES[datetime if isinstance(value, datetime) else type(value)]
        return f'<c r="{address}" s="{style}"><v>{to_excel(value)}</v></c>'
    text = escape(_NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value)), {"\r": "&#13;"})
    return f'<c r="{address}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _is_sheet_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and len(str(value).lstrip("-").replace(".", "")) <= _DIGITS_KEPT


def _copy_with(archive: zipfile.ZipFile, part: str, pieces: Iterable[str], file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            try:
                with copy.open(name, "w") as entry, archive.open(name) as original:
                    if name == part:
                        with io.TextIOWrapper(entry, "utf-8", newline="") as text:
                            text.writelines(pieces)
                    else:
                        shutil.copyfileobj(original, entry)
            except RuntimeError as error:  # Excel takes a 64-bit zip from any other program for a damaged file
                raise InputError("The sheet would be over 2 GiB. Write .csv or .parquet.") from error
