"""Terms that several methods' losses share."""

import torch
from torch import Tensor


def reverse_gradient(values: Tensor, strength: float = 1.0) -> Tensor:
    """The same values, whose gradient flows back multiplied by ``-strength``."""
    constant = values.detach()
    return constant - strength * (values - constant)


def entropy(logits: Tensor) -> Tensor:
    """The entropy of each row's softmax, in nats."""
    logs = logits.log_softmax(dim=1)
    return -(logs.exp() * logs).sum(dim=1)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The mean under weights that carry no gradient, and 0 if they are all 0."""
    weights = weights.detach()
    return torch.dot(values, weights) / weights.sum().clamp_min(1e-6)
