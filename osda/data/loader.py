"""The one loader: any input that osda takes, as a ``Dataset``."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from osda.core.errors import InputError
from osda.data import arrays, image_lists, table_files
from osda.data.dataset import Dataset, Placement, ReadOptions, Role, row_numbers
from osda.data.delimited import find_delimited, read_decimal_commas
from osda.data.folders import read_folder
from osda.data.image_tables import read_table
from osda.data.images import ImageSet, is_image_name
from osda.data.limits import check_file_size, check_label_lengths
from osda.data.matlab import read_mat
from osda.data.numpy_files import load_npy, read_npy, read_npz
from osda.data.single_cell import from_anndata, is_anndata, read_h5ad
from osda.data.svmlight import read_svmlight
from osda.data.text_files import COMPRESSIONS, open_text

_READERS: dict[str, Callable[[Path, Role, ReadOptions], Dataset]] = {
    ".npz": read_npz,
    ".npy": read_npy,
    ".mat": read_mat,
    ".h5ad": read_h5ad,
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], read_svmlight),
}
_TABLE_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    **dict.fromkeys([".parquet", ".pq"], table_files.read_parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], table_files.read_json),
}
_WORKBOOKS, _DELIMITED = (".xlsx", ".xlsm"), (".csv", ".tsv", ".tab")
_ADVICE = {
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "Save it as .xlsx or CSV."),
    **dict.fromkeys([".pkl", ".pickle", ".pt", ".pth", ".joblib"], "It is a pickle, which can run code. Save an .npz."),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar"], "Unpack it, and pass the folder or file inside."),
    **dict.fromkeys([".h5", ".hdf5", ".loom", ".rds", ".feather", ".arrow"], "Save it as .npz, Parquet or .h5ad."),
    ".osda": "It is a model, not data.",
}
_SVMLIGHT_LINE = re.compile(r"\S+(\s+(qid|-?\d+):[^\s:]+)+\s*(#.*)?")


def read(data: Any, role: Role, options: ReadOptions | None = None) -> Dataset:
    """Read a path, a data frame, an array, a list of texts or images, or an ``(X, y)`` pair of any of them.

    A source and a truth come with labels.
    """
    options = replace(options or ReadOptions(), class_numbers=None)  # each file has its own
    dataset = _dispatch("the data" if role == "any" else f"the {role}", data, role, options)
    if not len(dataset):
        raise InputError(f"{dataset.name} has no rows.")
    if role != "truth" and dataset.kind == "array" and not dataset.items.shape[1]:
        raise InputError(f"{dataset.name} has no features.")
    if role in ("source", "truth") and dataset.labels is None:
        raise InputError(f"{dataset.name} has no labels. Pass it as a pair (X, y).")
    if role != "target" and dataset.labels is not None:
        check_label_lengths(dataset.name, dataset.labels)
    return dataset


def _dispatch(name: str, data: Any, role: Role, options: ReadOptions) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | PathLike):
        return _read_path(Path(data).expanduser(), role, options)
    if isinstance(data, pd.DataFrame):
        return read_table(name, table_files.numbered(data), role, options)
    if is_anndata(data):
        return from_anndata(name, data, role, options)
    if isinstance(data, ImageSet):
        return Dataset(name, row_numbers(len(data)), data)
    if isinstance(data, tuple) and len(data) == 2:
        return _from_pair(name, data[0], None if role == "target" else data[1], role, options)
    if role == "truth":
        if isinstance(data, dict):
            return arrays.from_arrays(name, None, list(data.values()), list(data))
        return arrays.from_arrays(name, None, data, _own_index(data))
    return _from_items(name, data, options)


def _from_pair(name: str, X: Any, y: Any, role: Role, options: ReadOptions) -> Dataset:
    if y is None:
        return _dispatch(name, X, "target", options)
    labels = arrays.one_label_per_row(load_npy(Path(y)) if isinstance(y, str | PathLike) else y)
    n_rows = len(X) if isinstance(X, pd.DataFrame) else len(dataset := _dispatch(name, X, "target", options))
    if len(labels) != n_rows:
        raise InputError(f"{name}: X has {n_rows:,} rows, but y has {len(labels):,} entries.")
    if isinstance(X, pd.DataFrame):
        column = options.label_column or str(getattr(y, "name", None) or "label")
        dataset = _dispatch(name, X.assign(**{column: labels}), role, replace(options, label_column=column))
    return replace(dataset, labels=labels)


def _from_items(name: str, items: Any, options: ReadOptions) -> Dataset:
    is_sequence = isinstance(items, list | tuple | pd.Series) or (isinstance(items, np.ndarray) and items.ndim == 1)
    first = next(iter(items), None) if is_sequence else None
    if isinstance(first, str | PathLike) and is_image_name(str(first)):
        return Dataset(name, np.array(list(map(str, items)), dtype=object), ImageSet(list(map(Path, items))))
    if isinstance(first, Image.Image):
        return Dataset(name, row_numbers(len(items)), ImageSet.of(list(items)))
    if isinstance(first, str):
        column = options.text_column or "text"
        frame = table_files.numbered(pd.DataFrame({column: list(items)}))
        return Dataset(name, row_numbers(len(frame)), frame, options=replace(options, text_column=column))
    return arrays.from_arrays(name, items)


def _own_index(labels: Any) -> Any:
    return labels.index if isinstance(labels, pd.Series) and labels.index.dtype.kind == "O" else None


def _read_path(path: Path, role: Role, options: ReadOptions) -> Dataset:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    suffix = format_suffix(path)
    if path.is_dir() and suffix != ".parquet":
        return read_folder(path, role, options)
    if is_image_name(path.name):
        return Dataset(str(path), np.array([path.name], dtype=object), ImageSet([path]))
    if suffix in _ADVICE:
        raise InputError(f"{path}: osda does not read {suffix} files. {_ADVICE[suffix]}")
    if suffix not in (".npy", ".npz"):  # those are mapped
        check_file_size(path)
    if suffix in _READERS:
        return _READERS[suffix](path, role, options)
    if suffix not in (*_TABLE_READERS, *_WORKBOOKS):
        line = _first_line(path)
        if suffix not in _DELIMITED and _SVMLIGHT_LINE.fullmatch(line):
            return read_svmlight(path, role, options)
        if image_lists.is_list_line(line):
            return image_lists.read_image_list(path, role, options)
    named = [name for name in (options.label_column, options.id_column, options.text_column) if name]
    frame, placement = read_table_file(path, named)
    return replace(read_table(str(path), frame, role, options, path), placement=placement)


def format_suffix(path: Path) -> str:
    """``.csv`` for ``a.CSV`` and for ``a.csv.gz``."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def holds_arrays(path: Path) -> bool:
    return format_suffix(path) in _READERS


def read_table_file(path: Path, as_typed: Collection[str] = ()) -> tuple[pd.DataFrame, Placement | None]:
    """A table of any format, with all its columns. Those in ``as_typed`` are not taken for numbers."""
    if (suffix := format_suffix(path)) in _TABLE_READERS:
        return _TABLE_READERS[suffix](path), None
    if suffix not in _WORKBOOKS:
        return find_delimited(path, as_typed)
    frame, placement = table_files.find_in_workbook(path)
    read_decimal_commas(path, frame, as_typed)
    return frame, placement


def _first_line(path: Path) -> str:
    """The first with more than a label, since an svmlight row of zeros has nothing else."""
    with open_text(path, quiet=True) as file:
        lines = (line for line in map(str.strip, file) if line and not line.startswith("#"))
        return next((line for line in lines if not line.lstrip("+-").isdecimal()), "")
