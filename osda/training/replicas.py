"""Keeping the copies of a network equal across the processes of one job."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor

from osda.core.processes import is_main_process, merged, own_share, process_count

T = TypeVar("T")

# Batch normalisation needs this many rows in each process.
_SMALLEST_SHARE = 16


class Replicas:
    """This process among those that train together. Unless ``parallel``, it is alone and Accelerate is not imported.

    Gradients are averaged after the backward pass, and not by ``DistributedDataParallel``, which allows neither
    several losses over shared parts nor a gradient penalty.
    """

    def __init__(self, parallel: bool) -> None:
        self.count = process_count() if parallel else 1
        self.rank = own_share(list(range(self.count)))[0] if self.count > 1 else 0

    def share_of(self, batch_size: int) -> int:
        """The number of rows that each process draws."""
        return max(-(-batch_size // self.count), min(batch_size, _SMALLEST_SHARE))

    def agreed(self, value: T) -> T:
        """The main process's value."""
        return value if self.count == 1 else merged({0: value} if is_main_process() else {})[0]

    def gathered(self, batch: Tensor) -> Tensor:
        """The batches of all processes, which are of one size, end to end."""
        if self.count == 1:
            return batch
        from accelerate.utils import gather

        whole: Tensor = gather(batch.detach().contiguous())
        return whole

    @torch.no_grad()
    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its mean over the processes, in one message."""
        if self.count == 1 or not tensors:
            return
        from accelerate.utils import reduce

        means = reduce(torch.cat([tensor.reshape(-1) for tensor in tensors]), "sum") / self.count
        for tensor, mean in zip(tensors, means.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))
