"""Holding the early layers of a pretrained network still, so that the backward pass stops short of them."""

import math

import torch
from torch import Tensor, nn


def tune_last_layers(network: nn.Module, image: Tensor, share: float) -> None:
    """Freeze all but the last ``share`` of the layers, rounded up. A layer is a weight matrix or a convolution."""
    if share == 1:
        return
    weights = _from_last_to_first(network, image)
    layers = [place for place, weight in enumerate(weights) if weight.ndim > 1]
    if (n_tuned := math.ceil(share * len(layers))) < len(layers):
        for weight in weights[layers[n_tuned - 1] + 1 if n_tuned else 0 :]:
            weight.requires_grad_(False)


def _from_last_to_first(network: nn.Module, image: Tensor) -> list[Tensor]:
    """The weights as their gradients arrive: a module may declare its layers in another order than it runs them."""
    arrived: list[Tensor] = []
    hooks = [weight.register_post_accumulate_grad_hook(arrived.append) for weight in network.parameters()]
    with torch.enable_grad():
        if (output := network.eval()(image)).requires_grad:
            output.sum().backward()
    for hook in hooks:
        hook.remove()
    network.zero_grad()
    return arrived
