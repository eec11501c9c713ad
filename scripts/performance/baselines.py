"""The loops that people write by hand: float32, a DataLoader, batches of 32."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset
from torchvision import datasets, transforms

from osda.core.arrays import Array
from osda.core.scaling import Scaler
from osda.training.losses import reverse_gradient
from osda.training.schedules import cosine, ramp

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


def embed_text(table: Path, backbone: str) -> Array:
    from sentence_transformers import SentenceTransformer

    return np.asarray(SentenceTransformer(backbone, device=DEVICE).encode(pd.read_csv(table)["text"].tolist()))


def osbp_finetune(
    source: Path, target: Path, backbone: str, batch_size: int, steps: int, digit_size: int | None = None
) -> nn.Module:
    """For photos or, with ``digit_size``, for digits, which are neither mirrored nor cropped hard."""
    network = timm.create_model(backbone, pretrained=True, num_classes=0)
    augment = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    if digit_size:
        augment[:2] = [transforms.Resize(digit_size), transforms.RandomAffine(15, (0.06, 0.06), (0.7, 1.45))]
    folders = [datasets.ImageFolder(folder, transforms.Compose(augment)) for folder in (source, target)]
    bottleneck, head = _head(network.num_features, 256, len(folders[0].classes))  # type: ignore[arg-type]
    body, head = nn.Sequential(network, bottleneck).to(DEVICE), head.to(DEVICE)
    optimiser = sgd([*body.parameters(), *head.parameters()])
    sources, targets = (forever(folder, batch_size, DEVICE) for folder in folders)
    for _ in range(steps):
        _osbp_step(body, head, optimiser, next(sources), next(targets), reversal=1.0)
    return nn.Sequential(body, head).eval()


def osbp_digits(source: Path, target: Path, backbone: str, size: int, steps: int) -> dict[str, str]:
    """The label of each of the target's files, by its path within the folder."""
    torch.manual_seed(0)
    network = osbp_finetune(source, target, backbone, 32, steps, size)
    images = datasets.ImageFolder(target, transforms.Compose([transforms.Resize(size), transforms.ToTensor()]))
    with torch.no_grad():
        places = torch.cat([network(batch.to(DEVICE)).argmax(dim=1) for batch, _ in DataLoader(images, 32)]).tolist()
    names = [*datasets.ImageFolder(source).classes, "unknown"]
    files = (Path(file).relative_to(target).as_posix() for file, _ in images.samples)
    return {file: names[place] for file, place in zip(files, places, strict=True)}


def osbp_head(X: Array, y: Array, X_target: Array, tuned: bool) -> Array:
    """On the CPU, with the usual recipe or, if ``tuned``, with osda's widths, optimiser, schedules and 300 steps."""
    torch.manual_seed(0)
    classes, codes = np.unique(y, return_inverse=True)
    width, steps = (128, 300) if tuned else (256, 1000)
    if tuned:
        X, X_target = map(Scaler.standard(np.concatenate([X, X_target])), (X, X_target))
    body, head = _head(X.shape[1], width, len(classes))
    weights = [*body.parameters(), *head.parameters()]
    optimiser = torch.optim.Adam(weights, 4e-3) if tuned else sgd(weights)
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: cosine(step / steps) if tuned else 1)
    sources, targets = (forever(TensorDataset(*map(torch.from_numpy, part)), 32) for part in ((X, codes), (X_target,)))
    for step in range(steps):
        _osbp_step(body, head, optimiser, next(sources), next(targets), ramp(step / steps) if tuned else 1)
        rates.step()
    with torch.no_grad():
        places = head(body.eval()(torch.from_numpy(X_target))).argmax(dim=1).numpy()
    predicted: Array = np.append(classes, "unknown" if classes.dtype.kind == "U" else -1)[places]
    return predicted


def _head(n_inputs: int, width: int, n_classes: int) -> tuple[nn.Module, nn.Module]:
    blocks = [[nn.Linear(n, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout()] for n in (n_inputs, width)]
    return nn.Sequential(*blocks[0], *blocks[1]), nn.Linear(width, n_classes + 1)


def sgd(weights: list[nn.Parameter], rate: float = 1e-3) -> torch.optim.Optimizer:
    return torch.optim.SGD(weights, lr=rate, momentum=0.9, weight_decay=5e-4, nesterov=True)


def forever(dataset: Any, batch_size: int, device: str = "cpu") -> Iterator[list[Tensor]]:
    loader = DataLoader(dataset, batch_size, shuffle=True, drop_last=True)
    while True:
        yield from ([part.to(device) for part in batch] for batch in loader)


def _osbp_step(
    body: nn.Module,
    head: nn.Module,
    optimiser: torch.optim.Optimizer,
    source: list[Tensor],
    target: list[Tensor],
    reversal: float,
) -> float:
    unknown = head(reverse_gradient(body(target[0]), reversal)).softmax(dim=1)[:, -1]
    loss = functional.cross_entropy(head(body(source[0])), source[1])
    loss = loss - ((unknown + 1e-6).log() + (1 - unknown + 1e-6).log()).mean() / 2
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return float(loss.detach())
