"""Any torch module as a network that gives one vector per item."""

import copy
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, Self

import torch
from torch import Tensor, nn

from osda.errors import InputError

_CLASSIFIER_NAMES = {"classifier", "fc", "head", "heads", "last_linear"}
_OUTPUT_NAMES = ("logits", "pooler_output", "last_hidden_state")


class FeatureNetwork(nn.Module):
    """A copy of ``module`` that gives the input of the linear layer ``layer`` or, with none, its pooled output."""

    def __init__(self, module: nn.Module, layer: str | None) -> None:
        super().__init__()
        # Inside a container even a lone linear layer has a name, and can be replaced.
        self.body = nn.Sequential(copy.deepcopy(module))
        self.layer = None if layer is None else f"0.{layer}".rstrip(".")
        if self.layer:
            self.body.set_submodule(self.layer, nn.Identity())

    def forward(self, inputs: Tensor) -> Tensor:
        halved = inputs.dtype in (torch.float16, torch.bfloat16)
        with torch.autocast(inputs.device.type, inputs.dtype) if halved else nullcontext():
            return self._features(inputs.float().contiguous()).to(inputs.dtype)

    def _features(self, inputs: Tensor) -> Tensor:
        if self.layer is None:
            return _pooled(_main_output(self.body(inputs)))
        seen: list[Tensor] = []
        with self.body.get_submodule(self.layer).register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            self.body(inputs)
        return seen[-1]

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Follow a move to another device, and no more: unknown code may rely on float32, or call ``view``."""
        super()._apply(lambda tensor: tensor.to(fn(tensor).device), recurse)
        return self


def probe(module: nn.Module, shape: tuple[int, ...]) -> tuple[Tensor, str | None]:
    """The module's output for two fixed items of this shape, and the name of its last layer if that is linear."""
    calls: list[tuple[str, Tensor]] = []
    hooks = [
        layer.register_forward_hook(lambda _, __, result, name=name: calls.append((name, result.clone())))
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Linear)
    ]
    try:
        with torch.no_grad():
            returned = module(torch.randn(2, *shape, generator=torch.Generator().manual_seed(0)))
    except (RuntimeError, AssertionError, ValueError, TypeError) as error:
        mend = " Check image_size (--image-size)." if len(shape) == 3 else ""
        raise InputError(
            f"Your {type(module).__name__} fails on a batch of shape {(2, *shape)}: {str(error).rstrip('.')}.{mend}"
        ) from error
    finally:
        for hook in hooks:
            hook.remove()
    output = _main_output(returned)
    if not calls or calls[-1][1].ndim != 2 or calls[-1][1].numel() != output.numel():
        return output, None
    name, logits = calls[-1]
    endings = (logits, logits.softmax(1), logits.log_softmax(1), logits.sigmoid())
    is_last = any(torch.allclose(output.reshape(logits.shape), ending, atol=1e-6) for ending in endings)
    return output, name if is_last and [called for called, _ in calls].count(name) == 1 else None


def is_classifier(module: nn.Module, layer: str, n_classes: int | None) -> bool:
    """Whether a linear last layer, by its name or its width, scores classes and is not part of an embedding."""
    return not _CLASSIFIER_NAMES.isdisjoint(layer.split(".")) or module.get_submodule(layer).out_features == n_classes


def input_channels(module: nn.Module) -> int:
    first = next((weights for weights in module.parameters() if weights.ndim == 4 and weights.shape[0] > 1), None)
    return 1 if first is not None and first.shape[1] == 1 else 3


def _main_output(returned: Any) -> Tensor:
    if isinstance(returned, Mapping) and returned:
        name = next((name for name in _OUTPUT_NAMES if name in returned), next(iter(returned)))
        return _main_output(returned[name])
    if isinstance(returned, tuple | list) and returned:
        return _main_output(returned[0])
    if not isinstance(returned, Tensor):
        raise InputError(f"A backbone must return a tensor with a row per item, not a {type(returned).__name__}.")
    return returned


def _pooled(output: Tensor) -> Tensor:
    """Feature maps averaged over space, and tokens over the sequence."""
    if output.ndim == 3:
        return output.squeeze(2) if output.shape[2] == 1 else output.mean(1)
    return output.flatten(2).mean(2) if output.ndim > 3 else output.reshape(output.shape[0], -1)
