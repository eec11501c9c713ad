"""Small networks on vectors."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class Dropout(nn.Dropout):
    """``nn.Dropout``, nearly three times as fast on a CPU, where torch draws Bernoulli variables slowly."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p or x.device.type != "cpu":
            return super().forward(x)
        return x * torch.rand_like(x).ge_(self.p).div_(1 - self.p or 1)


def hidden_layers(*widths: int, dropout: float = 0.0, batch_norm: bool = True, slope: float = 0.0) -> nn.Sequential:
    """From each width to the next: a linear map, batch normalisation, a ReLU that leaks by ``slope``, and dropout."""
    layers = nn.Sequential()
    for n_inputs, n_outputs in pairwise(widths):
        layers.append(nn.Linear(n_inputs, n_outputs, bias=not batch_norm))
        if batch_norm:
            layers.append(nn.BatchNorm1d(n_outputs))
        layers.append(nn.LeakyReLU(slope) if slope else nn.ReLU())
        if dropout:
            layers.append(Dropout(dropout))
    return layers


class Classifier(nn.Module):
    """Hidden layers, then a linear map to logits. ``widths`` run from the input's to the number of outputs."""

    def __init__(self, *widths: int, dropout: float = 0.0, batch_norm: bool = True, slope: float = 0.0) -> None:
        super().__init__()
        self.features = hidden_layers(*widths[:-1], dropout=dropout, batch_norm=batch_norm, slope=slope)
        self.output = nn.Linear(widths[-2], widths[-1])

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.output(self.features(x))
        return logits


class Residual(nn.Module):
    """Adds a hidden layer's correction to its input, and starts as the identity.

    On frozen features, a loss between rows has a gradient only if such a layer comes before it.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(width, hidden), nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(x, self.hidden(x).relu(), self.output.weight.T)


class CosineHead(nn.Module):
    """Each logit is the cosine between a row and a learned prototype, over ``temperature``."""

    def __init__(self, width: int, n_outputs: int, temperature: float) -> None:
        super().__init__()
        self.weight, self.temperature = nn.Parameter(normalize(torch.randn(n_outputs, width))), temperature

    @torch.no_grad()
    def start_at(self, directions: Tensor) -> None:
        self.weight.copy_(normalize(directions))

    @property
    def prototypes(self) -> Tensor:
        return normalize(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        return normalize(x) @ self.prototypes.T / self.temperature


def split_unknown(logits: Tensor) -> tuple[Tensor, Tensor]:
    """From K + 1 logits, the K known ones and the last one's lead over their best: above 0 where unknown wins."""
    return logits[:, :-1], logits[:, -1] - logits[:, :-1].amax(dim=1)
