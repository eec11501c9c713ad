import subprocess
import sys

import numpy as np
import pytest
import torch

from osda.training import Trainer, optimisers
from osda.training.heads import CosineHead, Residual


def test_a_residual_layer_starts_as_the_identity_and_can_leave_it():
    layer, x = Residual(3, 16), torch.randn(5, 3)
    assert torch.equal(layer(x), x)
    layer(x).square().sum().backward()
    assert layer.output.weight.grad.abs().max() > 0


def test_a_cosine_head_ignores_lengths():
    head = CosineHead(2, 2, temperature=0.1)
    head.weight.data = torch.tensor([[5.0, 0], [0, -0.1]])
    np.testing.assert_allclose(head(torch.tensor([[30.0, 40]])).detach(), [[6, -8]], atol=1e-5)


def test_a_bank_keeps_the_first_of_a_repeated_row_and_hides_each_row_from_itself():
    with Trainer(device="cpu") as trainer:
        bank = trainer.memory(torch.ones(3, 1))
    bank.write(torch.tensor([2, 0, 2]), torch.tensor([[5.0], [6], [7]], requires_grad=True))
    assert bank.values.tolist() == [[6], [1], [5]] and not bank.values.requires_grad
    nearest = bank.similarities(torch.tensor([0, 1]), torch.tensor([[2.0], [1]])).max(dim=1)
    assert nearest.values.tolist() == [10, 6] and nearest.indices.tolist() == [2, 0]


@pytest.mark.parametrize("name", ["AdamW", "SGD"])
def test_the_optimisers_take_exactly_torchs_steps(name):
    ends = []
    for home in (optimisers, torch.optim):
        weight = torch.tensor([1.0, -2], requires_grad=True)
        optimiser = getattr(home, name)([weight], lr=0.1, weight_decay=0.1, fused=True)
        for _ in range(3):
            optimiser.zero_grad()
            weight.square().sum().backward()
            optimiser.step()
        ends.append(weight.tolist())
    assert ends[0] == ends[1] and ends[0][0] < 0.8


def test_a_fit_on_features_does_not_import_torchs_compiler():
    fit = "osda.OSBP(steps=2, device='cpu').fit([[0], [1]] * 4, [0, 1] * 4, X_target=[[0], [2]])"
    subprocess.run(
        [sys.executable, "-c", f"import sys, osda; {fit}; assert 'torch._dynamo' not in sys.modules"], check=True
    )
