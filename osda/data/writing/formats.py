"""A table in the format that a file's extension names."""

import warnings
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from osda.core.errors import InputError, listing
from osda.data.single_cell import anndata_for
from osda.data.writing.cells import as_json, as_text, distinct_names, with_text_cells
from osda.data.writing.delimited import write_delimited

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
SUFFIXES = [".csv", ".tsv", ".parquet", ".xlsx", ".h5ad", ".jsonl", ".txt", ""]


def check_shape(path: Path, n_rows: int, n_columns: int) -> None:
    if path.suffix.lower() == ".xlsx":
        from osda.data.writing.workbooks import check_sheet_size

        check_sheet_size(str(path), n_rows, n_columns)
    elif path.suffix.lower() == ".h5ad":
        anndata_for(path)


def check_cells(path: Path, table: pd.DataFrame) -> None:
    """Refuse a table of which the format would lose something."""
    suffix = path.suffix.lower()
    if suffix == ".h5ad" and (nested := [name for name in map(str, table) if "/" in name or name in (".", "_index")]):
        raise InputError(f"{path} cannot have a column named {listing(nested)}. Rename it, or write .parquet.")
    for name, column in table.items():
        if column.dtype.kind != "O" or suffix == ".parquet":
            continue
        if any(isinstance(cell, bytes) for first in column.dropna()[:1] for cell in _parts(first)):
            raise InputError(f"{path} cannot hold the bytes in the column {name!r}. Write .parquet.")
        if suffix == ".xlsx":
            from osda.data.writing.workbooks import MOST_CHARACTERS

            if (longest := max(map(len, map(as_text, column)))) > MOST_CHARACTERS:
                raise InputError(
                    f"{path}: the column {name!r} has a cell of {longest:,} characters, and a sheet's cell holds "
                    f"{MOST_CHARACTERS:,}. Write .csv or .parquet."
                )


def write_table(table: pd.DataFrame, ids: Any, file: BinaryIO, suffix: str) -> None:
    """``ids`` name the rows of an ``.h5ad`` file, whose ``obs`` is the table."""
    if suffix in DELIMITERS:
        write_delimited(table, file, DELIMITERS[suffix])
    elif suffix == ".xlsx":
        from osda.data.writing.workbooks import write_workbook

        write_workbook(table, file)
    elif suffix == ".parquet":
        write_parquet(to_arrow(table), file)
    elif suffix == ".jsonl":
        names = distinct_names(table)
        for row in table.astype(object).where(table.notna(), None).itertuples(index=False, name=None):
            file.write(f"{as_json(dict(zip(names, row, strict=True)))}\n".encode(errors="backslashreplace"))
    else:
        obs = for_obs(table).set_axis(pd.Index(list(map(as_text, ids)), dtype=object))
        with warnings.catch_warnings(action="ignore"):  # of repeated ids
            write_anndata(anndata_for(suffix).AnnData(obs=obs), file)


def to_arrow(table: pd.DataFrame) -> Any:
    """A column whose cells are of several kinds becomes text."""
    table = table.set_axis(distinct_names(table), axis=1)
    for name in [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]:
        try:
            pa.array(table[name], from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            table[name] = with_text_cells(table[name])
    return pa.Table.from_pandas(table)


def write_parquet(table: Any, file: BinaryIO) -> None:
    from pyarrow import parquet

    parquet.write_table(table, file)


def for_obs(table: pd.DataFrame) -> pd.DataFrame:
    """AnnData stores numbers, and text as categories, which alone can be empty. It has no dates."""
    columns = {}
    for name, (_, column) in zip(distinct_names(table), table.items(), strict=True):
        if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
            column = column.convert_dtypes()
        if column.dtype.kind == "f":
            column = column if column.dtype in ("float32", "float64") else column.astype(float)
        elif column.dtype.kind not in "iub":
            column = with_text_cells(column).astype(pd.CategoricalDtype())
        columns[name] = column
    return pd.DataFrame(columns)


def write_anndata(cells: Any, file: BinaryIO) -> None:
    """Unlike ``write_h5ad``, this turns no column of text into categories."""
    import h5py

    with h5py.File(file.name, "w") as store:
        anndata_for(file.name).io.write_elem(store, "/", cells)


def _parts(cell: Any) -> Any:
    return cell.values() if isinstance(cell, dict) else [cell]
