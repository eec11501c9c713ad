"""A user's CSV or TSV file, read record by record so that no cell is respelt."""

import codecs
import csv
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from osda.data.columns import has_usual_name
from osda.data.dataset import Placement
from osda.data.text_files import open_text
from osda.data.writing.delimited import line_chunks

_CELLS_AT_ONCE = 200_000
_WHOLE, _FRACTION = r"^(0|-?[1-9]\d{0,17})$", r"^-?(0|[1-9]\d{0,14})(\.\d{1,20})?([eE][-+]?\d{1,2})?$"


def add_to_lines(path: Path, placement: Placement, answers: pd.DataFrame, file: BinaryIO, delimiter: str) -> None:
    """A copy in UTF-8 with ``answers`` at the ends of the lines, in place of any columns of their names."""
    own, width = placement.dialect["delimiter"], len(placement.names)
    delimiter = own if (own, delimiter) == (";", ",") else delimiter  # the CSV of spreadsheets with decimal commas
    kept = [place for place, name in enumerate(placement.names) if name not in answers]
    n_old, can_append = width - len(kept), own == delimiter and kept == list(range(len(kept)))
    respell = csv.writer(SimpleNamespace(write=str), delimiter=delimiter).writerow
    added = chain([delimiter.join(answers)], chain.from_iterable(line_chunks(answers, delimiter, placement.decimal)))
    rows, no_answers = {placement.header, *placement.rows.tolist()}, delimiter * (answers.shape[1] - 1)
    with open_text(path, quiet=True) as text:
        # By its mark, a spreadsheet knows that the file is no longer in the encoding that it had.
        if text.encoding != "utf-8-sig" or text.buffer.read(3) == codecs.BOM_UTF8:
            file.write(codecs.BOM_UTF8)
        for number, (cells, record) in enumerate(_records(text, placement), start=1):
            line = record.rstrip("\r\n")
            ending = record[len(line) :] or "\n"
            if number < placement.header or not cells:
                line = line if own == delimiter else respell(cells)[:-2]
            else:
                is_short = number == placement.header and not placement.names[0] and bool(cells[0].strip())
                cells = [""] * is_short + cells  # R leaves out the place of the row names
                if can_append and len(cells) == width and not (n_old and own in "".join(cells[-n_old:])):
                    line = line.rsplit(own, n_old)[0]
                else:
                    cells += [""] * (width - len(cells))
                    line = respell([cells[place] for place in kept[is_short:]] + [""])[:-3]
                line += delimiter + (next(added) if number in rows else no_answers)
            file.write((line + ending).encode())


def read_as_typed(path: Path, placement: Placement) -> pd.DataFrame:
    """A column is of numbers only if that loses nothing: not with leading zeros, or more digits than a number holds."""
    width, wanted = len(placement.names), set(placement.rows.tolist())
    blocks = []
    with open_text(path, quiet=True) as text:
        numbered = enumerate(_records(text, placement), start=1)
        rows = (cells + [""] * (width - len(cells)) for number, (cells, _) in numbered if number in wanted)
        while block := list(islice(rows, max(_CELLS_AT_ONCE // width, 100))):
            blocks.append([pa.array(cells, pa.string()) for cells in islice(zip(*block, strict=False), width)])
    columns = {}
    for place, (name, parts) in enumerate(zip(placement.names, zip(*blocks, strict=True), strict=True)):
        column = _typed(pa.chunked_array(parts), placement.decimal, is_name=has_usual_name(name))
        if name or column.notna().any():
            columns[place] = column
    return pd.DataFrame(columns).set_axis([placement.names[place] for place in columns], axis=1)


def _records(text: Any, placement: Placement) -> Iterator[tuple[list[str], str]]:
    """The cells of each record, and its text, which may span lines."""
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in text:
            lines.append(line)
            yield line

    text.seek(0)
    text.reconfigure(newline="")
    for cells in csv.reader(remembered(), **placement.dialect):
        yield cells, "".join(lines)
        lines.clear()


def _typed(texts: Any, decimal: str, is_name: bool) -> pd.Series:
    texts = pc.if_else(pc.equal(texts, ""), None, texts)

    def all_are(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())

    if all_are(_WHOLE):
        return texts.cast(pa.int64()).to_pandas(
            types_mapper={pa.int64(): pd.Int64Dtype()}.get if texts.null_count else None
        )
    if not is_name and all_are(_FRACTION.replace(r"\.", f"[{decimal}]")):
        return pc.replace_substring(texts, decimal, ".").cast(pa.float64()).to_pandas()
    return texts.to_pandas()
