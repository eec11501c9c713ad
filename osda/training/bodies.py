"""The part of a network that turns images into vectors, when it is trained too."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from osda.backbones.choice import DEFAULT_BACKBONE, SMALL_CNN, choose_backbone
from osda.backbones.image import ImageBackbone
from osda.backbones.pixels import PixelBackbone
from osda.backbones.preprocessing import Preprocessing
from osda.backbones.pretrained import TimmBackbone
from osda.core.arrays import Array
from osda.core.devices import fast_dtype
from osda.core.errors import InputError, note
from osda.data.images import ImageSet
from osda.training.heads import hidden_layers

_LARGEST_SMALL_SIDE = 32


@dataclass(frozen=True)
class SmallCNN(ImageBackbone):
    """Two pooled convolutions and a dense layer, for digits and glyphs. It is trained from scratch."""

    @classmethod
    def of(cls, size: int | None, grey: bool) -> "SmallCNN":
        if size is not None and not 8 <= size <= 128:
            raise InputError(f"{SMALL_CNN} takes an --image-size between 8 and 128, not {size}.")
        half = (0.5,) * (1 if grey else 3)
        return cls(SMALL_CNN, Preprocessing(size or 20, crop=1.0, interpolation="bilinear", mean=half, std=half))

    def network(self) -> nn.Module:
        layers = nn.Sequential()
        for n_inputs, n_outputs, kernel in ((len(self.preprocessing.mean), 20, 5), (20, 50, 3)):
            layers.append(nn.Conv2d(n_inputs, n_outputs, kernel, padding=1, bias=False))
            layers.extend([nn.MaxPool2d(2), nn.BatchNorm2d(n_outputs), nn.LeakyReLU()])
        side = (self.preprocessing.size - 2) // 4
        return layers.extend([nn.Flatten(), hidden_layers(50 * side**2, 256, slope=0.01)])


class Body(nn.Module):
    """A backbone that trains in the device's native 16-bit type, and hands float32 vectors to heads and losses."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network, self._strides_past_a_map = network, False
        # Statistics from pretraining are kept: those of small batches, half of them unknowns, cost much accuracy.
        for layer in self._batch_norms():
            if layer.running_var is not None and (layer.running_var != 1).any():
                layer.track_running_stats = False

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._batch_norms():
            layer.train(mode and layer.track_running_stats)
        return self

    def _batch_norms(self) -> list[nn.BatchNorm2d]:
        return [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)]

    @torch.no_grad()
    def try_on(self, image: Tensor) -> int:
        """Note whether the image shrinks to a map smaller than a convolution's stride, and give the vectors' width."""

        def look(layer: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
            self._strides_past_a_map |= any(min(maps.shape[-2:]) < max(layer.stride) for maps in inputs[:1])

        with ExitStack() as hooks:
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d):
                    hooks.enter_context(layer.register_forward_pre_hook(look))
            return int(self.eval()(image).shape[1])

    def forward(self, images: Tensor) -> Tensor:
        # For such a convolution, the CPU's bfloat16 kernel takes the weights' gradient from uninitialised memory.
        is_safe = not (self._strides_past_a_map and images.device.type == "cpu")
        if self.training and is_safe and (dtype := fast_dtype(images.device)) != torch.float32:
            with torch.autocast(images.device.type, dtype):
                vectors: Tensor = self.network(images)
        else:
            vectors = self.network(images)
        return vectors.flatten(1).float()


def choose_trainable(backbone: Any, images: ImageSet, image_size: int | None) -> ImageBackbone:
    """Like ``choose_backbone``, with the small CNN as a choice and as the default for small images."""
    if backbone is None or backbone == SMALL_CNN:
        if backbone is None and any(max(pixels.shape) > _LARGEST_SMALL_SIDE for pixels in _sample(images)):
            return choose_backbone(DEFAULT_BACKBONE, images, image_size)
        if backbone is None:
            note("The images are small, so a small CNN is trained from scratch. --backbone picks another network.")
        return SmallCNN.of(image_size, grey=are_grey(images)).for_source(images)
    chosen = choose_backbone(backbone, images, image_size)
    if isinstance(chosen, PixelBackbone):
        raise InputError(f"The backbone 'pixels' has nothing to fine-tune. Drop --finetune, or choose {SMALL_CNN}.")
    return chosen


def are_grey(images: ImageSet) -> bool:
    return not any(np.ptp(pixels, axis=2).any() for pixels in _sample(images))


def _sample(images: ImageSet) -> list[Array]:
    rows = np.unique(np.linspace(0, len(images) - 1, 16, dtype=int))
    return [np.asarray(images.open(row, at_least=2 * _LARGEST_SMALL_SIDE)) for row in rows]


def empty_network(backbone: ImageBackbone) -> nn.Module:
    """The network to load tuned weights into. A model from the hub is built without its download."""
    if not (isinstance(backbone, TimmBackbone) and backbone.repository):
        return backbone.network()
    import timm

    return timm.create_model(backbone.name, pretrained=False, **backbone.build_options())
