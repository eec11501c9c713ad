"""The figures of one protocol's table: means, spreads, ranks and paired tests. Scores are fractions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from osda.core.arrays import Array

RUN = ["task", "regime", "split", "openness", "seed"]
LOWER_IS_BETTER = {"fpr95", "share_error"}


@dataclass(frozen=True)
class Comparison:
    """Methods on one protocol. Each table has a row per method, and NaN wherever a run that it needs is missing.

    Attributes
    ----------
    cells, spreads : DataFrame
        The mean over seeds and their standard deviation, with a column per task, set or openness.
    overall : DataFrame
        ``mean`` and ``spread`` of the columns' mean, and the mean ``rank`` over the tasks. With ``against``, also the
        ``difference`` from that method, and ``p`` of Wilcoxon's signed-rank test over the tasks, Holm-corrected.
    n_tasks : int
        Tasks or sets: the pairs of the test.
    """

    protocol: str
    metric: str
    against: str | None
    is_sweep: bool
    cells: pd.DataFrame
    spreads: pd.DataFrame
    overall: pd.DataFrame
    n_tasks: int
    n_seeds: int

    @classmethod
    def of(cls, runs: pd.DataFrame, metric: str, against: str | None = None) -> "Comparison | None":
        """From one protocol's runs, where one that failed has no ``score``. ``None`` if no run defines the metric."""
        runs = runs.assign(task=runs["set"].where(runs["set"] != "", runs["task"]))
        if runs[metric].isna().all() and runs["score"].notna().any():
            return None
        values = _due_values(runs, metric)
        is_sweep = bool(runs["openness"].notna().any())
        by_task_and_seed = _mean_by(values, ["task", "openness", "seed"])
        column = "openness" if is_sweep else "task"
        by_seed = _mean_by(by_task_and_seed, [column, "seed"])
        by_seed = by_seed.sort_index() if is_sweep else by_seed
        cells, whole = _mean_by(by_seed, [column]).T, _mean_by(by_seed, ["seed"])
        tasks = _mean_by(by_task_and_seed, ["task"]).round(12)  # so that rounding errors break no tie
        ranks = tasks.rank(axis=1, ascending=metric in LOWER_IS_BETTER).fillna(tasks.shape[1])
        overall = pd.DataFrame({"mean": cells.mean(axis=1, skipna=False), "spread": whole.std(skipna=False)})
        overall["rank"] = ranks.mean()
        if against is not None:
            overall["difference"] = (overall["mean"] - overall["mean"][against]).drop(against)
            overall["p"] = _paired_tests(tasks, against)
        spreads = by_seed.groupby(level=column, sort=False).std().T.where(cells.notna())
        name = runs["protocol"].iloc[0]
        return cls(name, metric, against, is_sweep, cells, spreads, overall, len(tasks), len(whole))


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p_values)
    adjusted: Array = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _due_values(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A column per method, and a row per run in which some method has a value, or every method failed."""
    codes = runs.groupby(RUN, sort=False, dropna=False).ngroup()
    methods = runs["method"].unique()
    values = runs.assign(run=codes).pivot(index="run", columns="method", values=metric)[methods]
    is_due = values.notna().any(axis=1) | (runs["score"].isna().groupby(codes).sum() == len(methods))
    return values.set_axis(pd.MultiIndex.from_frame(runs[RUN].drop_duplicates()))[is_due.to_numpy()]


def _mean_by(values: pd.DataFrame, levels: list[str]) -> Any:
    """A mean that lacks a value is NaN, since the rest may be the easy runs."""
    keys = [values.index.get_level_values(level) for level in levels]
    sums = values.groupby(keys, sort=False, dropna=False)
    return sums.mean().where(sums.count().eq(sums.size(), axis=0))


def _paired_tests(tasks: pd.DataFrame, against: str) -> "pd.Series[float]":
    """A method that cannot be tested still counts in the correction."""
    from scipy.stats import wilcoxon

    differences = tasks.drop(columns=against).sub(tasks[against], axis=0).round(12)
    is_testable = differences.notna().all() & (len(tasks) > 1)
    raw = [wilcoxon(gaps).pvalue if is_testable[name] and gaps.any() else 1.0 for name, gaps in differences.items()]
    return pd.Series(holm(np.array(raw, dtype=float)), differences.columns).where(is_testable)
