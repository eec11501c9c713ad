"""Writing that leaves the old file or the new one, never a part."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from osda.errors import InputError


def check_output(path: Path, *inputs: object) -> None:
    """Refuse, before any work is done, to write a file over a folder or over one of the job's own inputs."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. --out names a file.")
    for given in inputs:
        if isinstance(given, str | os.PathLike) and Path(given).resolve() == path.resolve():
            raise InputError(f"--out {path} is also an input, which would be lost. Choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of ``path`` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
