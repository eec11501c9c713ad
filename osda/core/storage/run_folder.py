"""A run folder changes from one whole run to the next, and its other files are never touched."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from osda.core.digests import file_digest
from osda.core.errors import InputError, note
from osda.core.storage.atomic import write_file
from osda.core.storage.outputs import Outputs

FORMAT_VERSION = 1

PREDICTIONS, SUMMARY, MODEL, REPORT = "predictions.csv", "summary.json", "model.osda", "report.html"
BASELINE, REVIEW = "report-baseline.npz", "review.csv"
JOINED = "predictions-joined"
_JOINED_FILES = [JOINED + suffix for suffix in (".csv", ".tsv", ".parquet", ".xlsx", ".h5ad", ".jsonl")]

# The summary moves last: while it is still in the ready folder, the move is unfinished.
_FILES = (PREDICTIONS, MODEL, REPORT, BASELINE, *_JOINED_FILES, SUMMARY)
_LOCK, _DRAFT, _READY = ".osda-lock", ".osda-draft", ".osda-ready"


def run_outputs(folder: Path, inputs: Iterable[object] = (), force: bool = False) -> Outputs:
    return Outputs(folder, inputs, force, claimed=(_summary_in(folder) or {}).get("files", []))


def check_run_folder(outputs: Outputs) -> None:
    outputs.check_folder()
    # Listed first: a run that wrote any of these had made the lock by then, so it is waited for.
    present = [name for name in _FILES if (outputs.folder / name).resolve().exists()]
    with _turn_to_read(outputs.folder):
        outputs.check(present)


@contextmanager
def writing_run(outputs: Outputs, summary: dict[str, Any]) -> Iterator[Path]:
    """A draft folder to write a run's files into. They take the earlier run's place once the block has finished.

    Runs that share a folder take turns, and the last one stays.
    """
    folder = outputs.folder
    folder.mkdir(parents=True, exist_ok=True)
    with _draft_in(folder) as draft:
        _finish_move(Outputs(folder))
        yield draft
        _spare_filled_reviews(outputs, draft)
        files = sorted([SUMMARY, *(file.name for file in draft.iterdir())])
        content = {"osda_run_format": FORMAT_VERSION, **summary, "files": files}
        write_file(draft / SUMMARY, f"{json.dumps(content, indent=2, default=_plain)}\n".encode())
        outputs.admit(_digests_in(draft))
        # From this rename on the run counts as written: whoever opens the folder next completes the move.
        draft.rename(folder / _READY)
        _finish_move(outputs)


@contextmanager
def reading_run(folder: Path) -> Iterator[dict[str, Any]]:
    """The run's summary. No other run replaces the folder's files until the block has finished."""
    with _turn_to_read(folder):
        summary = _summary_in(folder)
        if summary is None:
            raise InputError(f"{folder} is not a run folder: it has no {SUMMARY} written by `osda adapt`.")
        if summary["osda_run_format"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer osda. Upgrade osda to open it.")
        yield summary


def replace_file(outputs: Outputs, name: str, content: bytes) -> None:
    """Change one file of a run in a single step. Call it inside ``reading_run``."""
    with _draft_in(outputs.folder) as draft:
        write_file(draft / name, content)
        outputs.admit({name: file_digest(draft / name)})
        (draft / name).replace(outputs.folder / name)


def review_name(summary: dict[str, Any]) -> str | None:
    """The file that holds this run's review. Runs of 0.1.0 have none."""
    return next((name for name in summary["files"] if re.fullmatch(r"review(-\d+)?\.csv", name)), None)


def next_review_name(outputs: Outputs) -> str:
    """The file that a run into this folder will write its review to."""
    return next(filter(outputs.is_free, chain([REVIEW], (f"review-{number}.csv" for number in count(2)))))


def holds_run(folder: Path) -> bool:
    return _summary_in(folder) is not None


def read_summary(folder: Path) -> dict[str, Any]:
    with reading_run(folder) as summary:
        return summary


@contextmanager
def _turn_to_read(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        if (folder / _LOCK).exists() or holds_run(folder):
            with suppress(OSError):  # a read-only folder cannot be locked
                stack.enter_context(_lock(folder))
        _finish_move(Outputs(folder))
        yield


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """Only the holder of the lock has a draft, so one that is already there was left by a killed run."""
    draft = folder / _DRAFT
    with _lock(folder):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _lock(folder: Path) -> BaseFileLock:
    """A thread that holds it may take it again. The system releases it if the process is killed."""
    return FileLock(folder.resolve() / _LOCK, is_singleton=True)


def _spare_filled_reviews(outputs: Outputs, draft: Path) -> None:
    """A filled review is the user's work. It stays where it is, even under ``force``, and the new one is numbered."""
    name = next_review_name(outputs)
    if name != REVIEW and (draft / REVIEW).exists():
        (draft / REVIEW).rename(draft / name)
        note(f"{outputs.folder / REVIEW} is left as it is. This run's rows to label are in {name}.")


def _names_in(draft: Path) -> list[str]:
    """The files that the draft replaces or deletes, in the order of the move."""
    return [*(file.name for file in draft.glob("review*.csv")), *_FILES]


def _digests_in(draft: Path) -> dict[str, bytes | None]:
    return {name: file_digest(draft / name) if (draft / name).exists() else None for name in _names_in(draft)}


def _finish_move(outputs: Outputs) -> None:
    folder, ready = outputs.folder, outputs.folder / _READY
    if not ready.is_dir():
        return
    if new := _summary_in(ready):
        outputs.admit(_digests_in(ready))  # after a kill, the earlier run's files may have been edited
        for name in _names_in(ready):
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
