"""A benchmark's runs as tables."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from osda.workflows.benchmark.config import METRICS
from osda.workflows.benchmark.episodes import REGIMES
from osda.workflows.benchmark.markup import markdown_rows, markdown_text
from osda.workflows.benchmark.measures import SELF_KNOWLEDGE, summarise

RUNS, INCOMPLETE = "runs.csv", "incomplete.csv"
ROW = ["protocol", "method", "openness"]
_RUN = [*ROW, "task", "split", "seed"]
_TIMES = {"cpu_seconds": "CPU s", "wall_seconds": "Wall s"}
_BREADTH = {
    "mean": "Mean",
    **{regime: regime.capitalize() for regime in REGIMES},
    "under_30": "Episodes under 30",
    "share_error": "Share error",
    "covered": "Interval holds the share",
    "interval_width": "Interval width",
    "score_correlation": "Expected score, rank correlation",
    "calibration_pooled": "Calibration error, pooled",
    "calibration_per_episode": "Calibration error, per episode",
    "cpu_seconds": "CPU s",
}


@dataclass(frozen=True)
class Results:
    """What ``osda.benchmark`` returns. Metrics are fractions.

    Attributes
    ----------
    runs : DataFrame
        A row per run.
    metrics
        Those that the printed tables show.
    """

    runs: pd.DataFrame
    metrics: list[str]

    @classmethod
    def of(cls, records: list[dict[str, Any]], metrics: list[str]) -> "Results":
        rows = [record["metrics"] | record for record in records]
        of_episodes = ["set", "regime", *SELF_KNOWLEDGE] if any("set" in row for row in rows) else []
        runs = pd.DataFrame(rows, columns=[*_RUN, *METRICS, *_TIMES, *of_episodes])
        return cls(runs.astype(dict.fromkeys(["openness", *METRICS], float)), metrics)

    @property
    def summary(self) -> pd.DataFrame:
        """A row per protocol, method and openness: means, and as ``*_std`` how the seeds' means deviate."""
        by_set = _grouped(self.runs.assign(set=self.runs.get("set", "")), [*ROW, "seed", "set"])[[*METRICS, *_TIMES]]
        by_seed = _grouped(by_set.mean().reset_index(), [*ROW, "seed"])[[*METRICS, *_TIMES]].mean().reset_index()
        rows = _grouped(by_seed, ROW)
        summary = rows[[*METRICS, *_TIMES]].mean()
        summary[[f"{metric}_std" for metric in METRICS]] = rows[list(METRICS)].std().to_numpy()
        return summary.assign(runs=_grouped(self.runs, ROW).size().to_numpy()).reset_index()

    @property
    def breadth(self) -> pd.DataFrame:
        """A row per method and protocol with ``sets``: scores by regime, and how well the method judges itself."""
        groups = _grouped(self._episodes, ["protocol", "method"])
        rows = [{"protocol": protocol, "method": method, **summarise(runs)} for (protocol, method), runs in groups]
        return pd.DataFrame(rows, columns=["protocol", "method", *_BREADTH])

    @property
    def _episodes(self) -> pd.DataFrame:
        return self.runs[self.runs["set"].notna()] if "set" in self.runs else self.runs[:0]

    def breadth_tables(self) -> dict[str, pd.DataFrame]:
        """By title and as text: each method's scores by set and regime, and then ``breadth``."""
        tables = {}
        for (protocol, method), runs in _grouped(self._episodes, ["protocol", "method"]):
            sets = {name: summarise(part) for name, part in _grouped(runs, "set")} | {"(all)": summarise(runs)}
            scores = {_BREADTH[key]: [_percent(row[key]) for row in sets.values()] for key in (*REGIMES, "mean")}
            tables[f"{protocol}: {method} by set"] = pd.DataFrame({"Set": list(sets), **scores})
        for protocol, rows in _grouped(self.breadth, "protocol"):
            figures = {row["method"]: [_figure(key, row[key]) for key in _BREADTH] for row in rows.to_dict("records")}
            tables[f"{protocol}: summary"] = pd.DataFrame({"": list(_BREADTH.values()), **figures})
        return tables

    def table(self) -> pd.DataFrame:
        """The summary as text, in percent."""
        summary = self.summary
        table = _row_names(summary)
        for metric in self.metrics:
            table[METRICS[metric]] = list(map(_percent, summary[metric], summary[f"{metric}_std"]))
        return table.assign(**{title: summary[key].map("{:.2f}".format) for key, title in _TIMES.items()})

    def markdown(self) -> str:
        first = self.metrics[0]
        parts = [
            "# Benchmark results",
            "Percent: the mean of all runs ± the standard deviation of the seeds' means. Times are per run.",
            _markdown(self.table()),
        ]
        for title, table in self.breadth_tables().items():
            parts += [f"## {title}", _markdown(table)]
        for protocol, runs in _grouped(self.runs.drop(self._episodes.index), "protocol"):
            means = {task: _grouped(part, ROW)[first].mean() for task, part in _grouped(runs, "task")}
            table = _row_names(next(iter(means.values())).reset_index()).drop(columns="Protocol")
            table = table.assign(**{task: list(map(_percent, mean)) for task, mean in means.items()})
            parts += [f"## {protocol}: {METRICS[first]} by task", _markdown(table)]
        return "\n\n".join(parts) + "\n"

    def latex(self) -> str:
        styled = self.table().style.hide(axis="index").format(escape="latex")
        return str(styled.to_latex(hrules=True)).replace("±", r"$\pm$")


def _grouped(frame: pd.DataFrame, keys: str | list[str]) -> Any:
    return frame.groupby(keys, sort=False, dropna=False)


def _row_names(rows: pd.DataFrame) -> pd.DataFrame:
    names = pd.DataFrame({"Protocol": rows["protocol"], "Method": rows["method"]})
    return names.assign(Openness=rows["openness"].map(_percent)) if rows["openness"].notna().any() else names


def _percent(mean: float, deviation: float | None = None) -> str:
    if pd.isna(mean):
        return "-"
    return f"{100 * mean:.1f}" + ("" if deviation is None or pd.isna(deviation) else f" ± {100 * deviation:.1f}")


def _figure(key: str, value: float) -> str:
    return f"{value:.2f}" if key in ("score_correlation", "cpu_seconds") and pd.notna(value) else _percent(value)


def _markdown(table: pd.DataFrame) -> str:
    n_names = sum(title in ("Protocol", "Method", "Set", "") for title in table)
    return markdown_rows([list(map(markdown_text, row)) for row in (table, *table.to_numpy())], n_names)
