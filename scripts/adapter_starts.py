"""Usage: python scripts/adapter_starts.py DATA_DIR. The HOS of OSLPP, GLC and LEAD on Office-31, from each start."""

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


def splits() -> dict[str, tuple[list[str], list[str]]]:
    """The classes of the source and of the target."""
    folder = Path(__file__).parents[1] / "configs" / "protocols"
    ros, busto = (yaml.safe_load((folder / f"office31-{name}.yaml").read_bytes()) for name in ("standard", "busto"))
    return {
        "10/0/11": (busto["known"], busto["known"] + busto["unknown"]),
        "10/10/11": (busto["known"] + busto["source_unknown"], busto["known"] + busto["unknown"]),
        "Standard": (ros["known"], ros["known"] + ros["unknown"]),
    }


def mean_hos(data: Path, method: str, start: str, split: tuple[list[str], list[str]]) -> float:
    scores = []
    for pair in permutations(("amazon", "dslr", "webcam"), 2):
        (X, y), (X_target, y_true) = (domain(data, *each) for each in zip(pair, split, strict=True))
        model = osda.adapt(STARTS[start](X, y), X_target, method=method)
        scores.append(osda.evaluate(y_true, model.predict(X_target)["label"], known=split[0]).hos or 0)
    return 100 * float(np.mean(scores))


def domain(data: Path, name: str, classes: list[str]) -> tuple[Array, Array]:
    with np.load(data / "features" / "office31-resnet50" / f"{name}.npz") as arrays:
        rows = np.isin(arrays["y"], classes)
        return arrays["X"][rows].astype(np.float32), arrays["y"][rows]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    columns = [("Source data", split) for split in splits()] + [(start, "Standard") for start in list(STARTS)[1:]]
    print("| Method |", " | ".join(map(", ".join, columns)), "|\n|---|" + "--:|" * len(columns))
    for method in ("oslpp", "glc", "lead"):
        scores = (f"{mean_hos(Path(sys.argv[1]), method, start, splits()[split]):.1f}" for start, split in columns)
        print(f"| `{method}` |", " | ".join(scores), "|", flush=True)
