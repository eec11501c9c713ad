"""Every command as a whole process, and as a Python call."""

import shutil
import sys
from pathlib import Path

from . import inputs
from .jobs import Job
from .tables import header, row
from .timing import Timing, time_process

_REPEATS = 3


def commands(data: Path, scratch: Path) -> None:
    small = inputs.office31_features(data / "features" / "office31-resnet50", "webcam", "amazon", scratch / "office31")
    large = inputs.tables(inputs.blobs(20_000, 200_000, 10, scratch / "large"), n_columns=64)
    header("Job", "Features, command", "Python", "Tables, command", "Python")
    script = Path(__file__).with_name("plain_classifier.py")
    plain = [
        time_process(sys.executable, script, task.source, task.target, scratch / "out.csv") for task in (small, large)
    ]
    row("A scikit-learn script that does not adapt", plain[0], "", plain[1], "")
    on_features, on_tables = _jobs(small, scratch / "office31"), _jobs(large, scratch / "large")
    for title, job in on_features.items():
        row(title, _median(job), job.in_python(), on_tables[title].by_command(), on_tables[title].in_python())

    header("Command", "Whole process")
    for command in ("--help", "methods"):
        row(f"`{command}`", _median(Job(command)))
    row("`demo`", Job("demo", out=scratch / "demo").by_command())
    config = Path(__file__).parents[2] / "configs" / "office31.yaml"
    sweep = {"data": data, "out": scratch / "sweep", "protocol": "office31-standard", "method": "ati"}
    for count in (1, 2):
        shutil.rmtree(scratch / "sweep", ignore_errors=True)
        row(f"`benchmark --jobs {count}`", Job("benchmark", config, jobs=count, **sweep).by_command())


def _jobs(task: inputs.Task, folder: Path) -> dict[str, Job]:
    run, model = folder / "run", folder / "source.osda"
    return {
        "`adapt --no-report`": Job("adapt", task.source, task.target, out=run, report=False),
        "`adapt`": Job("adapt", task.source, task.target, out=run),
        "`evaluate`": Job("evaluate", run, task.truth),
        "`predict`": Job("predict", run / "model.osda", task.target, out=folder / "predictions.csv"),
        "`export`": Job("export", run / "model.osda", out=folder / "model.onnx"),
        "`train`": Job("train", task.source, out=model),
        "`adapt` from a model": Job("adapt", model, task.target, out=run),
    }


def _median(job: Job) -> Timing:
    return sorted((job.by_command() for _ in range(_REPEATS)), key=lambda timing: timing.seconds)[_REPEATS // 2]
