"""A demonstration that needs no download: printed digits 0 to 5 as the source, handwritten 0 to 9 as the target."""

import io
import json
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.core.storage.outputs import Outputs
from osda.core.storage.run_folder import BASELINE, PREDICTIONS, check_run_folder, read_summary, run_outputs
from osda.data.predictions import labels_at, read_predictions
from osda.evaluation.metrics import Evaluation, evaluate
from osda.evaluation.report.baseline import Baseline
from osda.workflows.adapt import adapt
from osda.workflows.evaluate import evaluate_run

_TEXT_FONTS = ("DejaVuSans", "DejaVuSerif", "STIXGeneral", "cmb10", "cmr10", "cmss10", "cmtt10")
_NARROWING = 0.85  # handwritten digits are narrower than printed ones
_MARKER = "demo.json"


def demo(out: str | PathLike[str] = "osda-demo", *, force: bool = False) -> dict[str, Evaluation]:
    """Write the inputs under ``out``, run the default method, and score it beside the report's baseline."""
    folder, files = Path(out), _input_files()
    marker = folder / _MARKER
    is_earlier_demo = marker.is_file() and marker.read_bytes().split() == files[_MARKER].split()
    outputs = Outputs(folder, force=force, claimed=files if is_earlier_demo else ())
    outputs.check_folder()
    for name in ("source", "target"):  # the demo would read what they hold, and mix its own images in
        if (folder / name).exists() and not (marker.exists() or force):
            raise InputError(f"{folder / name} is not from an earlier demo. Move it, or choose another --out.")
    outputs.check(files)
    check_run_folder(run_outputs(run := folder / "run", force=force))
    outputs.write_many(files)
    adapt(folder / "source", folder / "target", out=run, backbone="pixels", force=force)
    adapted = evaluate_run(run, folder / "truth.csv")
    return {"source only": _not_adapted(run, folder / "truth.csv", adapted.known), "adapted": adapted}


def _not_adapted(run: Path, truth: Path, known: Sequence[Any]) -> Evaluation:
    predictions = read_predictions(run / PREDICTIONS)
    digits = labels_at(read_predictions(truth), predictions["id"].to_numpy(object))

    def score(table: pd.DataFrame) -> Evaluation:
        return evaluate(digits[table.index], table["label"], known)

    return Baseline.read(run / BASELINE).compare(predictions, read_summary(run), score).result


def _input_files() -> dict[str, bytes]:
    from sklearn.datasets import load_digits

    credit = {"source": "matplotlib's fonts", "target": "scikit-learn's copy of the UCI handwritten digits"}
    handwritten = load_digits()
    names = [f"{row:04}.png" for row in range(len(handwritten.images))]
    lines = [f"{name},{digit}\n" for name, digit in zip(names, handwritten.target, strict=True)]
    return {
        _MARKER: json.dumps(credit, indent=2).encode(),
        "truth.csv": "".join(["id,label\n", *lines]).encode(),
        **{f"source/{digit}/{name}.png": _png(ink) for digit, name, ink in _printed_digits()},
        **{f"target/{name}": _png(image * (255 / 16)) for name, image in zip(names, handwritten.images, strict=True)},
    }


def _printed_digits() -> Iterator[tuple[str, str, Array]]:
    """Each glyph as the handwritten digits were made: cropped, scaled to full height, and reduced to 8 by 8."""
    import matplotlib

    for file in sorted((Path(matplotlib.get_data_path()) / "fonts" / "ttf").glob("*.ttf")):
        if not file.stem.startswith(_TEXT_FONTS) or "Display" in file.stem:
            continue
        font = ImageFont.truetype(file, 64)
        for digit in "012345":
            for weight in (0, 1, 2):
                page = Image.new("L", (128, 128))
                ImageDraw.Draw(page).text((64, 64), digit, 255, font, anchor="mm", stroke_width=weight)
                glyph = page.crop(page.getbbox())
                glyph = glyph.resize((min(32, round(32 * _NARROWING * glyph.width / glyph.height)), 32))
                square = Image.new("L", (32, 32))
                square.paste(glyph, ((32 - glyph.width) // 2, 0))
                yield digit, f"{file.stem}-{weight}", np.asarray(square.reduce(4))


def _png(ink: Array) -> bytes:
    content = io.BytesIO()
    Image.fromarray(np.rint(ink).astype(np.uint8)).save(content, "png")
    return content.getvalue()
