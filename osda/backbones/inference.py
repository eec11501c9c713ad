"""Running a frozen network as fast as the device allows."""

import torch
from torch import Tensor, nn

from osda.backbones.image import Embedder
from osda.backbones.preprocessing import Preprocessing
from osda.core.arrays import Array
from osda.core.devices import choose_device, fast_dtype, stack_for
from osda.core.errors import InputError


def normalise(pixels: Tensor, preprocessing: Preprocessing) -> Tensor:
    """A uint8 batch of shape (n, height, width, channels) as float32 network input, laid out channels-last."""
    mean, std = (torch.tensor(values, device=pixels.device) * 255 for values in (preprocessing.mean, preprocessing.std))
    return ((pixels - mean) / std).permute(0, 3, 1, 2)


def network_embedder(network: nn.Module, preprocessing: Preprocessing, device_name: str | None) -> Embedder:
    from osda.backbones.shortcuts import take_shortcuts

    device = choose_device(device_name)
    dtype = fast_dtype(device)
    # Converting once is faster than autocast, which converts weights and activations at every layer.
    network = network.eval().to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    take_shortcuts(network, device, dtype)

    @torch.inference_mode()
    def forward(pixels: Array) -> Array:
        vectors = network(normalise(torch.from_numpy(pixels).to(device), preprocessing).to(dtype))
        if not vectors.isfinite().all():
            raise InputError("The backbone gave values that are not finite. Check its weights, or try --device cpu.")
        embeddings: Array = vectors.flatten(1).float().cpu().numpy()
        return embeddings

    # On a CPU, a small batch keeps the activations in the processor's cache.
    return Embedder(forward, 8 if device.type == "cpu" else 128, lambda images: stack_for(device, images).numpy())
