"""A piece of work, stated once and timed through either interface."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import osda

from .timing import Timing, time_call, time_process

TOOLKIT = ("osda.workflows.adapt", "osda.workflows.embed")
NETWORKS = (*TOOLKIT, "timm", "torch._dynamo")


class Job:
    """``osda COMMAND ARGUMENTS --OPTION VALUE``, or the Python call that does the same."""

    def __init__(self, command: str, *arguments: Path, **options: Any) -> None:
        self.command, self.arguments, self.options = command, arguments, options

    def by_command(self) -> Timing:
        flags: list[object] = []
        for name, value in self.options.items():
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            flags += [f"--no-{name}"] if value is False else [f"--{name.replace('_', '-')}", text]
        return time_process(sys.executable, "-m", "osda", self.command, *self.arguments, *flags)

    def in_python(self, imports: Sequence[str] = TOOLKIT) -> Timing:
        return time_call(self.call, imports=imports)

    def call(self) -> None:
        if self.command == "predict":
            osda.load(self.arguments[0]).predict(self.arguments[1])
        else:
            function = osda.evaluate_run if self.command == "evaluate" else getattr(osda, self.command)
            function(*self.arguments, **self.options)


def hos(run: Path, truth: Path) -> float:
    return 100 * (osda.evaluate_run(run, truth, report=False).hos or 0)
