"""What a network last made of each row, for losses that look beyond the batch."""

import torch
from torch import Tensor, nn

from osda.training.replicas import Replicas

_FAR = -1e4  # below any cosine, and finite, so that a probability of 0 times its logarithm is 0


class MemoryBank(nn.Module):
    """A vector for each row, without gradients. ``Trainer.memory`` makes one, which checkpoints then include."""

    values: Tensor

    def __init__(self, values: Tensor, replicas: Replicas) -> None:
        super().__init__()
        self.replicas = replicas
        self.register_buffer("values", values.detach().clone())

    @torch.no_grad()
    def write(self, rows: Tensor, values: Tensor) -> None:
        """Store the batch of every process. In a step, do so before reading, since the backward pass reads again."""
        rows, values = self.replicas.gathered(rows), self.replicas.gathered(values)
        # Which of a repeated row's values would win is left to chance, so all its copies get the first.
        first = (rows[:, None] == rows).byte().argmax(dim=1)
        self.values.index_copy_(0, rows, values.index_select(0, first))

    def similarities(self, rows: Tensor, values: Tensor) -> Tensor:
        """The products of each of ``values`` with all stored vectors. That with its own row's is far below the rest."""
        return (values @ self.values.T).scatter_(1, rows[:, None], _FAR)
