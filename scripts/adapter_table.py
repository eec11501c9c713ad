"""Print the table of adapters in docs/results.md from the stored runs of configs/adapters.yaml.

Usage: python -m scripts.adapter_table RESULTS...
"""

import argparse
from pathlib import Path

import pandas as pd

from osda.contract.registry import DEFAULT_METHOD
from osda.workflows.benchmark.episodes import REGIMES
from osda.workflows.benchmark.markup import markdown_rows
from osda.workflows.benchmark.tables.comparison import Comparison
from osda.workflows.benchmark.tables.stored import stored_runs
from osda.workflows.benchmark.tables.typesetting import MISSING

from .unseen_default import UNSEEN

OFFICE = {"10/0/11": "office31-open-set", "10/10/11": "office31-open-partial"}


def table(runs: pd.DataFrame) -> str:
    breadth = runs[runs["protocol"] == "breadth"]
    columns = {
        "Breadth": 100 * _overall(breadth)["mean"],
        **{f"`{regime}`": 100 * _overall(breadth[breadth["regime"] == regime])["mean"] for regime in REGIMES},
        **{title: 100 * _overall(runs[runs["protocol"] == name])["mean"] for title, name in OFFICE.items()},
        "CPU s": breadth.groupby("method")["cpu_seconds"].median(),
    }
    figures = pd.DataFrame(columns).sort_values("Breadth", ascending=False)
    cells = figures.map(lambda value: MISSING if pd.isna(value) else f"{value:.1f}")
    cells["CPU s"] = figures["CPU s"].map("{:.2f}".format)
    return markdown_rows([["Method", *cells], *([_title(name), *cells.loc[name]] for name in cells.index)], 1)


def _overall(runs: pd.DataFrame) -> pd.DataFrame:
    comparison = Comparison.of(runs, "score")
    assert comparison is not None  # every run that finished has a score
    return comparison.overall


def _title(name: str) -> str:
    remarks = {DEFAULT_METHOD: ", trained on these sets", DEFAULT_METHOD + UNSEEN: ", unseen"}
    return f"`{name.removesuffix(UNSEEN)}`{remarks.get(name, '')}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", nargs="+", type=Path)
    print(table(stored_runs(parser.parse_args().results)))
