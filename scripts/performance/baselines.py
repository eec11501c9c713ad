"""The loops that people write by hand: float32, a DataLoader, batches of 32."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from osda.arrays import Array
from osda.training.losses import reverse_gradient

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def embed(folder: Path, backbone: str) -> Array:
    size: dict[str, Any] = {"img_size": 224} if backbone.startswith("vit") else {}
    network = timm.create_model(backbone, pretrained=True, num_classes=0, **size).eval().to(DEVICE)
    config = timm.data.resolve_data_config({"input_size": (3, 224, 224), "crop_pct": 0.875}, model=network)  # type: ignore[attr-defined,no-untyped-call]
    transform = timm.data.create_transform(**config)  # type: ignore[attr-defined]
    files = sorted(folder.iterdir())
    vectors = []
    with torch.no_grad():
        for start in range(0, len(files), 32):
            batch = torch.stack([transform(Image.open(file).convert("RGB")) for file in files[start : start + 32]])
            vectors.append(network(batch.to(DEVICE)).cpu())
    return torch.cat(vectors).numpy()


def osbp_finetune(source: Path, target: Path, backbone: str, batch_size: int, steps: int) -> float:
    """Seconds per step, the first one aside."""
    network = timm.create_model(backbone, pretrained=True, num_classes=0)
    augment = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    folders = [datasets.ImageFolder(folder, transforms.Compose(augment)) for folder in (source, target)]
    bottleneck, head = _head(network.num_features, len(folders[0].classes))  # type: ignore[arg-type]
    body = nn.Sequential(network, bottleneck).to(DEVICE)
    optimiser = _sgd(body, head)
    sources, targets = (_forever(folder, batch_size) for folder in folders)
    ends = []
    for _ in range(steps):
        _osbp_step(body, head, optimiser, next(sources), next(targets))
        ends.append(time.perf_counter())
    return float(np.diff(ends).mean())


def _head(width: int, n_classes: int) -> tuple[nn.Module, nn.Module]:
    blocks = [[nn.Linear(n, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Dropout()] for n in (width, 256)]
    return nn.Sequential(*blocks[0], *blocks[1]).to(DEVICE), nn.Linear(256, n_classes + 1).to(DEVICE)


def _sgd(body: nn.Module, head: nn.Module) -> torch.optim.Optimizer:
    weights = [*body.parameters(), *head.parameters()]
    return torch.optim.SGD(weights, lr=1e-3, momentum=0.9, weight_decay=5e-4, nesterov=True)


def _forever(dataset: Any, batch_size: int) -> Iterator[list[Tensor]]:
    loader = DataLoader(dataset, batch_size, shuffle=True, drop_last=True)
    while True:
        yield from ([part.to(DEVICE) for part in batch] for batch in loader)


def _osbp_step(
    body: nn.Module, head: nn.Module, optimiser: torch.optim.Optimizer, source: list[Tensor], target: list[Tensor]
) -> float:
    unknown = head(reverse_gradient(body(target[0]), 1.0)).softmax(dim=1)[:, -1]
    loss = functional.cross_entropy(head(body(source[0])), source[1])
    loss = loss + functional.binary_cross_entropy(unknown, torch.full_like(unknown, 0.5))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()
