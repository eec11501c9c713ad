"""Every command as a whole process, and as a Python call."""

import compileall
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import osda
import osda_adapters

from . import inputs
from .jobs import Job
from .tables import header, row
from .timing import Timing, time_process

_ROUNDS = 3
_PLAIN = "A logistic regression script"


def commands(data: Path, scratch: Path) -> None:
    """Beside a plain script. They take turns, so that a slow spell of the machine falls on all alike."""
    for package in (osda, osda_adapters):  # as pip does, except in an editable install
        compileall.compile_dir(package.__path__[0], quiet=1)
    columns = []
    for task in _tasks(data, scratch):
        script = Path(__file__).with_name("plain_classifier.py")
        runs: dict[str, Callable[[], Timing]] = {
            _PLAIN: partial(time_process, sys.executable, script, task.source, task.target, scratch / "out.csv"),
            **{title: job.by_command for title, job in _jobs(task).items()},
        }
        rounds = [{title: run().seconds for title, run in runs.items()} for _ in range(_ROUNDS)]
        columns.append({title: median(seconds[title] for seconds in rounds) for title in runs})
    header("Job", "Features", "Ratio", "Tables", "Ratio")
    for title in columns[0]:
        cells = ((f"{column[title]:.2f} s", f"{column[title] / column[_PLAIN]:.2f}") for column in columns)
        row(title, *(cell for pair in cells for cell in pair))


def calls(data: Path, scratch: Path) -> None:
    """The same jobs from Python, after the imports, and the commands that have no counterpart in a plain script."""
    header("Job", "Features, Python", "Tables, Python")
    tasks = _tasks(data, scratch)
    on_features, on_tables = map(_jobs, tasks)
    for title, job in on_features.items():
        row(title, job.in_python(), on_tables[title].in_python())

    header("Command", "Whole process")
    row("`--help`", Job("--help").by_command())
    for task in tasks:
        model, out = task.source.with_suffix(".osda"), scratch / f"from{task.source.suffix}"
        row(f"`adapt` from a model, to {task.target.name}", Job("adapt", model, task.target, out=out).by_command())
    row("`demo`", Job("demo", out=scratch / "demo").by_command())
    config = Path(__file__).parents[2] / "configs" / "office31.yaml"
    sweep = {"data": data, "out": scratch / "sweep", "protocol": "office31-standard", "method": "ati"}
    for count in (1, 2):
        shutil.rmtree(scratch / "sweep", ignore_errors=True)
        row(f"`benchmark --jobs {count}`", Job("benchmark", config, jobs=count, **sweep).by_command())


def _tasks(data: Path, scratch: Path) -> tuple[inputs.Task, inputs.Task]:
    small = inputs.office31_features(data / "features" / "office31-resnet50", "webcam", "amazon", scratch / "office31")
    return small, inputs.tables(inputs.blobs(20_000, 200_000, 10, scratch / "large"), n_columns=64)


def _jobs(task: inputs.Task) -> dict[str, Job]:
    folder = task.source.parent
    run = folder / "run"
    return {
        "`adapt --no-report`": Job("adapt", task.source, task.target, out=run, report=False),
        "`adapt`": Job("adapt", task.source, task.target, out=run),
        "`evaluate`": Job("evaluate", run, task.truth),
        "`predict`": Job("predict", run / "model.osda", task.target, out=folder / "predictions.csv"),
        "`export`": Job("export", run / "model.osda", out=folder / "model.onnx"),
        "`train`": Job("train", task.source, out=task.source.with_suffix(".osda")),
        "`methods`": Job("methods"),
    }
