"""Where a job's answers go: a file of any format, the user's own table, or folders of images."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from osda.core.errors import InputError, note, warn
from osda.core.processes import check_for_all, is_main_process
from osda.core.storage.atomic import replacing
from osda.core.storage.outputs import OutputFile
from osda.core.storage.run_folder import JOINED, holds_run
from osda.core.storage.sorted_folder import SortedFolder
from osda.data.dataset import KINDS, Dataset
from osda.data.loader import holds_arrays
from osda.data.predictions import ANSWERS, rounded
from osda.data.writing import formats
from osda.data.writing.originals import Original, check_joinable, original_of


class Delivery:
    """Refuses what it can tell at once when it is made, and the rest in ``prepare``, before any fit or embedding.

    Parameters
    ----------
    data
        The items, as the user gave them.
    inputs
        The job's other inputs.
    """

    def __init__(
        self,
        data: Any,
        inputs: Sequence[Any],
        out: str | PathLike[str] | None,
        join: bool,
        sort_into: str | PathLike[str] | None,
        force: bool,
    ) -> None:
        self.data, self.join = data, join
        self.file = None if out is None else OutputFile(out, formats.SUFFIXES, [data, inputs], force)
        self.sorted = None if sort_into is None else SortedFolder(Path(sort_into), force)
        self.original: Original | None = None
        if join:
            check_joinable(data)
        if self.file:
            check_for_all(self.file.check_file)
        if folder := self.sorted:
            paths = [Path(given).expanduser() for given in (data, *inputs) if isinstance(given, str | PathLike)]
            if isinstance(data, str | PathLike) and holds_arrays(paths[0]):
                raise _no_files(str(data), "arrays")
            check_for_all(lambda: folder.check_apart([path for path in paths if not holds_run(path)]))

    def prepare(self, dataset: Dataset, run_folder: Path | None = None) -> None:
        """``dataset`` is what was read from the data."""
        self.dataset, path = dataset, self.file and self.file.folder / self.file.name
        if self.join:
            self.original = original_of(self.data, dataset)
            if path := run_folder / (JOINED + self.original.suffix) if run_folder else path:
                self.original.check(path)
        elif path:
            formats.check_shape(path, len(dataset), 1 + len(ANSWERS))
            formats.check_cells(path, pd.DataFrame({"id": dataset.ids}))
        if folder := self.sorted:
            if dataset.kind != "images":
                raise _no_files(dataset.name, KINDS[dataset.kind])
            if not all(isinstance(item, Path) for item in dataset.items.items):
                raise _no_files(dataset.name, "its images within itself")
            check_for_all(lambda: folder.check_files(dataset.items.items))

    def add_to_run(self, draft: Path, predictions: pd.DataFrame) -> None:
        if self.original:
            try:
                with replacing(draft / (JOINED + self.original.suffix)) as file:
                    self.original.write(predictions, file, self.original.suffix)
            except Exception as error:  # hours of training are at stake
                warn(f"The run is saved, but not the joined table, which `osda predict --join` also writes: {error}")

    def deliver(self, predictions: pd.DataFrame) -> None:
        if self.file and is_main_process():
            suffix = Path(self.file.name).suffix.lower()
            with self.file.writing() as file:
                if self.original:
                    self.original.write(predictions, file, suffix)
                else:
                    table = rounded(predictions.drop(columns="id") if suffix == ".h5ad" else predictions)
                    formats.write_table(table, self.dataset.ids, file, suffix)
        if self.sorted and is_main_process():
            named = predictions[predictions["label"].notna()]
            shelves = [
                (str(label),) if pd.isna(group) else (str(label), f"group-{group}")
                for label, group in zip(named["label"], named["group"], strict=True)
            ]
            self.sorted.fill([self.dataset.items.items[row] for row in named.index], named["id"].tolist(), shelves)
            note(f"Copied {len(named):,} images into {self.sorted.folder}")


def _no_files(name: str, content: str) -> InputError:
    return InputError(
        f"--sort-into copies image files, and {name} holds {content}. Pass a folder, list or table of image files, or "
        "leave it out. For a table there is --join."
    )
