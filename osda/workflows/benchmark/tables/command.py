"""``osda table``: from benchmarks' folders to a table of each protocol, in three formats."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, count
from os import PathLike
from pathlib import Path

import pandas as pd

from osda.core.errors import InputError, listing, note, warn
from osda.core.storage.outputs import Outputs
from osda.workflows.benchmark.config import METRICS, check_names
from osda.workflows.benchmark.tables import typesetting
from osda.workflows.benchmark.tables.comparison import Comparison
from osda.workflows.benchmark.tables.stored import stored_runs

_WITH_NO_BEST = ("rejected", "covered")
_LEVEL = 0.05


def table(
    results: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    out: str | PathLike[str] | None = None,
    metric: str = "score",
    against: str | None = None,
    methods: Sequence[str] | None = None,
    protocols: Sequence[str] | None = None,
    force: bool = False,
) -> list[Comparison]:
    """Write each protocol's table of methods by tasks as LaTeX, Markdown and CSV, and each openness curve as PDF.

    Nothing is fitted. The figures come back as DataFrames: each table's ``cells``, ``spreads`` and ``overall``.

    Parameters
    ----------
    results : path or list of paths
        The ``out`` folders of ``osda.benchmark``. Protocols of one name are taken to be the same.
    out : path, optional
        By default ``tables`` in the first of those.
    against : str, optional
        The method that each other one is tested against.
    methods, protocols : list of str, optional
        Only these. Methods come in this order.
    force : bool
        Replace files in ``out`` even if osda did not write them, or they have changed since.
    """
    folders = [Path(results)] if isinstance(results, str | PathLike) else list(map(Path, results))
    if not folders:
        raise InputError("Name the folder of at least one benchmark.")
    check_names("metric", [metric], [name for name in METRICS if name not in _WITH_NO_BEST])
    runs = _only(_only(stored_runs(folders), "protocol", protocols), "method", methods)
    check_names("method", [against] if against is not None else [], list(runs["method"].unique()))
    comparisons = list(_comparisons(runs, metric, against))
    if not comparisons:
        mend = "List h3 among the config's metrics, and run the benchmark again" if metric == "h3" else "Try another"
        raise InputError(f"No run in {listing(folders)} has a value of the --metric {metric}. {mend}.")

    outputs = Outputs(folders[0] / "tables" if out is None else Path(out), [], force)
    outputs.check_folder()
    files = _files(comparisons)
    outputs.check(files)
    for name, content in files.items():
        outputs.write(name, content)
    note(f"Wrote {listing(files, 4)} in {outputs.folder}")
    return comparisons


def _only(runs: pd.DataFrame, column: str, names: Sequence[str] | None) -> pd.DataFrame:
    if not names:
        return runs
    check_names(column, wanted := list(dict.fromkeys(names)), list(runs[column].unique()))
    return pd.concat([runs[runs[column] == name] for name in wanted])


def _comparisons(runs: pd.DataFrame, metric: str, against: str | None) -> Iterator[Comparison]:
    for (protocol, _), part in runs.groupby(["protocol", runs["openness"].isna()], sort=False):
        has_reference = bool((part["method"] == against).any())
        comparison = Comparison.of(part, metric, against if has_reference else None)
        if comparison is None:
            note(f"{protocol} is left out, since none of its runs has a value of {metric}.")
            continue
        if lacking := list(comparison.overall.index[comparison.overall["mean"].isna()]):
            warn(
                f"{protocol}: runs of {listing(lacking)} failed, are missing or have no {metric}, so they get no mean."
            )
        if against is not None and (not has_reference or against in lacking):
            warn(f"{protocol}: nothing is tested, since {against} lacks runs there.")
        elif against is not None and (len(comparison.overall) - 1) * 0.5 ** (comparison.n_tasks - 1) > _LEVEL:
            warn(
                f"{protocol}: {comparison.n_tasks} task(s) are too few for any of {len(comparison.overall) - 1} "
                f"test(s) to reach p < {_LEVEL}, so a large p does not mean that methods are alike."
            )
        yield comparison


def _files(comparisons: list[Comparison]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for comparison in comparisons:
        safe = re.sub(r"[^\w-]+", "-", comparison.protocol).strip("-").lower()[:60]
        stems = chain([safe], (f"{safe}-{number}" for number in count(2)))
        stem = next(stem for stem in stems if f"{stem}.tex" not in files)
        files[f"{stem}.tex"] = typesetting.latex(comparison).encode()
        files[f"{stem}.md"] = typesetting.markdown(comparison).encode()
        files[f"{stem}.csv"] = typesetting.csv(comparison)
        if comparison.is_sweep:
            from osda.workflows.benchmark.tables.curve import openness_curve

            files[f"{stem}.pdf"] = openness_curve(comparison)
    return files
