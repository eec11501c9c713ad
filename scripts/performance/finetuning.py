"""A step of fine-tuning, beside the textbook loop."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch.optim.optimizer import register_optimizer_step_post_hook

import osda

from ..office31_folders import link_classes
from . import baselines, inputs
from .tables import header, row, times
from .timing import Timing, time_call

_STEPS = 4


def finetuning(data: Path, scratch: Path) -> None:
    source, target = (
        link_classes(data / "office31" / domain, ["monitor", "laptop_computer"], scratch / domain)
        for domain in ("dslr", "webcam")
    )
    header("Images a step", "Textbook loop", "osda", "Times as fast", "With `tuned_share=1`", "Times as fast")
    for batch_size in (8, 32):
        job = source, target, inputs.RESNET50, batch_size, _STEPS
        textbook = _time_step(baselines.osbp_finetune, *job)
        default, whole = _time_step(_with_osda, *job, {}), _time_step(_with_osda, *job, {"tuned_share": 1})
        row(f"{batch_size} + {batch_size}", textbook, default, times(textbook, default), whole, times(textbook, whole))


def _with_osda(source: Path, target: Path, backbone: str, batch_size: int, steps: int, more: dict[str, Any]) -> None:
    settings = {"steps": steps, "batch_size": batch_size, "checkpoint_seconds": None, **more}
    osda.adapt(source, target, method="osbp", finetune=True, backbone=backbone, settings=settings)


def _time_step(train: Callable[..., None], *arguments: Any) -> Timing:
    timing = time_call(_seconds_per_step, train, *arguments)
    return replace(timing, seconds=timing.result)


def _seconds_per_step(train: Callable[..., None], *arguments: Any) -> float:
    """The first step is left out."""
    ends: list[float] = []
    register_optimizer_step_post_hook(lambda *step: ends.append(time.perf_counter()))
    train(*arguments)
    return float(np.diff(ends).mean())
