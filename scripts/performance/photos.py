"""From folders of photos to predictions: the time of the whole job, and what smaller images cost."""

import os
from itertools import permutations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

import osda
from osda.backbones.choice import DEFAULT_BACKBONE
from osda.backbones.sizing import SMALL_SIZE
from osda.core.devices import fast_dtype

from ..office31_folders import link_classes
from . import baselines, inputs
from .jobs import NETWORKS, hos
from .tables import header, row, times
from .timing import time_call

_CLASSES = inputs.KNOWN + inputs.UNKNOWN


def photos(data: Path, scratch: Path) -> None:
    """Office-31's smallest task, where the fixed costs weigh most."""
    source = link_classes(data / "office31" / "webcam", inputs.KNOWN, scratch / "source")
    target = link_classes(data / "office31" / "dslr", _CLASSES, scratch / "target")
    (both := scratch / "both").mkdir()
    for number, file in enumerate([*source.glob("*/*"), *target.glob("*/*")]):
        (both / f"{number}.jpg").symlink_to(file)
    plain = time_call(baselines.embed, both, DEFAULT_BACKBONE, imports=NETWORKS)
    # torch still reports bfloat16 when it is held to AVX2.
    native = fast_dtype(torch.device("cpu")) if torch.backends.cpu.get_cpu_capability() != "AVX2" else torch.float32
    header("Precision", "Plain loop", "`osda.adapt`", "Times as fast")
    for dtype in dict.fromkeys([native, torch.float32]):
        ours = time_call(_adapt, source, target, scratch / str(dtype), dtype, imports=NETWORKS)
        row(str(dtype).removeprefix("torch."), plain, ours, times(plain, ours))


def _adapt(source: Path, target: Path, scratch: Path, dtype: torch.dtype) -> None:
    os.environ["OSDA_CACHE"] = str(scratch / "cache")
    with patch("osda.backbones.inference.fast_dtype", return_value=dtype):
        osda.adapt(source, target, out=scratch / "run")


def sizes(data: Path, scratch: Path) -> None:
    """The default method's HOS over five random splits of the classes."""
    office = {name: link_classes(data / "office31" / name, _CLASSES, scratch / name) for name in inputs.DOMAINS}
    mnist, usps = (_digit_files(data / "digits" / f"{name}-test.npz", scratch / name) for name in ("mnist", "usps"))
    header("Task", "224 pixels", f"{SMALL_SIZE} pixels", "Default", f"Runs at {SMALL_SIZE}")
    for title, pairs, classes in (
        ("Office-31", list(permutations(office.values(), 2)), _CLASSES),
        ("Amazon to webcam from afar", [(office["amazon"], _from_afar(office["webcam"], scratch / "afar"))], _CLASSES),
        ("MNIST to USPS", [(mnist, usps)], list("0123456789")),
    ):
        splits = [np.random.default_rng(seed).permutation(classes)[: len(classes) // 2] for seed in range(1, 6)]
        tasks = [(*pair, known.tolist()) for pair in pairs for known in splits]
        scores = [
            np.array([_score(*task, size, scratch / "run") for task in tasks]) for size in (224, SMALL_SIZE, None)
        ]
        shrunk = np.count_nonzero(scores[-1][:, 1] == SMALL_SIZE)
        row(title, *(each[:, 0].mean() for each in scores), f"{shrunk} of {len(tasks)}")


def _score(source: Path, target: Path, known: list[str], size: int | None, run: Path) -> tuple[float, int]:
    """And the size that was used."""
    model = osda.adapt(source, target, out=run, known=known, image_size=size, report=False)
    return hos(run, target), model.encoder.describe()["image_size"]


def _from_afar(domain: Path, folder: Path) -> Path:
    """Each photo at 72 pixels, somewhere in a grey frame of 256."""
    rng = np.random.default_rng(0)
    for file in sorted(domain.glob("*/*")):
        frame = Image.new("RGB", (256, 256), "grey")
        frame.paste(Image.open(file).resize((72, 72)), tuple(rng.integers(30, 154, size=2).tolist()))
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        frame.save(folder / file.parent.name / f"{file.stem}.png")
    return folder


def _digit_files(file: Path, folder: Path) -> Path:
    """The first 30 images of each digit."""
    arrays = dict(np.load(file))
    for digit in range(10):
        (folder / str(digit)).mkdir(parents=True)
        for number, pixels in enumerate(arrays["X"][arrays["y"] == digit][:30]):
            Image.fromarray(pixels).save(folder / str(digit) / f"{number}.png")
    return folder
