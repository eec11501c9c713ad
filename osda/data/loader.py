"""The one loader: any input that osda takes, as a ``Dataset``."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from osda.data import arrays, folders, tables
from osda.data.dataset import Dataset, ReadOptions, Role, row_numbers
from osda.data.images import ImageSet
from osda.errors import InputError

_READERS: dict[str, Callable[[Path, Role, ReadOptions], Dataset]] = {
    ".csv": tables.read_csv,
    ".parquet": tables.read_parquet,
    ".npz": arrays.read_npz,
}


def read(data: Any, role: Role, options: ReadOptions | None = None) -> Dataset:
    """Read a path, a data frame, an array or an ``(X, y)`` pair. A source and a truth come with labels."""
    dataset = _dispatch(data, role, options or ReadOptions())
    if not len(dataset):
        raise InputError(f"{dataset.name} has no rows.")
    if role in ("source", "truth") and dataset.labels is None:
        raise InputError(f"{dataset.name} has no labels. Pass it as a pair (X, y).")
    return dataset


def _dispatch(data: Any, role: Role, options: ReadOptions) -> Dataset:
    name = "the data" if role == "any" else f"the {role}"
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | PathLike):
        return _read_path(Path(data), role, options)
    if isinstance(data, pd.DataFrame):
        return tables.from_frame(name, data, role, options)
    if isinstance(data, ImageSet):
        return Dataset(name, row_numbers(len(data)), data)
    X, y = data if isinstance(data, tuple) else (data, None)
    return arrays.from_arrays(name, X, None if role == "target" else y)


def _read_path(path: Path, role: Role, options: ReadOptions) -> Dataset:
    if path.is_dir():
        return folders.read_folder(path, role)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: osda reads image folders and files that end in {', '.join(_READERS)}.")
    return _READERS[path.suffix.lower()](path, role, options)
