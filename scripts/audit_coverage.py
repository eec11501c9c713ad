"""How often the intervals of an audit hold the true figure, and how wide they are.

Usage: python -m scripts.audit_coverage DATA/breadth [--samples 100]

The default method is fitted to one draw of the breadth episodes. Each target is then audited many times, as
`osda adapt` draws review.csv and `osda evaluate` scores it. Sets weigh the same.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import osda
from osda.core.arrays import Array
from osda.data.review import draw_audit
from osda.workflows.benchmark.episodes import episodes, find_sets


def audits(
    truth: Array, predicted: Array, known: list[str], n: int, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """A row for each sample and each figure that the whole target defines."""
    whole = osda.evaluate(truth, predicted, known)
    actual = {"accuracy": whole.all, "unknown_share": whole.openness.items, "hos": whole.hos}
    for _ in range(n):
        rows = draw_audit(np.arange(len(truth)), rng)
        audit = osda.Audit.of(osda.evaluate(truth[rows], predicted[rows], known), len(truth))
        for figure, value in actual.items():
            if value is not None and (interval := getattr(audit, f"{figure}_interval")):
                low, high = interval
                yield {"figure": figure, "given": 1, "covered": float(low <= value <= high), "width": high - low}
            elif value is not None:
                yield {"figure": figure, "given": 0}


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    by_episode = rows.groupby(["figure", "set", "regime"]).mean()
    by_set = by_episode.groupby(["figure", "set"]).mean().groupby("figure")
    by_regime = by_episode.groupby(["figure", "regime"]).mean().groupby("figure")
    return 100 * by_set.mean().assign(worst_set=by_set["covered"].min(), worst_regime=by_regime["covered"].min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--samples", type=int, default=100)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore", osda.OsdaWarning)
    rows = []
    for folder in find_sets(options.sets):
        for episode in episodes(folder, draws=1):
            predicted = osda.create().fit_decide(episode.X, episode.y, episode.X_target).label
            found = audits(episode.truth, predicted, episode.known, options.samples, rng)
            rows += [row | {"set": folder.name, "regime": episode.regime} for row in found]
    print(summarise(pd.DataFrame(rows)).round(1))


if __name__ == "__main__":
    main()
