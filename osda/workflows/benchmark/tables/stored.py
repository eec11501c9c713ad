"""The runs that benchmarks' folders hold."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from osda.core.errors import InputError, listing
from osda.workflows.benchmark.config import METRICS
from osda.workflows.benchmark.results import INCOMPLETE, RUNS
from osda.workflows.benchmark.tables.comparison import RUN

_NAMES = ["protocol", "method", "task", "set", "regime"]
_NEEDED = ["protocol", "method", "task", "split", "openness", "seed", "score"]
_NUMBERS = ["split", "openness", "seed", *METRICS, "cpu_seconds"]


def stored_runs(folders: Sequence[Path]) -> pd.DataFrame:
    """A row per run, with no ``score`` where it failed or was not done."""
    parts: list[pd.DataFrame] = []
    for folder in folders:
        if not (files := [path for name in (RUNS, INCOMPLETE) if (path := folder / name).is_file()]):
            raise InputError(f"{folder} has no {RUNS}. Name the --out folder of an `osda benchmark` that has finished.")
        parts += map(_read, files)
    runs = pd.concat(parts, ignore_index=True)
    if len(twice := runs[runs.duplicated(["protocol", "method", "set", *RUN])]):
        first = twice.iloc[0]
        raise InputError(
            f"{listing(folders)}: {first['method']} has the same run twice on {first['protocol']}, {first['task']}. "
            "Leave a folder out, or give the method another name in one of the configs."
        )
    return runs


def _read(path: Path) -> pd.DataFrame:
    """Names such as ``NA`` and ``007`` stay as they are."""
    mend = "Run `osda benchmark` again with --force to write it anew."
    try:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False)
        numbers = cells.reindex(columns=_NUMBERS).mask(lambda texts: texts == "").astype(float)
    except ValueError as error:
        raise InputError(f"{path} is not as osda wrote it: {error}. {mend}") from error
    if absent := [name for name in _NEEDED if name not in cells]:
        raise InputError(f"{path} lacks the columns {listing(absent)}. {mend}")
    return cells.reindex(columns=_NAMES, fill_value="").join(numbers)
