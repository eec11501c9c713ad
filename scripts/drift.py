"""Measure how often `predict` warns of drift: on fresh rows of the same target, and on rows that have changed.

Usage: python scripts/drift.py --data DIR [--draws N] [--seed N] [--method NAME] [--train] [--gas]

DIR holds breadth/ and gas-drift/. A model is adapted to half of an episode's target or, with --train, trained on half
of its source. Every batch is drawn from rows that the model has not seen.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import osda
from osda.core.arrays import Array
from osda.data.dataset import ReadOptions, labels_of
from osda.data.domains import read_source
from osda.workflows.benchmark.episodes import REGIMES, draw_episode, find_sets, plan_draws

Domain = tuple[Array, Array]

_SAMPLE_SIZES, _HUGE, _RISE, _LEAST_CLASS = (1, 10, 50), 20_000, 0.4, 10


class Trial(NamedTuple):
    """``target`` is what the model is fitted to, and ``source`` is ``None`` for a source model."""

    name: str
    source: Domain | None
    target: Domain
    batches: dict[str, Array]


def read(path: Path) -> Domain:
    dataset = read_source(path, ReadOptions())
    X = dataset.items
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X, np.float32), labels_of(dataset).astype(str)


def trial(name: str, domains: list[Domain], regime: str, train: bool, rng: np.random.Generator) -> Trial:
    """``domains`` are the source, the target, and another domain than the target."""
    source, target, other = domains
    source_rows, target_rows = ((np.arange(len(y)), y) for _, y in (source, target))
    episode = draw_episode(source_rows, target_rows, regime, rng)
    (X, y), other = (source, target) if train else (target, other)
    fitted, fresh = np.array_split(episode.X if train else episode.X_target, 2)
    is_known = np.isin(y, episode.known)
    batches = {f"fresh, {size} rows": X[rng.choice(fresh, size, replace=False)] for size in _SAMPLE_SIZES[:2]}
    batches[f"fresh, {_SAMPLE_SIZES[2]} rows"] = X[rng.permutation(fresh)[: _SAMPLE_SIZES[2]]]
    batches["fresh, the other half"] = X[fresh]
    batches[f"fresh, {_HUGE:,} rows with repeats"] = X[rng.choice(fresh, _HUGE)]

    unseen = np.setdiff1d(np.arange(len(y)), fitted)
    sizes = pd.Series(y[unseen[is_known[unseen]]]).value_counts()
    if len(classes := np.intersect1d(sizes.index[sizes >= _LEAST_CLASS], y[fitted])):
        batches["one known class"] = X[rng.permutation(unseen[y[unseen] == rng.choice(classes)])[: len(fresh)]]

    counts = pd.Series(y[fresh]).value_counts().items()
    alike = [rng.permutation(np.flatnonzero(other[1] == label))[:count] for label, count in counts]
    batches["another domain"] = other[0][np.concatenate(alike)]

    known, new = fresh[is_known[fresh]], rng.permutation(unseen[~is_known[unseen]])
    if len(new) and (share := np.mean(~is_known[fitted]) + _RISE) < 1:
        size = min(len(known) / (1 - share), len(new) / share)
        rows = [*known[: round(size * (1 - share))], *new[: round(size * share)]]
        batches[f"unknown share {100 * _RISE:.0f} points higher"] = X[rows]
    return Trial(name, None if train else (source[0][episode.X], episode.y), (X[fitted], y[fitted]), batches)


def breadth_trials(data: Path, draws: int, seed: int, train: bool) -> Iterator[Trial]:
    for folder in find_sets(data / "breadth"):
        domains = {path: read(path) for path in sorted(folder.glob("*.npz"))}
        for draw in plan_draws(folder, draws):
            other = next((path for path in domains if path not in (draw.source, draw.target)), draw.source)
            chosen = [domains[path] for path in (draw.source, draw.target, other)]
            yield trial(folder.name, chosen, draw.regime, train, draw.rng(seed))


def gas_trials(data: Path, seed: int, train: bool) -> Iterator[Trial]:
    """The first batch is the source, each later one a target, and the one after that the other domain."""
    first, *later = map(read, sorted((data / "gas-drift").glob("batch*.dat")))
    rng = np.random.default_rng(seed)
    for (target, following), regime in product(pairwise(later), REGIMES):
        yield trial("gas", [first, target, following], regime, train, rng)


def warnings_of(trial: Trial, method: str | None) -> Iterator[tuple[str, bool, bool, bool]]:
    options = {"method": method} if method else {}
    with warnings.catch_warnings(action="ignore"):
        if trial.source is None:
            model = osda.train(trial.target, min_class_size=1, **options)  # type: ignore[arg-type]
        else:
            model = osda.adapt(trial.source, trial.target[0], **options)  # type: ignore[arg-type]
    for name, X in trial.batches.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.predict(X)
        text = " ".join(str(each.message) for each in caught or [] if each.category is osda.DriftWarning)
        yield name, bool(text), "drifted" in text, "unknown share" in text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--method")
    parser.add_argument("--train", action="store_true", help="measure source models")
    parser.add_argument("--gas", action="store_true", help="use the gas batches, and not the breadth sets")
    args = parser.parse_args()
    if args.gas:
        trials = gas_trials(args.data, args.seed, args.train)
    else:
        trials = breadth_trials(args.data, args.draws, args.seed, args.train)
    rows = [row for each in trials for row in warnings_of(each, args.method)]
    by_batch = pd.DataFrame(rows, columns=["batch", "warned", "of drift", "of the share"]).groupby("batch", sort=False)
    print(by_batch.sum().assign(trials=by_batch.size()).to_string())


if __name__ == "__main__":
    main()
