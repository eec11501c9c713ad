"""Arrays of features or small images, in memory or in ``.npz`` files."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from osda.data.dataset import Dataset, ReadOptions, Role, row_numbers
from osda.data.images import ImageSet
from osda.errors import InputError, listing
from osda.labels import as_labels


def read_npz(path: Path, role: Role, options: ReadOptions) -> Dataset:
    needed = {"source": ["X", "y"], "truth": ["y"]}.get(role, ["X"])
    wanted = [*needed, "id", *(["y"] if role == "any" else [])]
    try:
        with np.load(path, allow_pickle=False) as archive:
            names, arrays = archive.files, {name: archive[name] for name in wanted if name in archive}
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged, or holds pickled objects, which osda never loads ({error}). "
            "Save it with numpy.savez, with text as arrays of str."
        ) from error
    if absent := [name for name in needed if name not in arrays]:
        raise InputError(f"{path} has no array named {listing(absent)}. It holds {listing(names)}.")
    X = np.empty((len(arrays["y"]), 0)) if role == "truth" else arrays["X"]
    return from_arrays(str(path), X, arrays.get("y"), arrays.get("id"))


def from_arrays(name: str, X: Any, y: Any = None, ids: Any = None) -> Dataset:
    items = sparse.csr_array(X) if sparse.issparse(X) else as_labels(X)
    if items.ndim not in (2, 3, 4) or items.dtype.kind not in "fiub":
        raise InputError(
            f"{name}: X must hold numbers, as (rows, features) or (images, height, width[, channels]), "
            f"but it is {items.dtype} of shape {items.shape}."
        )
    n_rows = items.shape[0]
    labels = None if y is None else as_labels(y).ravel()
    ids = row_numbers(n_rows) if ids is None else as_labels(ids).ravel().astype(str)
    for part, values in (("y", labels), ("id", ids)):
        if values is not None and len(values) != n_rows:
            raise InputError(f"{name}: X has {n_rows:,} rows, but {part} has {len(values):,} entries.")
    try:
        return Dataset(name, ids, ImageSet.of(items) if items.ndim > 2 else items, labels)
    except ValueError as error:
        raise InputError(f"{name}: X has the shape of images, so {error}.") from error
