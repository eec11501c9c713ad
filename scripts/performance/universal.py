"""OVANet, DANCE, MLNet and UniOT on cached features, beside plain loops of UniOOD's recipe."""

import time
from itertools import permutations
from pathlib import Path

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

import osda
from osda.core.arrays import Array

from .inputs import DOMAINS
from .tables import header, row
from .uniood import LOSSES, STEPS, seconds_per_step

_PROTOCOLS = Path(__file__).parents[2] / "configs" / "protocols"
_BUSTO, _OPEN_PARTIAL = (
    yaml.safe_load((_PROTOCOLS / f"office31-{name}.yaml").read_bytes()) for name in ("busto", "open-partial")
)
_TIMED_STEPS = {"ovanet": 250, "dance": 100, "mlnet": 100, "uniot": 20}


def universal(data: Path, scratch: Path) -> None:
    """CPU seconds for a task, on one thread. The plain loops take a part of their steps, and their time is scaled."""
    tasks = [open_partial_task(data, *pair)[:3] for pair in permutations(DOMAINS, 2)]
    header("CPU seconds", f"A plain loop of {STEPS:,} steps", "osda", "Times as fast")
    with threadpool_limits(1):
        for name in LOSSES:
            _seconds(name, *tasks[-1])  # imports are not timed
            pairs = [
                (STEPS * seconds_per_step(name, *task, _TIMED_STEPS[name]), _seconds(name, *task)) for task in tasks
            ]
            plain, ours = np.mean(pairs, axis=0)
            row(f"`{name}`", plain, f"{ours:.2f}", plain / ours)


def open_partial_task(data: Path, source: str, target: str) -> tuple[Array, Array, Array, Array]:
    """The rows and labels of the source, then of the target, from Office-31's ResNet-50 features."""
    parts = []
    for domain, private in ((source, _OPEN_PARTIAL["source_only"]), (target, _BUSTO["unknown"])):
        with np.load(data / "features" / "office31-resnet50" / f"{domain}.npz") as arrays:
            rows = np.isin(arrays["y"], _BUSTO["known"] + private)
            parts += [arrays["X"][rows].astype(np.float32), arrays["y"][rows]]
    return parts[0], parts[1], parts[2], parts[3]


def _seconds(name: str, X: Array, y: Array, X_target: Array) -> float:
    start = time.process_time()
    osda.create(name, device="cpu").fit_decide(X, y, X_target)
    return time.process_time() - start
