"""The rule for every output: osda replaces only a file that it wrote, that is unchanged, and that is not an input.

A file is known by a receipt, a line with its SHA-256 and its name. Receipts are only ever added, and before their file
takes its place, so a kill at any moment leaves a file that has one.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_state_path

from osda.core.digests import file_digest
from osda.core.errors import InputError, listing, note, warn
from osda.core.storage.atomic import replacing

RECEIPTS = ".osda-receipts"

_FILE_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".json", ".jsonl", ".xls", ".xlsx", ".parquet", ".npy", ".npz", ".mat", ".h5", ".h5ad"),
    *(".osda", ".onnx", ".pt", ".pth", ".pkl", ".html", ".md", ".pdf", ".png", ".zip", ".tar", ".gz"),
}


class Outputs:
    """The files that a job writes in a folder, which holds their receipts so that it can be moved or copied.

    Parameters
    ----------
    inputs
        What the job was given. Paths count, also inside lists and tuples.
    claimed
        Files that the folder says are osda's. One with no receipt cannot be checked, so it is copied, not refused.
    """

    option = "--out"

    def __init__(
        self, folder: Path, inputs: Iterable[object] = (), force: bool = False, claimed: Collection[str] = ()
    ) -> None:
        self.folder, self.force, self.claimed = folder, force, claimed
        self._inputs = list(inputs)
        self._ledgers = [self._path(RECEIPTS)]
        self._copies: Path | None = None
        self._copied: set[bytes] = set()

    def check_folder(self) -> None:
        if self.folder.suffix.lower() in _FILE_SUFFIXES and not self.folder.exists():
            raise InputError(
                f"{self.option} names a folder here, so {self.folder} should not end in {self.folder.suffix}."
            )
        _check_writable(self.folder, self.option)

    def check(self, names: Iterable[str], mend: str = "choose another --out") -> None:
        """Refuse, before any work is done, to replace or delete what the rule protects."""
        receipts = self._receipts()
        unchecked = set(map(os.fsencode, self.claimed)) - {receipt.partition(b"  ")[2] for receipt in receipts}
        foreign = []
        for name in names:
            if self._path(name).is_dir():
                raise InputError(f"{self.folder / name} is a folder, where osda writes a file. Move it, or {mend}.")
            if self.force or not (receipt := self._present(name)):
                continue
            if self._is_input(name):
                raise InputError(f"{self.folder / name} is also an input. To keep it, {mend}.")
            if receipt not in receipts and os.fsencode(name) not in unchecked:
                foreign.append(self.folder / name)
        if foreign:
            raise InputError(
                f"{listing(foreign)}: changed since osda wrote it, or not on record as this command's output. "
                f"Move it, {mend}, or pass --force (force=True in Python) to replace it."
            )

    def admit(self, digests: Mapping[str, bytes | None]) -> None:
        """Call just before files with these digests take the names. ``None`` is for a file that will be deleted.

        It is too late to refuse without wasting the work, so a file that was changed since ``check`` is copied.
        """
        receipts = self._receipts()
        new = {_receipt(name, digest) for name, digest in digests.items() if digest}
        for name in digests:
            if (old := self._present(name)) is None or old in new or old in self._copied:
                continue
            if self._is_input(name) or not (self.force or old in receipts):
                self._keep_copy(name)
                self._copied.add(old)
        if added := sorted(new - receipts):
            self._record(b"\n" + b"\n".join(added))  # a line that a kill cut short does not spoil the next

    def is_unchanged(self, name: str) -> bool:
        """Whether the file is as osda wrote it."""
        return self._present(name) in self._receipts()

    def is_free(self, name: str) -> bool:
        """Whether a file can take this name with nothing lost, and no need of ``force``."""
        return not self._path(name).exists() or (self.is_unchanged(name) and not self._is_input(name))

    def replacing(self, name: str) -> AbstractContextManager[BinaryIO]:
        return replacing(self.folder / name, lambda draft: self.admit({name: file_digest(draft)}))

    def write(self, name: str, content: bytes) -> None:
        with self.replacing(name) as file:
            file.write(content)

    def write_many(self, files: Mapping[str, bytes]) -> None:
        """For thousands of small files, each of which is written in one call and not synced."""
        self.admit({name: hashlib.sha256(content).digest() for name, content in files.items()})
        for name, content in files.items():
            self._path(name).parent.mkdir(parents=True, exist_ok=True)
            self._path(name).write_bytes(content)

    def _path(self, name: str) -> Path:
        """Resolved, since ``absent/../a.csv`` does not exist until ``absent`` is made."""
        return (self.folder / name).resolve()

    def _present(self, name: str) -> bytes | None:
        """The receipt that the present file needs. A pipe or an empty file holds nothing to lose."""
        path = self._path(name)
        return _receipt(name, file_digest(path)) if path.is_file() and path.stat().st_size else None

    def _is_input(self, name: str) -> bool:
        return _identity(self._path(name)) in self._input_files

    @cached_property
    def _input_files(self) -> set[tuple[int, int] | None]:
        return set(map(_identity, _paths_among(self._inputs)))

    def _receipts(self) -> set[bytes]:
        receipts: set[bytes] = set()
        for ledger in self._ledgers:
            with suppress(OSError):
                receipts.update(ledger.read_bytes().splitlines())
        return receipts

    def _record(self, lines: bytes) -> None:
        _append(self._ledgers[0], lines)

    def _keep_copy(self, name: str) -> None:
        if self._copies is None:
            self._copies = next(path for n in count(1) if not (path := self._path(f"osda-kept-{n}")).exists())
            note(f"What may be your work is copied to {self.folder / self._copies.name} before it is replaced.")
        (self._copies / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(self._path(name), self._copies / name)


class OutputFile(Outputs):
    """A lone file. Its receipt is kept with the user's application data, so that nothing is put beside it.

    ``suffixes`` are those that name its format, the usual one first.
    """

    def __init__(
        self, path: str | os.PathLike[str], suffixes: list[str], inputs: Iterable[object] = (), force: bool = False
    ) -> None:
        path = Path(path)
        if path.suffix.lower() not in suffixes:
            endings = " or ".join(filter(None, suffixes))
            raise InputError(f"{path} should end in {endings}, since osda writes no other format here.")
        super().__init__(path.parent, inputs, force)
        self.name = path.name
        # A container's home is often read-only or thrown away, while its cache is kept.
        homes = user_state_path("osda"), os.environ.get("OSDA_CACHE")
        self._ledgers = [Path(home, RECEIPTS) for home in homes if home]

    def check_file(self) -> None:
        if (path := self.folder / self.name).is_file() or not path.exists():
            _check_writable(self._path(self.name).parent, self.option)
        self.check([self.name])

    def writing(self) -> AbstractContextManager[BinaryIO]:
        return self.replacing(self.name)

    def _record(self, lines: bytes) -> None:
        errors = []
        for ledger in self._ledgers:
            try:
                _append(ledger, lines)
            except OSError as error:
                errors.append(error)
        if len(errors) == len(self._ledgers):
            warn(f"Replacing {self.name} will need --force ({errors[0]}). Set OSDA_CACHE to a writable folder.")


def _receipt(name: str, digest: bytes) -> bytes:
    return os.fsencode(f"{digest.hex()}  {name}")


def _append(path: Path, lines: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(lines)


def _paths_among(inputs: Iterable[object]) -> Iterator[str]:
    for given in inputs:
        if isinstance(given, list | tuple):
            yield from _paths_among(given)
        elif isinstance(given, str | os.PathLike):
            yield os.fspath(given)


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every link to a file and every spelling of its path."""
    try:
        status = Path(path).expanduser().stat()
    except (OSError, ValueError, RuntimeError):  # a text or a backbone's name
        return None
    return status.st_dev, status.st_ino


def _check_writable(folder: Path, option: str) -> None:
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, where {option} needs a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing} cannot be written to. Choose another {option}.")
