"""A whole model as one torch module."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from osda.backbones.image import ImageBackbone
from osda.backbones.module import OwnNetwork
from osda.backbones.pipelines import AffineSteps
from osda.backbones.pixels import PixelBackbone
from osda.backbones.row_encoders import OwnEncoder, ReducedEncoder
from osda.data.encoders import Encoder, ImageEncoder
from osda.errors import InputError
from osda.exporting.heads import head_of, made_up_rows
from osda.exporting.inputs import image_backbone
from osda.model import Model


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
    def of(cls, model: Model) -> "AdaptedNetwork":
        method = model.method
        features: nn.Module
        if method.raw_input:
            if not (backbone := image_backbone(model)):
                raise InputError("A method that reads words has no form in torch or ONNX. Use `osda predict`.")
            features, shape, rows = nn.Identity(), _image_shape(backbone), np.empty(0)
        else:
            features, shape = _features(model.encoder, method.n_features_in_)
            rows = made_up_rows(method.n_features_in_)
            if model.statistics is not None and model.statistics.space.reduction is None:
                drawn = model.statistics.stand_ins(np.random.default_rng(0))[0]
                rows = np.concatenate([drawn[:: len(drawn) // 64 + 1], rows])
        return cls(features, head_of(method, rows), model.labels_.tolist(), shape).eval()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.decide(inputs)[0]

    def decide(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, and the place in ``labels`` of the label that ``predict`` gives."""
        probabilities, places, *_ = self.head(self.features(inputs))
        return probabilities.to(inputs.dtype), places


def _features(encoder: Encoder, n_features: int) -> tuple[nn.Module, tuple[int, ...]]:
    """The part of the encoder that torch can run, and the shape of an item as it takes it."""
    match encoder:
        case ImageEncoder(backbone=PixelBackbone() as backbone):
            return nn.Flatten(), _image_shape(backbone)
        case ImageEncoder(backbone=ImageBackbone() as backbone):
            with torch.random.fork_rng(devices=[]):
                return nn.Sequential(backbone.network(), nn.Flatten()), _image_shape(backbone)
        case OwnEncoder(mapping=OwnNetwork() as network):
            return network.network(), network.shape
        case OwnEncoder(mapping=AffineSteps() as steps):
            return _Affine(steps.weights, steps.offset), (steps.n_inputs,)
        case ReducedEncoder(inner=inner, space=space) if space.reduction is not None:
            before, shape = _features(inner, space.n_columns)
            return nn.Sequential(before, _Affine(space.reduction, np.zeros(1))), shape
    return nn.Identity(), (n_features,)


class _Affine(nn.Module):
    def __init__(self, weights: Any, offset: Any) -> None:
        super().__init__()
        self.weights, self.offset = (nn.Buffer(torch.tensor(part, dtype=torch.float32)) for part in (weights, offset))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows @ self.weights if self.weights.ndim == 2 else rows * self.weights) + self.offset


def _image_shape(backbone: ImageBackbone) -> tuple[int, ...]:
    return len(backbone.preprocessing.mean), backbone.preprocessing.size, backbone.preprocessing.size
