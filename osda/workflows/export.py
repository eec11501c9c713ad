"""A model as an ONNX file, which is written only if onnxruntime gives the model's own answers."""

import copy
import math
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from os import PathLike
from typing import Any

import numpy as np

from osda.backbones.encoders import ImageEncoder
from osda.backbones.row_encoders import unreduced
from osda.contract import registry
from osda.core.arrays import Array, chunks, sample_rows
from osda.core.errors import InputError, warn
from osda.core.storage.outputs import OutputFile
from osda.data.images import ImageSet
from osda.model.exporting.heads import TOLERANCE, made_up_rows
from osda.model.exporting.inputs import RowSteps, has_network, image_backbone
from osda.model.model import Model, load

_MOST_CHECKED = 64


@dataclass(frozen=True)
class Exported:
    """``difference`` is the largest gap between a probability from onnxruntime and the model's own."""

    input: str
    n_outputs: int
    n_checked: int
    difference: float


def export(
    model: Model | str | PathLike[str],
    out: str | PathLike[str],
    *,
    check: Any = None,
    backbone: Any = None,
    force: bool = False,
) -> Exported:
    """Write ``model`` as an ONNX file with the outputs ``probabilities`` and ``label``.

    Parameters
    ----------
    model
        A model, its file or its run folder.
    check
        Items to check the file on, besides made-up ones.
    backbone
        As for ``osda.load``.
    """
    output = OutputFile(out, [".onnx"], [model, check], force)
    output.check_file()
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise InputError("Exporting needs the onnx extra: pip install 'osda-toolkit[onnx]'")
    from osda.model.exporting.onnx_graph import recorded_graph, run_onnx, to_bytes

    model = model if isinstance(model, Model) else load(model, backbone=backbone)
    image_reader, steps = image_backbone(model.method, model.encoder), RowSteps.of(model.encoder)
    if has_network(model.method, model.encoder):
        from osda.model.exporting.module import AdaptedNetwork
        from osda.model.exporting.onnx_network import Deployed, network_graph

        network = AdaptedNetwork.of(model.method, model.encoder, model.statistics)
        deployed = Deployed(network, image_reader.preprocessing if image_reader else None)
        inputs, images = _check_inputs(model, network.input_shape, check)
        graph = network_graph(deployed, inputs[:3])
    else:
        inputs, images = _check_inputs(model, steps.shape or (model.method.n_features_in_,), check)
        graph = recorded_graph(model.method, steps, model.statistics, inputs.shape[1])
    metadata: dict[str, Any] = {"labels": model.labels_.tolist(), "method": registry.name_of(model.method)}
    if image_reader:
        metadata["preprocessing"] = asdict(image_reader.preprocessing)
    elif steps.is_raw and (columns := getattr(unreduced(model.encoder), "columns", None)) is not None:
        metadata["columns"] = np.asarray(columns).tolist()
    content = to_bytes(graph, metadata)

    # A lone item comes first, since a graph can work for one size of batch and not for another.
    batches = [inputs[:1], *(inputs[1:][chunk] for chunk in chunks(len(inputs) - 1, 16))]
    found = np.concatenate([probabilities for probabilities, _ in run_onnx(content, batches)])
    rows: Any
    if not image_reader:
        rows = steps.features(inputs)
    elif model.method.raw_input:
        rows = images
    else:
        rows = np.concatenate(list(map(deployed.embed, batches)))
    method = copy.copy(model.method)
    if method.__dict__.pop("given_labels_", None):
        warn(f"{out} has learned from your labels, but unlike `osda predict` it may overrule them on those very items.")
    expected = method.predict_proba(rows)
    difference = float(np.abs(found - expected).max())
    if not difference <= TOLERANCE:
        raise InputError(
            f"In onnxruntime the probabilities differ from the model's by {difference:.2g}, so {out} is not written. "
            "Use `osda predict`."
        )
    output.write(output.name, content)
    shape = " x ".join(map(str, inputs.shape[1:]))
    return Exported(
        f"{shape} {graph.graph.input[0].name} ({inputs.dtype})", len(model.labels_), len(inputs), difference
    )


def _check_inputs(model: Model, shape: tuple[int, ...], check: Any) -> tuple[Array, ImageSet | None]:
    """Made-up items and a sample of ``check`` as the file takes them and, if they are images, as the model does."""
    rng, given = np.random.default_rng(0), None if check is None else model.read(check)
    if given is not None:
        given = given.take(sample_rows(len(given), _MOST_CHECKED, rng))
    if image_backbone(model.method, model.encoder):
        images = ImageSet([rng.integers(256, size=(side, side, 3), dtype=np.uint8) for side in (1, 2, 4, 8, 32)])
        if given is not None:
            images += ImageEncoder(None).encode(given).X
        return model.onnx_inputs(images), images
    rows = made_up_rows(math.prod(shape)).reshape(-1, *shape).astype(np.float32)
    return rows if given is None else np.concatenate([rows, model.onnx_inputs(given)]), None
