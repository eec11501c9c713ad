"""Run a config's default method with weights that never saw the set at hand.

Usage: python -m scripts.unseen_default CONFIG WEIGHTS --data DATA --out DIR

WEIGHTS is the --cache of scripts.train_default.unseen, where each without-*.npz is named after the families of sets
that it left out. Each of them gets a benchmark's folder in DIR, and its methods have " (unseen)" after their names.
"""

import argparse
from pathlib import Path
from typing import Any

import yaml

import osda
from osda.contract.registry import DEFAULT_METHOD
from osda.workflows.benchmark.config import Breadth, read_config
from osda_adapters.graph_anchors import GraphAnchors

from .train_default.corpus import UNLABELLED, family, sets_in

UNSEEN = " (unseen)"


@osda.parameters
class WithWeights(GraphAnchors):
    weights: str = ""

    @property
    def weights_file(self) -> Path:
        return Path(self.weights)


def run_fold(config: Path, weights: Path, data: Path, out: Path, jobs: int = 1) -> None:
    plan, families = read_config(config), weights.name.split(".")[0].split("-")[1:]
    protocols = [each for each in plan.protocols if isinstance(each, Breadth) or family(each.name) in families]
    tasks = [str(task) for protocol in protocols for task in protocol.all_tasks]
    tasks += [path.name for path in sets_in(data / "breadth") if family(path.name) in families]
    keys: dict[str, Any] = plan.model_dump(exclude={"protocols", "methods"})
    keys["protocols"] = [
        each.model_dump(exclude_unset=True) | ({"tasks": list(map(str, each.tasks))} if each.tasks else {})
        for each in protocols
    ]
    keys["methods"] = [
        {
            "method": "scripts.unseen_default:WithWeights",
            "name": variant.name + UNSEEN,
            "settings": variant.settings | {"weights": str(weights.resolve())},
        }
        for variant in plan.methods
        if variant.method == DEFAULT_METHOD
    ]
    out.mkdir(parents=True, exist_ok=True)
    (out / "config.yaml").write_text(yaml.safe_dump(keys), encoding="utf-8")
    osda.benchmark(out / "config.yaml", data=data, out=out, tasks=tasks, jobs=jobs, plots=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    pattern = f"without-*.{UNLABELLED.name}.*.npz"
    if not (folds := sorted(given.weights.glob(pattern))):
        parser.error(f"{given.weights} holds no {pattern}")
    for number, weights in enumerate(folds):
        run_fold(given.config, weights, given.data, given.out / f"{given.config.stem}-unseen-{number}", given.jobs)


if __name__ == "__main__":
    main()
