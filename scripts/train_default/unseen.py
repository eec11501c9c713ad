"""Score the default method on sets that its weights never saw: ``python -m scripts.train_default.unseen FOLDER...``.

The first folder's families of sets are dealt into folds. Each fold runs the breadth benchmark's episodes, with weights
trained on the other folds, the further folders and generated data, less any relative of the fold's sets.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import osda
from osda.contract.scores import Decisions
from osda.core.errors import OsdaWarning
from osda.evaluation.trust import verdict
from osda.workflows.benchmark.episodes import Episode, episodes
from osda.workflows.benchmark.measures import accuracy, measure, summarise
from osda_adapters.graph_anchors import GraphAnchors

from .corpus import LABELLED, UNLABELLED, Corpus, family, sets_in

_LABELS, _HARM, _POOR = 20, 0.05, 0.5


def deal(sets: list[Path], n_folds: int) -> list[list[str]]:
    families = sorted({family(path.name) for path in sets})
    return [families[fold::n_folds] for fold in range(min(n_folds, len(families)))]


def score_set(folder: Path, weights: dict[str, Path], draws: int) -> list[dict[str, Any]]:
    method = type("GraphAnchors", (GraphAnchors,), weights)
    with warnings.catch_warnings(action="ignore", category=OsdaWarning):
        return [row | {"set": folder.name} for episode in episodes(folder, draws) for row in _rows(method, episode)]


def _rows(method: type[GraphAnchors], episode: Episode) -> Iterator[dict[str, Any]]:
    start = time.process_time()
    fitted = method().fit(episode.X, episode.y, X_target=episode.X_target)
    first = fitted.decide(episode.X_target)
    seconds = time.process_time() - start
    yield {"method": "with the source", "cpu_seconds": seconds} | _figures(fitted, episode, first)

    adapted = osda.adapt(osda.train((episode.X, episode.y), min_class_size=1), episode.X_target, method=method())
    rows = adapted.encoder.encode(adapted.read(episode.X_target), None).X
    yield {"method": "source-free"} | _figures(adapted.method, episode, adapted.method.decide(rows))

    # An episode's rows come in random order.
    for name, asked in (("suggested", fitted.suggest(episode.X_target, _LABELS)), ("random", slice(_LABELS))):
        told = np.full(len(episode.truth), None)
        told[asked] = episode.truth[asked]
        taught = method()
        after = taught.fit_decide(episode.X, episode.y, episode.X_target, told)
        others = accuracy(after, episode.truth, episode.known, told)
        gain = others["score"] - accuracy(first, episode.truth, episode.known, told)["score"]
        yield {"method": f"{name} labels", "harmed": gain < -_HARM} | _figures(taught, episode, after) | others


def _figures(method: Any, episode: Episode, decisions: Decisions) -> dict[str, Any]:
    trust = verdict(method, decisions.confidence) or {}
    return measure(method, episode, decisions) | {"trust": trust["level"]}


def _print_tables(rows: pd.DataFrame) -> None:
    print((100 * rows.pivot_table("score", "set", "method")).round(1).to_string(), end="\n\n")
    figures = {
        name: summarise(part) | {"harmed": part["harmed"].astype(float).mean()} for name, part in rows.groupby("method")
    }
    print(pd.DataFrame(figures).round(3).to_string(), end="\n\n")
    by_trust = rows.assign(under_50=rows["score"] < _POOR).groupby(["method", "trust"])
    print(by_trust[["score", "under_50"]].mean().assign(episodes=by_trust.size()).round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    Corpus.add_options(parser)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--draws", type=int, default=6, help="episodes for each set and regime")
    options = parser.parse_args()
    if not options.folders:
        parser.error("name the folder of the sets to score")
    with tempfile.TemporaryDirectory() as scratch:
        corpus, scored, jobs = Corpus.of(options, Path(scratch)), sets_in(options.folders[0]), []
        for families in deal(scored, options.folds):
            weights = {}
            for name, stage in (("weights_file", UNLABELLED), ("label_weights_file", LABELLED)):
                path = corpus.cache / f"without-{'-'.join(families)}.{stage.name}.{corpus.seed}.{corpus.effort}.npz"
                weights[name] = path
                if not path.exists():
                    corpus.write_weights(path, stage, families)
            jobs += [
                delayed(score_set)(path, weights, options.draws) for path in scored if family(path.name) in families
            ]
        _print_tables(pd.DataFrame([row for part in Parallel(corpus.jobs)(jobs) for row in part]))


if __name__ == "__main__":
    main()
