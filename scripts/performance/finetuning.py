"""A step of fine-tuning and a whole run, beside the textbook loop."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch.optim.optimizer import register_optimizer_step_post_hook

import osda

from ..office31_folders import link_classes
from . import baselines, inputs
from .tables import header, row, times
from .timing import Timing, time_call

_STEPS = 4
_DIGITS, _DIGIT_BACKBONE, _DIGIT_SIZE, _TEXTBOOK_STEPS = 2000, "resnet18.a1_in1k", 64, 300
_KNOWN = list("01234")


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


def finetuning_runs(data: Path, scratch: Path) -> None:
    """From folders of MNIST and USPS to predictions. The textbook loop stops early: it usually takes 1,000 steps."""
    source = _digit_folders(data / "digits" / "mnist-train.npz", scratch / "source", _KNOWN)
    target = _digit_folders(data / "digits" / "usps-train.npz", scratch / "target", list("0123456789"))
    job = source, target, _DIGIT_BACKBONE, _DIGIT_SIZE
    textbook, ours = time_call(baselines.osbp_digits, *job, _TEXTBOOK_STEPS), time_call(_adapt_digits, *job)
    header("Textbook loop", "HOS", "osda", "HOS", "Times as fast")
    row(textbook, _hos(textbook.result), ours, _hos(ours.result), times(textbook, ours))


def _digit_folders(file: Path, folder: Path, classes: list[str]) -> Path:
    with np.load(file) as arrays:
        images, labels = arrays["X"], arrays["y"].astype(str)
    for place in np.random.default_rng(0).permutation(len(labels))[:_DIGITS]:
        if labels[place] in classes:
            (folder / labels[place]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[place]).save(folder / labels[place] / f"{place}.png")
    return folder


def _adapt_digits(source: Path, target: Path, backbone: str, size: int) -> dict[str, str]:
    table = osda.adapt(source, target, backbone=backbone, image_size=size, finetune=True).predict(target)
    return dict(zip(table["id"], table["label"].astype(str), strict=True))


def _hos(labels: dict[str, str]) -> float:
    truth = [Path(file).parent.name for file in labels]
    return 100 * (osda.evaluate(truth, list(labels.values()), known=_KNOWN).hos or 0)


def _with_osda(source: Path, target: Path, backbone: str, batch_size: int, steps: int, more: dict[str, Any]) -> None:
    settings = {"steps": steps, "batch_size": batch_size, "checkpoint_seconds": None, **more}
    osda.adapt(source, target, method="osbp", finetune=True, backbone=backbone, settings=settings)


def _time_step(train: Callable[..., object], *arguments: Any) -> Timing:
    timing = time_call(_seconds_per_step, train, *arguments)
    return replace(timing, seconds=timing.result)


def _seconds_per_step(train: Callable[..., object], *arguments: Any) -> float:
    """The first step is left out."""
    ends: list[float] = []
    register_optimizer_step_post_hook(lambda *step: ends.append(time.perf_counter()))
    train(*arguments)
    return float(np.diff(ends).mean())
