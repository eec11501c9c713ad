"""Embedding images and text, beside the plain loops."""

import os
import shutil
from pathlib import Path

import numpy as np

from osda.backbones.choice import DEFAULT_BACKBONE
from osda.core.arrays import unit

from . import baselines, inputs
from .jobs import NETWORKS, Job
from .tables import header, row, times
from .timing import Timing, time_call

_COLUMNS = ("Input", "Plain loop", "Python", "Times as fast", "Cosine", "Command", "Command, cached")


def embedding(data: Path, scratch: Path) -> None:
    few, many = (inputs.images(data / "office31", count, scratch / str(count)) for count in (32, 512))
    photos = inputs.photos(data / "office31", 64, scratch / "photos")
    header(*_COLUMNS)
    for title, folder, backbone in (
        ("32 images, DINOv2-small", few, DEFAULT_BACKBONE),
        ("512 images, DINOv2-small", many, DEFAULT_BACKBONE),
        ("512 images, ResNet-50", many, inputs.RESNET50),
        ("64 photos of 12 megapixels, DINOv2-small", photos, DEFAULT_BACKBONE),
    ):
        plain = time_call(baselines.embed, folder, backbone, imports=NETWORKS)
        _compare(title, plain, Job("embed", folder, backbone=backbone, out=scratch / "out.npz"), NETWORKS)


def text(data: Path, scratch: Path) -> None:
    imports, backbone = (*NETWORKS, "sentence_transformers"), "sentence-transformers/all-MiniLM-L6-v2"
    header(*_COLUMNS)
    for count in (200, 5000):
        table = inputs.sentences(data / "banking77", count, scratch / f"{count}.csv")
        plain = time_call(baselines.embed_text, table, backbone, imports=imports)
        job = Job("embed", table, backbone=backbone, out=scratch / "out.npz")
        _compare(f"{count:,} sentences, all-MiniLM-L6-v2", plain, job, imports)


def _compare(title: str, plain: Timing, job: Job, imports: tuple[str, ...]) -> None:
    _empty_cache()
    python = job.in_python(imports)
    _empty_cache()
    first, cached = job.by_command(), job.by_command()
    cosine = (unit(plain.result) * unit(np.load(job.options["out"])["X"])).sum(axis=1).min()
    row(title, plain, python, times(plain, python), f"{cosine:.4f}", first, cached)


def _empty_cache() -> None:
    shutil.rmtree(os.environ["OSDA_CACHE"], ignore_errors=True)
