"""Usage: python -m scripts.performance DATA_DIR [SECTION...]. Prints Markdown tables. Linux only."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import osda
from osda.arrays import unit

from . import calls, inputs
from .timing import Timing, time_call, time_command

DINOV2, RESNET50 = "vit_small_patch14_dinov2.lvd142m", "resnet50.tv_in1k"
TOOLKIT = ("osda.workflows.adapt", "osda.workflows.embed")
NETWORKS = (*TOOLKIT, "timm", "torch._dynamo")
NETWORK_METHODS = ("sta", "osbp", "kase")


def header(*titles: str) -> None:
    print("\n| " + " | ".join(titles) + " |\n|" + "---|" * len(titles))


def row(*cells: object) -> None:
    texts = (
        f"{cell.seconds:.1f} s, {cell.gigabytes:.1f} GB" if isinstance(cell, Timing) else str(cell) for cell in cells
    )
    print("| " + " | ".join(texts) + " |", flush=True)


def times(slow: float, fast: float) -> str:
    return f"{slow / fast:.1f}"


def empty_cache() -> None:
    shutil.rmtree(os.environ["OSDA_CACHE"], ignore_errors=True)


def hos(run: Path, task: inputs.Task) -> str:
    return f"{100 * (osda.evaluate_run(run, task.truth, report=False).hos or 0):.1f}"


def embedding(data: Path, scratch: Path) -> None:
    from . import baselines

    images = inputs.images(data / "office31", 128, scratch / "images")
    photos = inputs.photos(data / "office31", 32, scratch / "photos")
    header("Input", "Plain loop", "Python", "Times as fast", "Least cosine", "Command", "Command, cached")
    for title, folder, backbone in (
        ("128 images, DINOv2-small", images, DINOV2),
        ("128 images, ResNet-50", images, RESNET50),
        ("32 photos of 12 megapixels, DINOv2-small", photos, DINOV2),
    ):
        plain = time_call(baselines.embed, folder, backbone, imports=NETWORKS)
        empty_cache()
        ours = time_call(calls.embed, folder, backbone, imports=NETWORKS)
        empty_cache()
        runs = [time_command("embed", folder, "--backbone", backbone, "--out", scratch / "out.npz") for _ in range(2)]
        cosine = (unit(plain.result) * unit(ours.result)).sum(axis=1).min()
        row(title, plain, ours, times(plain.seconds, ours.seconds), f"{cosine:.4f}", *runs)


def finetuning(data: Path, scratch: Path) -> None:
    from . import baselines

    header("Job", "Textbook loop", "osda", "Times as fast")
    for domain in ("dslr", "webcam"):
        for name in ("ruler", "bottle"):
            shutil.copytree(data / "office31" / domain / name, scratch / domain / name)
    job = scratch / "dslr", scratch / "webcam", RESNET50, 8, 4
    steps = [time_call(function, *job) for function in (baselines.osbp_finetune, calls.osbp_finetune)]
    described = [f"{step.result:.2f} s, {step.gigabytes:.1f} GB" for step in steps]
    row("A fine-tuning step, ResNet-50, 8 + 8 images", *described, times(steps[0].result, steps[1].result))


def scale(data: Path, scratch: Path) -> None:
    header("Source rows", "Target rows", "Python", "Command", "HOS")
    for n_source, n_target in ((2_000, 20_000), (10_000, 100_000), (100_000, 1_000_000)):
        task = inputs.blobs(n_source, n_target, 100, scratch / str(n_target))
        python = time_call(calls.adapt, task.source, task.target, "graph-anchors", imports=TOOLKIT)
        command = time_command("adapt", task.source, task.target, "--out", scratch / "run")
        row(f"{n_source:,}", f"{n_target:,}", python, command, hos(scratch / "run", task))


def adapters(data: Path, scratch: Path) -> None:
    small, large = inputs.blobs(500, 1000, 10, scratch / "small"), inputs.blobs(10_000, 100_000, 10, scratch / "large")
    header("Method", "Python, 1,000 target rows", "Command, 100,000 target rows", "HOS")
    for method in ("ati", "partial-ot", "lacu-svm", *NETWORK_METHODS):
        imports = NETWORKS if method in NETWORK_METHODS else (*TOOLKIT, "cvxpy" if method == "ati" else "ot")
        python = time_call(calls.adapt, small.source, small.target, method, imports=imports)
        command = time_command("adapt", large.source, large.target, "--method", method, "--out", scratch / "run")
        row(f"`{method}`", python, command, hos(scratch / "run", large))


def commands(data: Path, scratch: Path) -> None:
    small = inputs.office31_features(data / "features" / "office31-resnet50", scratch / "office31")
    large = inputs.tables(inputs.blobs(20_000, 200_000, 10, scratch / "large"), n_columns=64)
    run, model = scratch / "run", scratch / "source.osda"
    jobs: dict[str, Callable[[inputs.Task], tuple[object, ...]]] = {
        "`adapt --no-report`": lambda task: ("adapt", task.source, task.target, "--out", run, "--no-report"),
        "`adapt`": lambda task: ("adapt", task.source, task.target, "--out", run),
        "`evaluate`": lambda task: ("evaluate", run, task.truth),
        "`predict`": lambda task: ("predict", run / "model.osda", task.target, "--out", scratch / "predictions.csv"),
        "`train`": lambda task: ("train", task.source, "--out", model),
        "`adapt` from a model": lambda task: ("adapt", model, task.target, "--out", run),
    }
    columns = [[time_command(*job(task)) for job in jobs.values()] for task in (small, large)]
    header("Command", "Office-31 features", "CSV tables")
    for title, *cells in zip(jobs, *columns, strict=True):
        row(title, *cells)
    print(f"\n`osda --help` takes {np.median([time_command('--help').seconds for _ in range(5)]):.2f} s.")


SECTIONS = {section.__name__: section for section in (embedding, finetuning, scale, adapters, commands)}

if __name__ == "__main__":
    for name in sys.argv[2:] or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["OSDA_CACHE"] = str(Path(folder, "cache"))
            SECTIONS[name](Path(sys.argv[1]), Path(folder))
