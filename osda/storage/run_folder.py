"""A run folder changes from one whole run to the next, and its other files are never touched."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from osda.errors import InputError, listing

FORMAT_VERSION = 1

PREDICTIONS, SUMMARY, MODEL, REPORT = "predictions.csv", "summary.json", "model.osda", "report.html"

_FILES = (PREDICTIONS, MODEL, REPORT, SUMMARY)
_READY = ".osda-ready"


def check_run_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder in which a run would replace something that osda did not write."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. --out names a folder.")
    _finish_move(folder)
    ours = (_summary_in(folder) or {}).get("files", [])
    if foreign := [name for name in _FILES if (folder / name).exists() and name not in ours]:
        raise InputError(
            f"{folder} holds {listing(foreign)}, not from an osda run. Move that, or choose another --out."
        )


@contextmanager
def writing_run(folder: Path, summary: dict[str, Any]) -> Iterator[Path]:
    """A draft folder to write a run's files into. They take the earlier run's place once the block has finished."""
    check_run_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".osda-draft-", dir=folder))
    try:
        yield draft
        files = sorted([SUMMARY, *(file.name for file in draft.iterdir())])
        content = {"osda_run_format": FORMAT_VERSION, **summary, "files": files}
        (draft / SUMMARY).write_text(json.dumps(content, indent=2, default=_plain) + "\n", encoding="utf-8")
        # From this rename on the run counts as written: whoever opens the folder next completes the move.
        draft.rename(folder / _READY)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _finish_move(folder)


def holds_run(folder: Path) -> bool:
    return _summary_in(folder) is not None


def read_summary(folder: Path) -> dict[str, Any]:
    _finish_move(folder)
    summary = _summary_in(folder)
    if summary is None:
        raise InputError(f"{folder} is not a run folder: it has no {SUMMARY} written by `osda adapt`.")
    if summary["osda_run_format"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer osda. Upgrade osda to open it.")
    return summary


def _finish_move(folder: Path) -> None:
    ready = folder / _READY
    if not ready.is_dir():
        return
    if new := _summary_in(ready):
        for name in _FILES:
            if name not in new["files"]:
                (folder / name).unlink(missing_ok=True)
            elif (ready / name).exists():
                (ready / name).replace(folder / name)
    ready.rmdir()


def _summary_in(folder: Path) -> dict[str, Any] | None:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return None
    return summary if isinstance(summary, dict) and "osda_run_format" in summary else None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
