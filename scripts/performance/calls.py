"""The Python calls that are timed."""

import time
from pathlib import Path
from typing import Any

import numpy as np

import osda
from osda.arrays import Array


def embed(folder: Path, backbone: str | None) -> Array:
    features: Array = osda.embed(folder, backbone=backbone)["X"]
    return features


def adapt(source: Path, target: Path, method: str) -> Array:
    labels: Array = osda.adapt(source, target, method=method).predict(target)["label"].to_numpy()
    return labels


def osbp_finetune(source: Path, target: Path, backbone: str, batch_size: int, steps: int) -> float:
    """Seconds per step, the first one aside."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    ends: list[float] = []

    def record(*step: Any) -> None:
        ends.append(time.perf_counter())

    register_optimizer_step_post_hook(record)
    settings = {"steps": steps, "batch_size": batch_size, "checkpoint_seconds": None}
    osda.adapt(source, target, method="osbp", finetune=True, backbone=backbone, settings=settings)
    return float(np.diff(ends).mean())
