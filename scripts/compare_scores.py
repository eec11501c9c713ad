"""Compare osda's post-hoc scores with pytorch-ood's, on the same network. Usage: python scripts/compare_scores.py

It needs pytorch-ood, which the dev extra installs.
"""

import numpy as np
import torch
from pytorch_ood import detector
from torch import nn

import osda

N_CLASSES, N_COLUMNS, WIDTH, N_ROWS = 5, 40, 24, 1000
TEMPERATURE, N_NEIGHBOURS, N_AXES = 2.0, 7, 10


def trained_network(X: torch.Tensor, y: torch.Tensor) -> nn.Sequential:
    network = nn.Sequential(nn.Linear(N_COLUMNS, WIDTH), nn.Tanh(), nn.Linear(WIDTH, N_CLASSES))
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(30):
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(network(X), y))
        optimiser.step()
    return network.requires_grad_(False)


def differences() -> dict[str, float]:
    """For each method, the largest difference in score on fresh rows, over the deviation of the scores."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        y, with_new = torch.arange(N_ROWS) % N_CLASSES, torch.arange(N_ROWS) % (N_CLASSES + 2)
        X, rows = (4 * torch.eye(N_COLUMNS)[codes] + torch.randn(N_ROWS, N_COLUMNS) for codes in (y, with_new))
        network = trained_network(X, y)
    seen, fresh, last = network[:2](X), network[:2](rows), network[2]
    cases: dict[str, tuple[dict[str, float], torch.Tensor]] = {
        "max-logit": ({}, detector.MaxLogit(None).predict_logits(last(fresh))),
        "energy": ({"temperature": TEMPERATURE}, detector.EnergyBased(None, TEMPERATURE).predict_logits(last(fresh))),
        # Its covariance is a sum over the rows, and ours a mean.
        "mahalanobis": (
            {"shrinkage": 0},
            N_ROWS * detector.Mahalanobis(None).fit_features(seen, y).predict_features(fresh),
        ),
        "knn": (
            {"n_neighbours": N_NEIGHBOURS},
            detector.KNN(None, N_NEIGHBOURS).fit_features(seen, y).predict_features(fresh),
        ),
        "vim": (
            {"n_dimensions": N_AXES},
            detector.ViM(None, N_AXES, last.weight, last.bias).fit_features(seen, y).predict_features(fresh),
        ),
    }
    found = {}
    for name, (settings, theirs) in cases.items():
        ours = osda.create(name, classifier=network, **settings).fit(X, y).unknown_score(rows)
        found[name] = float(np.abs(ours - theirs.numpy()).max() / ours.std())
    return found


if __name__ == "__main__":
    print("| Method | Largest difference, in deviations of the score |\n|---|---|")
    for method, difference in differences().items():
        print(f"| `{method}` | {difference:.0e} |")
