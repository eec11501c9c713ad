"""The kernel map as a fixed layer of a network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from osda.contract.training_data import TrainingData
from osda.core.arrays import sample_rows
from osda.training.scaling import input_scaler

from .fourier import N_FEATURES
from .kernel_map import KernelMap

_MOST_ROWS_PER_DOMAIN = 2048


class Waves(nn.Module):
    """Random Fourier features of narrow rows, less ``mean`` and over ``deviation``, which start as 0 and 1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.frequencies = nn.Buffer(torch.zeros(width, N_FEATURES))
        self.offsets, self.mean = nn.Buffer(torch.zeros(N_FEATURES)), nn.Buffer(torch.zeros(N_FEATURES))
        self.deviation = nn.Buffer(torch.ones(1))

    def draw(self, data: TrainingData, kernel_width: float) -> None:
        """Draw the waves of a kernel whose width is in spreads of a source class."""
        kernel: Any = KernelMap.fit(data.X, data.y, data.rng, kernel_width)
        self.frequencies.copy_(torch.tensor(kernel.waves.frequencies / kernel.standardiser.deviation[:, None]))
        self.offsets.copy_(torch.tensor(kernel.waves.offsets))

    def forward(self, x: Tensor) -> Tensor:
        return (torch.addmm(self.offsets, x, self.frequencies).cos() - self.mean) / self.deviation


class PrincipalWaves(nn.Module):
    """The principal components of ``Waves``. On the waves themselves, which are correlated, Adam overshoots."""

    n_outputs = N_FEATURES // 2

    def __init__(self, width: int) -> None:
        super().__init__()
        self.waves, self.axes = Waves(width), nn.Buffer(torch.zeros(N_FEATURES, self.n_outputs))

    def fit(self, data: TrainingData, kernel_width: float) -> None:
        self.waves.draw(data, kernel_width)
        domains = (X[sample_rows(len(X), _MOST_ROWS_PER_DOMAIN, data.rng)] for X in (data.X, data.X_target))
        lifted = [self.waves(self.axes.new_tensor(X)).cpu().numpy() for X in domains]
        scaler: Any = input_scaler(lifted, self.n_outputs, data.rng)
        axes = scaler.components / scaler.deviation[:, None]
        self.waves.mean.copy_(torch.tensor(scaler.mean))
        self.axes.copy_(torch.tensor(np.pad(axes, ((0, 0), (0, self.n_outputs - axes.shape[1])))))

    def forward(self, x: Tensor) -> Tensor:
        components: Tensor = self.waves(x) @ self.axes
        return components
