"""What follows the first run, and the methods of recent papers, on an input and on one ten times as large."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import osda
from osda.contract import registry

from . import inputs
from .jobs import TOOLKIT, Job
from .tables import header, row
from .timing import time_call

_SIZES = (1000, 10_000), (10_000, 100_000)
_RECENT = "ovanet dance mlnet uniot oslpp glc lead energy max-logit mahalanobis knn vim"


def later_rounds(data: Path, scratch: Path) -> None:
    header("Job", "Small, Python", "Command", "Large, Python", "Command")
    tasks = _tasks(scratch)
    small, large = map(_jobs, tasks)
    for title, job in small.items():
        row(title, *(timing for each in (job, large[title]) for timing in (each.in_python(), each.by_command())))
    timings = [time_call(_select, task, ["ati", "oslpp", "partial-ot"], imports=TOOLKIT) for task in tasks]
    row("`select` among three", timings[0], "", timings[1], "")


def recent_methods(data: Path, scratch: Path) -> None:
    header("Method", "Small, Python", "Large, command")
    tasks = _tasks(scratch)
    for name in _RECENT.split():
        small, large = (Job("adapt", t.source, t.target, method=name, out=scratch / "run", report=False) for t in tasks)
        row(f"`{name}`", small.in_python((*TOOLKIT, registry.method_class(name).__module__)), large.by_command())


def _tasks(scratch: Path) -> list[inputs.Task]:
    return [inputs.blobs(n_source, n_target, 10, scratch / str(n_target)) for n_source, n_target in _SIZES]


def _jobs(task: inputs.Task) -> dict[str, Job]:
    folder, truth = task.source.parent, np.load(task.truth)["y"][:80]
    labels, later = folder / "labels.csv", folder / "later.npy"
    pd.DataFrame({"id": range(len(truth)), "label": np.where(truth < 10, truth, -1)}).to_csv(labels, index=False)
    np.save(later, np.load(task.target) + 0.1)
    return {
        "`adapt`": Job("adapt", task.source, task.target, out=folder / "first"),
        "With 80 labels": Job("adapt", task.source, task.target, target_labels=labels, out=folder / "taught"),
        "The next batch": Job("adapt", folder / "taught", later, out=folder / "next"),
    }


def _select(task: inputs.Task, candidates: Sequence[str]) -> None:
    X, y, X_target, _ = task.arrays()
    osda.select(candidates, X, y, X_target=X_target)
