"""A whole model as one torch module."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from osda.backbones.encoders import Encoder, ImageEncoder
from osda.backbones.module import OwnNetwork
from osda.backbones.pipelines import AffineSteps
from osda.backbones.pixels import PixelBackbone
from osda.contract.estimator import OpenSetEstimator
from osda.contract.recording import record
from osda.core.errors import InputError, note
from osda.core.scaling import Scaler
from osda.model.batches.clusters import Clusters
from osda.model.exporting.heads import head_of, made_up_rows
from osda.model.exporting.inputs import RowSteps, image_backbone
from osda.model.source_free.statistics import ClassStatistics


class AdaptedNetwork(nn.Module):
    """From a batch, as the backbone takes it, to K + 1 probabilities with unknown last.

    Attributes
    ----------
    labels
        The name of each output.
    input_shape
        The shape of one item: (channels, size, size) for normalised images.
    """

    def __init__(self, features: nn.Module, head: nn.Module, labels: list[Any], input_shape: tuple[int, ...]) -> None:
        super().__init__()
        self.features, self.head, self.labels, self.input_shape = features, head, labels, input_shape

    @classmethod
    def of(
        cls, method: OpenSetEstimator, encoder: Encoder, statistics: ClassStatistics | Clusters | None
    ) -> "AdaptedNetwork":
        features: nn.Module
        if method.raw_input:
            if not (backbone := image_backbone(method, encoder)):
                raise InputError("A method that reads words has no form in torch or ONNX. Use `osda predict`.")
            features, shape, rows = nn.Identity(), backbone.preprocessing.shape, np.empty(0)
        else:
            features, shape = _features(encoder, method.n_features_in_)
            rows = made_up_rows(method.n_features_in_)
            if statistics is not None and statistics.space.reduction is None:
                drawn = statistics.synthetic_source(np.random.default_rng(0))[0]
                rows = np.concatenate([drawn[:: len(drawn) // 64 + 1], rows])
        return cls(features, head_of(method, rows), method.labels_.tolist(), shape).eval()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.decide(inputs)[0]

    def decide(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the place in ``labels`` of the label that ``predict`` gives."""
        probabilities, places, *_ = self.head(self.features(inputs))
        return probabilities.to(inputs.dtype), places


def _features(encoder: Encoder, n_features: int) -> tuple[nn.Module, tuple[int, ...]]:
    """The part of the encoder that torch can run, and the shape of an item as it takes it."""
    if isinstance(encoder, ImageEncoder) and (backbone := encoder.backbone):
        with torch.random.fork_rng(devices=[]):
            network = nn.Identity() if isinstance(backbone, PixelBackbone) else backbone.network()
        return nn.Sequential(network, nn.Flatten()), backbone.preprocessing.shape
    steps, layers = RowSteps.of(encoder), nn.Sequential()
    if not steps.is_raw:
        note("Text, categories, counts and a pipeline's own steps stay outside: `Model.onnx_inputs` makes the inputs.")
    for mapping in steps.maps:
        if isinstance(mapping, OwnNetwork):
            layers.append(mapping.network())
        else:
            layers.append(_Affine(mapping) if isinstance(mapping, AffineSteps) else _Scaling(mapping))
    return layers, steps.shape or (n_features,)


class _Affine(nn.Module):
    def __init__(self, steps: AffineSteps) -> None:
        super().__init__()
        self.weights, self.offset = _buffer(steps.weights), _buffer(steps.offset)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows @ self.weights if self.weights.ndim == 2 else rows * self.weights) + self.offset


class _Scaling(nn.Module):
    def __init__(self, scaling: Scaler) -> None:
        super().__init__()
        assert scaling.fill is not None
        self.fill, example = _buffer(scaling.fill), np.tile(scaling.fill, (3 if len(scaling.fill) == 2 else 2, 1))
        self.rescale = record(lambda rows: (scaling(rows),), example).float()

    def forward(self, rows: Tensor) -> Tensor:
        rescaled: Tensor = self.rescale(torch.where(rows.isnan(), self.fill, rows))[0]
        return rescaled


def _buffer(values: Any) -> Tensor:
    return nn.Buffer(torch.tensor(values, dtype=torch.float32))
