"""The kernel map as a fixed layer of a network."""

import numpy as np
import torch
from torch import Tensor, nn

from osda.contract.training_data import TrainingData
from osda.core.arrays import sample_rows

from .fourier import N_FEATURES
from .kernel_map import KernelMap

_MOST_ROWS_PER_DOMAIN = 2048


class Waves(nn.Module):
    """Random Fourier features of narrow rows, centred and of deviation 1 over both domains."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.frequencies = nn.Buffer(torch.zeros(width, N_FEATURES))
        self.offsets, self.mean = nn.Buffer(torch.zeros(N_FEATURES)), nn.Buffer(torch.zeros(N_FEATURES))
        self.deviation = nn.Buffer(torch.ones(1))

    def fit(self, data: TrainingData) -> None:
        kernel = KernelMap.fit(data.X, data.y, data.rng)
        assert kernel is not None and kernel.standardiser.deviation is not None
        frequencies = kernel.waves.frequencies / kernel.standardiser.deviation[:, None]
        rows = np.concatenate([X[sample_rows(len(X), _MOST_ROWS_PER_DOMAIN, data.rng)] for X in (data.X, data.X_target)])
        waves = np.cos(rows @ frequencies + kernel.waves.offsets)
        values = frequencies, kernel.waves.offsets, waves.mean(axis=0), np.sqrt(waves.var(axis=0).mean()) or 1.0
        for buffer, value in zip(self.buffers(), values, strict=True):
            buffer.copy_(torch.as_tensor(value))

    def forward(self, x: Tensor) -> Tensor:
        return (torch.addmm(self.offsets, x, self.frequencies).cos() - self.mean) / self.deviation
