"""The HOS of OSLPP, GLC and LEAD on Office-31's standard split, from each start.

Usage: python -m scripts.adapter_starts DATA
"""

import sys
from collections.abc import Callable
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from sklearn.linear_model import LogisticRegression

import osda
from osda.core.arrays import Array

STARTS: dict[str, Callable[[Array, Array], Any]] = {
    "Source data": lambda X, y: (X, y),
    "A source model": lambda X, y: osda.train((X, y)),
    "Logistic regression": lambda X, y: LogisticRegression(max_iter=1000).fit(X, y),
}
SPLIT = yaml.safe_load((Path(__file__).parents[1] / "configs/protocols/office31-standard.yaml").read_bytes())


def mean_hos(data: Path, method: str, start: str) -> float:
    scores, known = [], SPLIT["known"]
    for source, target in permutations(("amazon", "dslr", "webcam"), 2):
        X_target, y_true = domain(data, target, known + SPLIT["unknown"])
        model = osda.adapt(STARTS[start](*domain(data, source, known)), X_target, method=method)
        scores.append(osda.evaluate(y_true, model.predict(X_target)["label"], known=known).hos or 0)
    return 100 * float(np.mean(scores))


def domain(data: Path, name: str, classes: list[str]) -> tuple[Array, Array]:
    with np.load(data / "features" / "office31-resnet50" / f"{name}.npz") as arrays:
        rows = np.isin(arrays["y"], classes)
        return arrays["X"][rows].astype(np.float32), arrays["y"][rows]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("| Method |", " | ".join(STARTS), "|\n|---|" + "--:|" * len(STARTS))
    for method in ("oslpp", "glc", "lead"):
        scores = (f"{mean_hos(Path(sys.argv[1]), method, start):.1f}" for start in STARTS)
        print(f"| `{method}` |", " | ".join(scores), "|", flush=True)
