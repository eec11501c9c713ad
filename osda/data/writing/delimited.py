"""CSV and TSV, written through Arrow's string functions, which are several times as fast as pandas' writer."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from osda.core.arrays import chunks
from osda.data.writing.cells import as_text

# A spreadsheet would run such a cell as a formula. Leading quotes count too, so that escaping can be undone.
_FORMULA, _NUMBER = r"^'*[=+\-@\t\r]", r"^'*[-+]?\d+(\.\d+)?$"
_CELLS_AT_ONCE = 600_000


def write_delimited(table: pd.DataFrame, file: BinaryIO, delimiter: str = ",") -> None:
    names = _cells(pd.Series(list(table.columns), dtype=object), delimiter, ".")
    file.write((delimiter.join(names.to_pylist()) + "\n").encode())
    for lines in line_chunks(table, delimiter):
        file.write(("\n".join(lines) + "\n").encode())


def line_chunks(table: pd.DataFrame, delimiter: str, decimal: str = ".") -> Iterator[list[str]]:
    for chunk in chunks(len(table), max(_CELLS_AT_ONCE // table.shape[1], 1000)):
        columns = [_cells(column, delimiter, decimal) for _, column in table.iloc[chunk].items()]
        yield pc.binary_join_element_wise(*columns, delimiter, null_handling="replace").to_pylist()


def unescaped(column: pd.Series) -> pd.Series:
    """Without the quotes that keep text from being run as a formula."""
    texts = pa.array(column, pa.string(), from_pandas=True)
    is_escaped = pc.and_(pc.starts_with(texts, "'"), _is_formula(texts)).fill_null(False).to_numpy(zero_copy_only=False)
    return column.mask(is_escaped, column[is_escaped].str[1:]) if is_escaped.any() else column


def _cells(column: pd.Series, delimiter: str, decimal: str) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu" and column.dtype != np.float16:
        numbers = pa.array(column.to_numpy(), from_pandas=True).cast(pa.string())
        return numbers if decimal == "." else _quoted(pc.replace_substring(numbers, ".", decimal), delimiter)
    if pd.api.types.infer_dtype(column).startswith("mixed"):  # lists have no hash, and True would be taken for 1
        codes, distinct = np.where(column.isna(), -1, np.arange(len(column))), column.tolist()
    else:
        codes, values = pd.factorize(column)
        distinct = values.tolist()
    texts = pa.array(list(map(as_text, distinct)), pa.string())
    is_formula = pc.and_(_is_formula(texts), pa.array([not isinstance(cell, float) for cell in distinct], pa.bool_()))
    texts = pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
    return _quoted(texts, delimiter, r";\t" if delimiter == "," else "").take(pa.array(codes, mask=codes < 0))


def _quoted(texts: Any, delimiter: str, marks: str = "") -> Any:
    """A spreadsheet may split at another mark than the delimiter, and so start a formula inside a bare cell."""
    needs_quotes = pc.match_substring_regex(texts, rf'["{delimiter}{marks}\r\n]|^ |[,;\t] *[=+\-@]')
    return pc.if_else(
        needs_quotes, pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', ""), texts
    )


def _is_formula(texts: Any) -> Any:
    return pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
