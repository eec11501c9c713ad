"""The user's own table or AnnData, with the answers as further columns."""

import shutil
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from osda.core.errors import InputError, listing, warn
from osda.data import table_files
from osda.data.dataset import Dataset
from osda.data.images import is_image_name
from osda.data.loader import format_suffix, holds_arrays, read_table_file
from osda.data.predictions import ANSWERS, PREFIX, id_column_of, rounded
from osda.data.single_cell import anndata_for, is_anndata, load_h5ad, obs_table
from osda.data.writing import formats
from osda.data.writing.text_tables import add_to_lines, read_as_typed

_PARQUET, _JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")


def check_joinable(data: Any) -> None:
    """What can be told without reading it."""
    if not isinstance(data, str | PathLike):
        if not (isinstance(data, pd.DataFrame) or is_anndata(data)):
            raise _not_a_table(f"this {type(data).__name__}")
        return
    path = Path(data).expanduser()
    suffix = format_suffix(path)
    if (
        (path.is_dir() and suffix != ".parquet")
        or is_image_name(path.name)
        or (holds_arrays(path) and suffix != ".h5ad")
    ):
        raise _not_a_table(str(data))


def original_of(data: Any, dataset: Dataset) -> "Original":
    """``dataset`` is what the loader made of ``data``."""
    if not isinstance(data, str | PathLike):
        return (_Cells if is_anndata(data) else Original)(data, dataset)
    path = Path(data).expanduser()
    if dataset.placement:
        return (_Workbook if dataset.placement.sheet else _Text)(path, dataset)
    kinds = {".h5ad": _Cells, **dict.fromkeys(_PARQUET, _Parquet), **dict.fromkeys(_JSON, _Json)}
    if (suffix := format_suffix(path)) not in kinds:
        raise _not_a_table(str(data))
    return kinds[suffix](path, dataset)


def _not_a_table(name: str) -> InputError:
    return InputError(
        f"--join adds columns to a table with a header, or to an AnnData, and {name} is neither. Leave it out: the "
        "predictions have a row for each item, in order. For image files there is also --sort-into."
    )


