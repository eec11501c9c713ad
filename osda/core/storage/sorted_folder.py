"""A folder of copies of the user's files, in a subfolder for each label.

They are copies because an edit made through a link, hard or symbolic, would change the original.
"""

import json
import os
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock

from osda.core.digests import file_digest
from osda.core.errors import InputError, listing, note, warn
from osda.core.storage.outputs import Outputs

_RECEIPTS, _ORIGINS, _LOCK, _DRAFT = ".osda-sorted", ".osda-origins", ".osda-sorting", ".osda-copy"
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff<>:"/\\|?*]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]|conin\$|conout\$) *(\..*)?")
_MOST_BYTES = 180


class SortedFolder(Outputs):
    """Its receipts are apart from those of a run that shares the folder, since all that they name may be deleted."""

    option = "--sort-into"

    def __init__(self, folder: Path, force: bool = False) -> None:
        super().__init__(folder, force=force)
        self._ledgers = [self._path(_RECEIPTS)]

    def check_apart(self, inputs: Sequence[Path]) -> None:
        """Copies inside an input folder would be read as input next time."""
        here = self.folder.resolve()
        for path in inputs:
            if here.is_relative_to(path.resolve()) or (path.is_dir() and path.resolve().is_relative_to(here)):
                raise InputError(f"{self.folder} and the input {path} overlap. Choose a --sort-into folder beside it.")
        self.check_folder()
        self.check(self._earlier(), "choose another --sort-into")

    def check_files(self, files: Sequence[Path]) -> None:
        here = self.folder.resolve()
        if inside := [file for file in files if file.resolve().is_relative_to(here)]:
            raise InputError(f"{self.folder} holds the input {inside[0]}. Choose a --sort-into folder beside it.")
        needed = sum(file.stat().st_size for file in files if file.is_file())
        needed -= sum(self._path(name).stat().st_size for name in self._earlier())
        if needed > (free := shutil.disk_usage(next(place for place in (here, *here.parents) if place.exists())).free):
            raise InputError(
                f"The copies need {needed / 2**30:,.1f} GiB, and the disk of {self.folder} has {free / 2**30:,.1f}. "
                "Choose a --sort-into folder on another disk."
            )

    def fill(self, files: Sequence[Path], ids: Sequence[str], shelves: Sequence[tuple[str, ...]]) -> None:
        """Copy each file to its shelf, a folder and perhaps a subfolder, and remove the copies of an earlier sort."""
        self.folder.resolve().mkdir(parents=True, exist_ok=True)
        with FileLock(self._path(_LOCK)):
            self.force = False  # so that an edited copy is kept, even if it may be replaced
            earlier, digests = self._earlier(), list(map(file_digest, files))
            others = {_key(name): name for name in sorted(set(self._listed()).difference(earlier))}
            copies = self._names(files, ids, shelves, digests, others)
            stale = [name for name in earlier if name not in copies]
            self._keep_last_copies(earlier, set(digests))
            self.admit(dict.fromkeys(stale) | {name: digests[row] for name, row in copies.items()})
            self._remove(stale)
            origins = {name: str(files[row].absolute()) for name, row in copies.items()}
            self._path(_ORIGINS).write_text(json.dumps(origins))
            for name, row in copies.items():
                if not (path := self._path(name)).is_file() or file_digest(path) != digests[row]:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    self._path(_DRAFT).unlink(missing_ok=True)
                    shutil.copy2(files[row], self._path(_DRAFT))
                    self._path(_DRAFT).replace(path)
        if stale:
            note(f"{self.folder}: {len(stale):,} copies from an earlier sort are removed.")
        labelled = {_key(name).partition("/")[0] for name in (*copies, *earlier)}
        if stray := [name for key, name in others.items() if "/" in key and key.partition("/")[0] in labelled]:
            warn(f"{self.folder}: {len(stray):,} file(s) that osda did not put there are left: {listing(stray, 3)}.")

    def _names(
        self,
        files: Sequence[Path],
        ids: Sequence[str],
        shelves: Sequence[tuple[str, ...]],
        digests: list[bytes],
        others: dict[str, str],
    ) -> dict[str, int]:
        """The row that each copy is of. A name that several files have is replaced by the whole id."""
        folders: dict[tuple[str, ...], str] = {(): ""}
        taken, needed = set(others), {shelf[:depth] for shelf in set(shelves) for depth in (1, 2)}
        for shelf in sorted(needed, key=lambda shelf: (len(shelf), _safe(shelf[-1]) != shelf[-1], shelf)):
            folders[shelf] = _free(folders[shelf[:-1]] + _safe(shelf[-1]), "", taken) + "/"
        shared, copies = Counter(_key(file.name) for file in files), {}
        for row, (file, shelf) in enumerate(zip(files, shelves, strict=True)):
            stem = file.stem if shared[_key(file.name)] == 1 else ids[row].removesuffix(file.suffix).replace("/", "__")
            stem, suffix = folders[shelf] + _safe(stem), _FORBIDDEN.sub("_", file.suffix[1:])
            there = others.get(_key(f"{stem}.{suffix}"))  # the user may have moved this very image there
            if not (there and self._path(there).is_file() and file_digest(self._path(there)) == digests[row]):
                copies[_free(stem, f".{suffix}", taken)] = row
        return copies

    def _earlier(self) -> list[str]:
        """The files that osda put here. None is reached through a link, or lies outside."""
        named = {os.fsdecode(receipt.partition(b"  ")[2]) for receipt in self._receipts()}
        return (
            [name for name in self._listed() if name in named and not (self.folder / name).is_symlink()]
            if named
            else []
        )

    def _listed(self, below: str = "") -> Iterator[str]:
        """Files and links, down to the folders of groups."""
        with suppress(OSError), os.scandir(self._path(below)) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False) and below.count("/") < 2:
                    yield from self._listed(f"{below}{entry.name}/")
                elif not entry.name.startswith("."):
                    yield below + entry.name

    def _keep_last_copies(self, earlier: list[str], current: set[bytes]) -> None:
        """Once its original is gone or changed, a copy may be all that the user has of it."""
        origins = {}
        with suppress(OSError, ValueError):
            origins = json.loads(self._path(_ORIGINS).read_bytes())
        for name in earlier:
            if (digest := file_digest(self._path(name))) not in current:
                origin = Path(origins.get(name, ""))
                if not origin.is_file() or file_digest(origin) != digest:
                    self._keep_copy(name)

    def _remove(self, names: list[str]) -> None:
        for name in names:
            self._path(name).unlink()
        for parent in sorted({parent for name in names for parent in PurePosixPath(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                self._path(str(parent)).rmdir()


def _key(name: str) -> str:
    """What two names share if macOS or Windows takes them for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _safe(name: str) -> str:
    """One part of a path on every system, which is not hidden."""
    name = _FORBIDDEN.sub("_", _FORBIDDEN.sub("_", name).encode()[:_MOST_BYTES].decode(errors="ignore"))
    return f"_{name}" if not name or _DEVICE.fullmatch(name) else name


def _free(stem: str, suffix: str, taken: set[str]) -> str:
    names = (f"{stem} ({number}){suffix}" if number > 1 else stem + suffix for number in count(1))
    taken.add(_key(name := next(name for name in names if _key(name) not in taken)))
    return name
