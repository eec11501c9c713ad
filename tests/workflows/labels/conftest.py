import numpy as np
import pandas as pd
import pytest

NAMES = np.array(["sound", "bent shaft", "loose bolt", "leak"])


def pumps(n_classes, n_rows, seed):
    codes = np.arange(n_rows) % n_classes
    rows = 6 * np.eye(4)[codes] + np.random.default_rng(seed).normal(size=(n_rows, 4))
    table = pd.DataFrame(rows.round(3)).add_prefix("x")
    return table.assign(id=[f"U{number}" for number in range(n_rows)], label=NAMES[codes])


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """The target with its labels. source.csv, which has no leaks, and target.csv are in the working folder."""
    monkeypatch.chdir(tmp_path)
    pumps(3, 90, 1).to_csv("source.csv", index=False)
    target = pumps(4, 200, 2)
    target.drop(columns="label").to_csv("target.csv", index=False)
    return target


@pytest.fixture
def adapt(run_osda, truth):
    def run(*options, out="run"):
        return run_osda("adapt", "source.csv", "target.csv", "--method", "osnn", "--no-report", "--out", out, *options)

    return run
