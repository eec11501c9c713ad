"""Time OSBP on Office-31 against a textbook DataLoader loop.

Usage: python scripts/trainer_speed.py --data DATA
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import osda
from osda.arrays import Array
from osda.linear import Standardiser
from osda.training.losses import reverse_gradient
from osda.training.schedules import cosine, ramp

PROTOCOL = yaml.safe_load((Path(__file__).parents[1] / "configs/protocols/office31-standard.yaml").read_bytes())


def read_domain(data: Path, domain: str, classes: list[str]) -> tuple[Array, Array]:
    with np.load(data / PROTOCOL["data"].format(domain=domain)) as arrays:
        kept = np.isin(arrays["y"], classes)
        return arrays["X"][kept].astype(np.float32), arrays["y"][kept]


def loaded(*columns: Array) -> Iterator[Any]:
    loader = DataLoader(TensorDataset(*map(torch.from_numpy, columns)), 32, shuffle=True, drop_last=True)
    return itertools.chain.from_iterable(itertools.repeat(loader))


def textbook(X: Array, y: Array, X_target: Array, tuned: bool) -> Array:
    """With the usual recipe or, if ``tuned``, with osda's widths, optimiser, schedules and number of steps."""
    torch.manual_seed(0)
    classes, codes = np.unique(y, return_inverse=True)
    width, steps = (128, 300) if tuned else (256, 1000)
    if tuned:
        X, X_target = map(Standardiser.fit(np.concatenate([X, X_target])), (X, X_target))
    generator, classifier = nn.Sequential(), nn.Linear(width, len(classes) + 1)
    for n_inputs in (X.shape[1], width):
        generator.extend([nn.Linear(n_inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout()])
    weights = [*generator.parameters(), *classifier.parameters()]
    usual = torch.optim.SGD(weights, 1e-3, momentum=0.9, weight_decay=5e-4, nesterov=True)
    optimiser = torch.optim.Adam(weights, 4e-3) if tuned else usual
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: cosine(step / steps) if tuned else 1)
    for step, (x, labels), (x_target,) in zip(range(steps), loaded(X, codes), loaded(X_target), strict=False):
        contested = reverse_gradient(generator(x_target), ramp(step / steps) if tuned else 1)
        unknown = classifier(contested).softmax(dim=1)[:, -1]
        loss = nn.functional.cross_entropy(classifier(generator(x)), labels)
        optimiser.zero_grad()
        (loss - ((unknown + 1e-6).log() + (1 - unknown + 1e-6).log()).mean() / 2).backward()
        optimiser.step()
        rates.step()
    with torch.no_grad():
        places = classifier(generator.eval()(torch.from_numpy(X_target))).argmax(dim=1).numpy()
    predicted: Array = np.append(classes, "unknown")[places]
    return predicted


def with_osda(X: Array, y: Array, X_target: Array, name: str) -> Array:
    return osda.create(name, device="cpu").fit(X, y, X_target=X_target).predict(X_target)


def measure(adapt: Callable[..., Array], source: tuple[Array, Array], target: tuple[Array, Array]) -> list[float]:
    start = time.process_time()
    predicted = adapt(*source, target[0])
    return [time.process_time() - start, 100 * (osda.evaluate(target[1], predicted, PROTOCOL["known"]).hos or 0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    sources, targets = (
        {domain: read_domain(arguments.data, domain, classes) for domain in PROTOCOL["domains"]}
        for classes in (PROTOCOL["known"], PROTOCOL["known"] + PROTOCOL["unknown"])
    )
    tasks = [(sources[source], targets[target]) for source, target in itertools.permutations(sources, 2)]
    runs: dict[str, Callable[..., Array]] = {
        "osbp": partial(with_osda, name="osbp"),
        "textbook loop, usual recipe": partial(textbook, tuned=False),
        "textbook loop, osda's recipe": partial(textbook, tuned=True),
    }
    torch.optim.SGD([torch.zeros(1)])  # the first optimiser imports more of torch, which no run should pay for
    print("| Run | CPU seconds a task | HOS |\n|---|---|---|")
    for name, adapt in runs.items():
        seconds, hos = np.mean([measure(adapt, *task) for task in tasks], axis=0)
        print(f"| {name} | {seconds:.1f} | {hos:.1f} |", flush=True)


if __name__ == "__main__":
    main()
