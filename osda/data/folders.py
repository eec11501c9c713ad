"""Folders of images: ``class/file`` where labels are needed, any layout for a target."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from osda.arrays import Array
from osda.data.dataset import Dataset, Role
from osda.data.images import ImageSet
from osda.errors import InputError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".avif"}


def read_folder(folder: Path, role: Role) -> Dataset:
    files = list(_walk(folder, frozenset()))
    if not files:
        raise InputError(
            f"{folder} holds no images. osda reads files such as .jpg, .png, .webp and .tif, at any depth."
        )
    relative = [file.relative_to(folder) for file in files]
    ids = np.array([path.as_posix() for path in relative], dtype=object)
    unlabelled = role == "target" or (role == "any" and not any(path.parent.parts for path in relative))
    return Dataset(str(folder), ids, ImageSet(files), None if unlabelled else _labels(folder, relative))


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """The images below a folder, in order of name. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if real in ancestors:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry.path)
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _walk(path, ancestors | {real})
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path


def _labels(folder: Path, files: list[Path]) -> Array:
    """The name of the first folder in which the files' paths differ, or of the last if they never do."""
    parents = [file.parent.parts for file in files]
    if not any(parents):
        raise InputError(f"{folder} has no class folders. Put each image in a folder named for its class.")
    depth = max(map(len, parents))
    names = ({parts[level] for parts in parents if len(parts) > level} for level in range(depth))
    level = next((level for level, found in enumerate(names) if len(found) > 1), depth - 1)
    return np.array([parts[level] if len(parts) > level else None for parts in parents], dtype=object)
