"""Tasks that several scripts measure on, and their shared arguments."""

import argparse
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

import osda
from osda.core.arrays import Array

OFFICE_FEATURES = ("resnet50", "dinov2-small")
# The classes that Office-31 has in common with Caltech-256. The others follow them in alphabetical order.


@dataclass(frozen=True)
class Task:
    X: Array
    y: Array
    X_target: Array
    truth: Array

    @property
    def is_new(self) -> Array:
        return ~np.isin(self.truth, self.y)

    def fit(self, y_target: Any = None) -> osda.OpenSetEstimator:
        return osda.create().fit(self.X, self.y, X_target=self.X_target, y_target=y_target)

    def hos(self, predicted: Any, rows: Array | slice = slice(None)) -> float:
        """In percent. As in the breadth benchmark, rows that are all known, or all new, get the half that they have."""
        scores = osda.evaluate(self.truth[rows], np.asarray(predicted)[rows], known=np.unique(self.y))
        return 100 * next(value for value in (scores.hos, scores.os_star, scores.unk) if value is not None)


def office_tasks(data: Path, features: str) -> Iterator[Task]:
    """Office-31 with the first 10 classes shared and the last 11 new, the target shuffled."""
    for pair in permutations(("amazon", "dslr", "webcam"), 2):
        source, target = (dict(np.load(data / "features" / f"office31-{features}" / f"{name}.npz")) for name in pair)
        classes = np.unique(source["y"])
        known = np.isin(source["y"], classes[:10])
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isin(target["y"], classes[10:20])))
        X, X_target = source["X"][known].astype(np.float32), target["X"][rows].astype(np.float32)
        yield Task(X, source["y"][known], X_target, target["y"][rows])


def parser_for(description: str | None, choices: dict[str, Any]) -> argparse.ArgumentParser:
    """For a script that reads ``--data``, and measures all of ``choices`` or those that are named."""

    def choice(name: str) -> str:
        if name not in choices:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}, not {name!r}")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", nargs="*", type=choice, default=list(choices))
    parser.add_argument("--data", type=Path, default=os.environ.get("OSDA_DATA", "."))
    return parser
