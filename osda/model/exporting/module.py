"""A whole model as one torch module."""

from typing import Any

import torch
from torch import Tensor, nn

from osda.backbones.encoders import Encoder, ImageEncoder
from osda.backbones.module import OwnNetwork
from osda.backbones.pixels import PixelBackbone
from osda.contract.estimator import OpenSetEstimator
from osda.contract.recording import Recording
from osda.contract.torch_replay import Replay
from osda.core.arrays import Array
from osda.core.errors import InputError
from osda.model.batches.clusters import Clusters
from osda.model.exporting.heads import recorded_head
from osda.model.exporting.inputs import RowSteps, image_backbone, recorded_map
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
            features, shape = nn.Identity(), backbone.preprocessing.shape
        else:
            features, shape = _features(encoder, method.n_features_in_)
        return cls(features, head_of(method, statistics), method.labels_.tolist(), shape).eval()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.decide(inputs)[0]

    def decide(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the place in ``labels`` of the label that ``predict`` gives."""
        probabilities, places, *_ = self.head(self.features(inputs))
        return probabilities.to(inputs.dtype), places


def head_of(method: OpenSetEstimator, statistics: ClassStatistics | Clusters | None = None) -> nn.Module:
    """A module that gives ``predict_proba``, and each label's place in ``labels_``."""
    if hasattr(method, "as_module"):
        return _Likeliest(method.as_module())
    return Replay(*recorded_head(method, statistics, _replayed))


def _replayed(recording: Recording, real: type, rows: Array) -> list[Array]:
    return [output.numpy() for output in Replay(recording, real)(torch.from_numpy(rows))]


def _features(encoder: Encoder, n_features: int) -> tuple[nn.Module, tuple[int, ...]]:
    """The part of the encoder that torch can run, and the shape of an item as it takes it."""
    if isinstance(encoder, ImageEncoder) and (backbone := encoder.backbone):
        with torch.random.fork_rng(devices=[]):
            network = nn.Identity() if isinstance(backbone, PixelBackbone) else backbone.network()
        return nn.Sequential(network, nn.Flatten()), backbone.preprocessing.shape
    steps = RowSteps.of(encoder)
    steps.note_what_stays_outside()
    layers = (each.network() if isinstance(each, OwnNetwork) else _Map(recorded_map(each)) for each in steps.maps)
    return nn.Sequential(*layers), steps.shape or (n_features,)


class _Map(nn.Module):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.replay = Replay(recording)

    def forward(self, rows: Tensor) -> Tensor:
        mapped: Tensor = self.replay(rows)[0]
        return mapped


class _Likeliest(nn.Module):
    """For a network method, whose label is always its likeliest column."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.network(inputs)
        return probabilities, probabilities.argmax(dim=1)
