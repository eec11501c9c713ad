"""Measure the rule of osda.select on the breadth sets, from the answers that benchmarks have kept.

Usage: python -m scripts.selection RESULTS...

RESULTS are the folders of configs/adapters.yaml and configs/settings.yaml, and those that scripts.unseen_default makes
of them. The default method, as a candidate and as the reference, always has weights that never saw the set.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from osda.contract.registry import DEFAULT_METHOD
from osda.core.labels import match
from osda.evaluation.agreement import Answers, agreement, consensus
from osda.workflows.benchmark.markup import markdown_rows

from .unseen_default import UNSEEN

DEFAULT = DEFAULT_METHOD + UNSEEN


class Run(NamedTuple):
    score: float
    answers: Answers


def read_episodes(folders: Sequence[Path]) -> dict[tuple[str, ...], dict[str, Run]]:
    """By set and the rest of an episode's identity, and then by method."""
    episodes: dict[tuple[str, ...], dict[str, Run]] = defaultdict(dict)
    for path in (path for folder in folders for path in sorted(folder.glob("runs/breadth/*/*.npz"))):
        record = json.loads(path.with_suffix(".json").read_bytes())
        if record["method"].startswith(DEFAULT_METHOD) and not record["method"].endswith(UNSEEN):
            continue
        with np.load(path) as kept:
            answers = Answers(match(kept["predicted"], kept["labels"]), kept["probabilities"])
        episode = tuple(str(record[key]) for key in ("set", "regime", "split", "seed"))
        episodes[episode][record["method"]] = Run(record["metrics"]["score"], answers)
    return episodes


def candidate_lists(names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """A method with other settings is named "METHOD KEY=VALUE"."""
    methods = [name for name in names if "=" not in name]
    yield "Every adapter and baseline", methods
    yield "The same without the default", [name for name in methods if name != DEFAULT]
    for method, key in sorted({tuple(name.partition("=")[0].split()) for name in names if "=" in name}):
        yield (
            f"`{key}` of `{method}`",
            [name for name in names if name.startswith(f"{method} {key}=") or name.removesuffix(UNSEEN) == method],
        )


def outcomes(runs: dict[str, Run], names: list[str]) -> dict[str, float]:
    """The true scores of the candidates' mean, of their best, and of the choice by each reference."""
    candidates = [runs[name] for name in names if name in runs]
    scores, answers = [run.score for run in candidates], [run.answers for run in candidates]
    references = {"Chosen": runs[DEFAULT].answers.probabilities, "By consensus": consensus(answers)}
    chosen = {key: np.argmax([agreement(each.codes, truth) for each in answers]) for key, truth in references.items()}
    return {"Mean": float(np.mean(scores)), "Best": max(scores)} | {key: scores[at] for key, at in chosen.items()}


def table(episodes: dict[tuple[str, ...], dict[str, Run]]) -> str:
    rows = [["Candidates", "Number", "Mean", "Best by the labels", "Best fixed", "Chosen", "By consensus"]]
    sets = np.array([episode[0] for episode in episodes])
    for title, names in candidate_lists(sorted({name for runs in episodes.values() for name in runs})):
        means = 100 * pd.DataFrame([outcomes(runs, names) for runs in episodes.values()]).groupby(sets).mean().mean()
        scores = pd.DataFrame([{name: run.score for name, run in runs.items()} for runs in episodes.values()])
        fixed = 100 * scores[names].fillna(0).groupby(sets).mean().mean().max()
        closed = (means - means["Mean"]) / (means["Best"] - means["Mean"])
        choices = [f"{means[key]:.1f} ({closed[key]:.0%})" for key in ("Chosen", "By consensus")]
        rows.append([title, str(len(names)), *(f"{x:.1f}" for x in (means["Mean"], means["Best"], fixed)), *choices])
    return markdown_rows(rows, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", nargs="+", type=Path)
    print(table(read_episodes(parser.parse_args().results)))