class Original:
    """A data frame. A subclass for each kind of file copies that file where the output is of its own format."""

    def __init__(self, data: Any, dataset: Dataset) -> None:
        self.data, self.dataset, self._stamp = data, dataset, _stamp(data)
        needs_ids = not self._shows_ids() or f"{PREFIX}id" in self.names
        self.added = [PREFIX + name for name in ["id"] * needs_ids + ANSWERS]
        if earlier := [name for name in self.names if name in self.added]:
            warn(f"{dataset.name} already has {listing(earlier)}. In the joined copy, the new answers replace them.")

    @property
    def suffix(self) -> str:
        """Of the output that is most like the original."""
        return ".parquet"

    @property
    def names(self) -> list[str]:
        return list(map(str, self.table))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per item, for another format than its own."""
        return self._read().reset_index(drop=True)

    def check(self, path: Path) -> None:
        formats.check_shape(path, len(self.dataset), len(self.names) + len(set(self.added) - set(self.names)))
        if not self._copies_to(path.suffix.lower()):
            formats.check_cells(path, self.table)

    def joined(self, predictions: pd.DataFrame) -> Any:
        return _beside(self.data if isinstance(self.data, pd.DataFrame) else self.table, self._answers(predictions))

    def write(self, predictions: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
        answers = self._answers(rounded(predictions))
        if self._copies_to(suffix):
            self._copy(answers, file, suffix)
        else:
            formats.write_table(_beside(self.table, answers), self.dataset.ids, file, suffix)

    def _answers(self, predictions: pd.DataFrame) -> pd.DataFrame:
        if _stamp(self.data) != self._stamp:
            raise InputError(
                f"{self.data} has changed since it was read, so the answers may not fit it. Run this again."
            )
        return predictions.add_prefix(PREFIX)[self.added]

    def _shows_ids(self) -> bool:
        """Whether a reader of the joined table would find the items' ids."""
        return self.dataset.options.id_column == id_column_of(self.names) and not _holds_images(self.dataset)

    def _read(self) -> pd.DataFrame:
        return table_files.numbered(self.data)

    def _copies_to(self, suffix: str) -> bool:
        return suffix == self.suffix

    def _copy(self, answers: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
        formats.write_parquet(formats.to_arrow(_beside(self.data, answers)), file)


class _Placed(Original):
    def __init__(self, data: Path, dataset: Dataset) -> None:
        assert dataset.placement
        self.placement = dataset.placement
        super().__init__(data, dataset)

    @property
    def names(self) -> list[str]:
        return self.placement.names


class _Text(_Placed):
    @property
    def suffix(self) -> str:
        return ".tsv" if self.placement.dialect["delimiter"] == "\t" else ".csv"

    def _read(self) -> pd.DataFrame:
        return read_as_typed(self.data, self.placement)

    def _copies_to(self, suffix: str) -> bool:
        return suffix in formats.DELIMITERS

    def _copy(self, answers: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
        delimiter = formats.DELIMITERS[suffix if suffix in (".csv", ".tsv") else self.suffix]
        add_to_lines(self.data, self.placement, answers, file, delimiter)


class _Workbook(_Placed):
    suffix = ".xlsx"

    def _read(self) -> pd.DataFrame:
        table = table_files.find_in_workbook(self.data)[0]
        return table.apply(lambda column: column.convert_dtypes() if column.hasnans else column.infer_objects())

    def _copies_to(self, suffix: str) -> bool:
        return suffix == self.suffix == self.data.suffix.lower()  # macros cannot go in an .xlsx file

    def _copy(self, answers: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
        from osda.data.writing.workbooks import add_to_sheet

        add_to_sheet(self.data, self.placement, answers, file)


class _Json(Original):
    suffix = ".jsonl"

    def _read(self) -> pd.DataFrame:
        return read_table_file(self.data)[0]

    def _copies_to(self, suffix: str) -> bool:
        return False


class _Parquet(Original):
    @cached_property
    def names(self) -> list[str]:
        return list(map(str, table_files.numbered(self._file().schema.empty_table().to_pandas())))

    def _file(self) -> Any:
        from pyarrow import parquet

        return parquet.ParquetDataset(self.data)

    def _read(self) -> pd.DataFrame:
        return table_files.numbered(self._file().read().to_pandas(integer_object_nulls=True))

    def _copy(self, answers: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
        table = self._file().read()
        table = table.drop_columns([name for name in table.column_names if name in answers])
        added = formats.to_arrow(answers)
        for name in answers:
            table = table.append_column(name, added[name])
        formats.write_parquet(table, file)


class _Cells(Original):
    suffix = ".h5ad"

    def __init__(self, data: Any, dataset: Dataset) -> None:
        self.obs = data.obs if is_anndata(data) else load_h5ad(data, only_obs=True)
        super().__init__(data, dataset)

    def joined(self, predictions: pd.DataFrame) -> Any:
        return self._with(self._answers(predictions))

    def _with(self, answers: pd.DataFrame) -> Any:
        cells = self.data.to_memory(copy=True) if is_anndata(self.data) else load_h5ad(self.data)
        cells.obs = _beside(self.obs, formats.for_obs(answers))
        return cells

    def _shows_ids(self) -> bool:
        return self.dataset.options.id_column is None

    def _read(self) -> pd.DataFrame:
        return obs_table(self.obs)

    def _copy(self, answers: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
        import h5py

        if not is_anndata(self.data):
            shutil.copyfile(self.data, file.name)
            with h5py.File(file.name, "r+") as store:
                if store["obs"].attrs.get("encoding-version") == "0.2.0":
                    return _add_to_obs(store["obs"], formats.for_obs(answers))
        return formats.write_anndata(self._with(answers), file)


def _add_to_obs(obs: Any, answers: pd.DataFrame) -> None:
    for name, column in answers.items():
        anndata_for(name).io.write_elem(obs, name, column.values)
    obs.attrs["column-order"] = [name for name in obs.attrs["column-order"] if name not in answers] + list(answers)


def _beside(table: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """By position: the user's index may repeat."""
    joined = table.loc[:, np.array([name not in answers for name in table.columns.get_level_values(0)], dtype=bool)]
    return joined.assign(**{name: column.array for name, column in answers.items()})


def _holds_images(dataset: Dataset) -> bool:
    return dataset.kind == "images" and isinstance(dataset.items.items[0], bytes)


def _stamp(data: Any) -> tuple[int, int] | None:
    return (data.stat().st_size, data.stat().st_mtime_ns) if isinstance(data, Path) else None
