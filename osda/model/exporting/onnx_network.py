"""A model that holds a network as an ONNX graph, by torch's exporter."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from onnx import ModelProto
from torch import Tensor, nn

from osda.backbones.inference import normalise
from osda.backbones.preprocessing import Preprocessing
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.model.exporting.module import AdaptedNetwork
from osda.model.exporting.onnx_graph import FEATURES, OUTPUTS


class Deployed(nn.Module):
    """Takes bytes of shape (n, size, size, channels) if there is ``preprocessing``, and features otherwise."""

    def __init__(self, network: AdaptedNetwork, preprocessing: Preprocessing | None) -> None:
        super().__init__()
        self.network, self.preprocessing = network, preprocessing
        self.input_name = "pixels" if preprocessing else FEATURES

    def prepare(self, inputs: Tensor) -> Tensor:
        return normalise(inputs.float(), self.preprocessing).contiguous() if self.preprocessing else inputs

    @torch.no_grad()
    def embed(self, inputs: Array) -> Array:
        """In float32: on some devices predict embeds in 16 bits, whose rounding is no fault of the file."""
        features: Array = self.network.features(self.prepare(torch.from_numpy(inputs))).numpy()
        return features

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.decide(self.prepare(inputs))


def network_graph(module: Deployed, example: Array) -> ModelProto:
    try:
        with _quiet():
            program = torch.onnx.export(
                module.eval(),
                (torch.from_numpy(example),),
                input_names=[module.input_name],
                output_names=OUTPUTS,
                dynamic_shapes=({0: torch.export.Dim("batch", max=2**20)},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"torch cannot write this network as ONNX ({reason}). Use `osda predict`.") from error
    assert program is not None
    graph: ModelProto = program.model_proto
    # The exporter's notes hold the paths and the lines of code of this machine.
    for part in (graph.graph, *graph.graph.node):
        del part.metadata_props[:]
    return graph


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter remarks on its own internals, which no user can act on."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
