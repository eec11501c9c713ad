"""Tasks x methods x seeds from a YAML file, resumed where it stopped."""

import os
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from importlib import import_module
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from osda.contract.code_digest import code_digest
from osda.core.digests import text_digest
from osda.core.errors import InputError, listing, note, warn
from osda.core.progress import progress
from osda.core.version import __version__
from osda.data.protocols import Task
from osda.workflows.benchmark.config import Breadth, Config, check_names, read_config
from osda.workflows.benchmark.episodes import Draw, find_sets, plan_draws
from osda.workflows.benchmark.fingerprints import data_digest, weights_digest
from osda.workflows.benchmark.results import INCOMPLETE, ROW, RUNS, Results
from osda.workflows.benchmark.store import Store, answers_name, record_name
from osda.workflows.benchmark.trial import Environment, Trial, run_trial

_SUMMARIES = ("results.md", "results.csv", "results.tex", RUNS, INCOMPLETE, "breadth.csv", "scores.png", "openness.png")


def benchmark(
    config: str | PathLike[str],
    *,
    out: str | PathLike[str],
    data: str | PathLike[str] | None = None,
    methods: Sequence[str] | None = None,
    protocols: Sequence[str] | None = None,
    tasks: Sequence[str] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    device: str | None = None,
    plots: bool = True,
    force: bool = False,
) -> Results:
    """Do the runs of ``config`` that ``out`` lacks, or whose settings, data or code changed, and write the tables.

    Parameters
    ----------
    data : path, optional
        The folder that the config's paths start from. By default ``OSDA_DATA``, or else the config's folder.
    methods, protocols : list of str, optional
        Run only these. The tables also hold the others' stored results that are up to date.
    tasks : list of str, optional
        Run and tabulate only these, each as ``"source>target"`` or the name of a set.
    jobs : int
        Runs at once, each in its own process; -1 for one per core.
    cluster : str, optional
        The address of a Dask scheduler, whose workers see the data at the same path.
    force : bool
        Replace files in ``out`` even if osda did not write them, or they have changed since.
    """
    path = Path(config).resolve()
    plan = read_config(path)
    check_names("method", list(methods or []), [variant.name for variant in plan.methods])
    check_names("protocol", list(protocols or []), [protocol.name for protocol in plan.protocols])
    if jobs == 0:
        raise InputError("--jobs must be at least 1, or -1 for one per core.")
    folder = Path(data or os.environ.get("OSDA_DATA") or path.parent).resolve()
    environment = Environment(folder, [str(path.parent), str(Path.cwd())], device)
    trials = {record_name(trial): trial for trial in _trials(plan, tasks or [], _draws(plan, folder, protocols))}
    wanted = {
        name
        for name, trial in trials.items()
        if (not methods or trial.variant.name in methods) and (not protocols or trial.protocol.name in protocols)
    }
    if not wanted:
        raise InputError("None of these protocols runs any of these methods.")
    inputs = [path, *{file for trial in trials.values() for file in environment.paths(trial).values()}]
    store, stamps = Store(Path(out), inputs, force), _Stamps(environment)

    records, due = {}, {}
    for name, trial in trials.items():
        record = store.read(name)
        if (
            record
            and plan.keep_answers
            and "skipped" not in record
            and not (store.folder / answers_name(name)).exists()
        ):
            record = None
        # What is not asked for may lack its data or its method.
        with suppress(*(() if name in wanted else (InputError,))):
            if record and record.get("fingerprint") == stamps.of(trial):
                records[name] = record
            elif name in wanted:
                due[name] = stamps.of(trial)
    store.check([*_SUMMARIES, *due, *map(answers_name, due if plan.keep_answers else [])])
    note(f"{len(due):,} run(s) to do; {len(wanted) - len(due):,} are up to date.")

    failures = {}
    calls = [(name, trials[name], environment, stamps.data(trials[name])) for name in due]
    outcomes = _on_cluster(calls, cluster) if cluster and calls else _here(calls, jobs)
    with closing(outcomes), progress("Benchmark", len(due)) as advance:
        for name, outcome in outcomes:
            if isinstance(outcome, InputError):
                failures[name] = outcome
            else:
                if "answers" in outcome:
                    store.write_answers(name, outcome.pop("answers"))
                records[name] = outcome | {"fingerprint": due[name], "osda": __version__}
                store.write_record(name, records[name])
            advance(1)

    complete, incomplete = _by_completeness(trials, records, failures.keys())
    results = Results.of(_without_skipped(complete), plan.metrics)
    if records:
        store.replace_summaries(_summaries(results, Results.of(incomplete, plan.metrics), plots))
    for name in (name for name in trials if name in failures):
        trial = trials[name]
        raise InputError(
            f"{len(failures):,} run(s) failed, and the others are kept in {out}. The first is {trial.variant.name} "
            f"on {trial.protocol.name}, {trial.task}: {failures[name]}"
        )
    return results


def _draws(plan: Config, data: Path, wanted: Sequence[str] | None) -> dict[str, list[Draw]]:
    """The episodes of each protocol that has sets."""
    draws = {}
    for protocol in plan.protocols:
        if isinstance(protocol, Breadth):
            folders = [(data / name).resolve() for name in protocol.sets]
            with suppress(*((InputError,) if wanted and protocol.name not in wanted else ())):
                sets = find_sets(next(filter(Path.is_dir, folders), folders[-1]))
                draws[protocol.name] = [draw for folder in sets for draw in plan_draws(folder, protocol.draws)]
    return draws


def _trials(plan: Config, only_tasks: Sequence[str], draws: dict[str, list[Draw]]) -> Iterator[Trial]:
    pairs = {task: f"{task.source}>{task.target}" for protocol in plan.protocols for task in protocol.all_tasks}
    chosen = [">".join(name.strip() for name in task.split(">")[:2]) for task in only_tasks]
    sets = [draw.set for planned in draws.values() for draw in planned]
    check_names("task", chosen, list(dict.fromkeys([*pairs.values(), *sets])))
    extras = (*(["h3"] if "h3" in plan.metrics else []), *(["answers"] if plan.keep_answers else []))
    for protocol in plan.protocols:
        tasks = [task for task in protocol.all_tasks if not chosen or pairs[task] in chosen]
        variants = [variant for variant in plan.methods if variant.name in (protocol.methods or [variant.name])]
        sweep: Sequence[float | None] = protocol.openness or [None]
        for task, split, variant, openness, seed in product(
            tasks, range(protocol.n_splits), variants, sweep, plan.seeds
        ):
            yield Trial(protocol, task, split, openness, variant, seed, None, extras)
        for draw, variant, seed in product(draws.get(protocol.name, []), variants, plan.seeds):
            if not chosen or draw.set in chosen:
                task = Task(f"{draw.set}/{draw.source.stem}", f"{draw.set}/{draw.target.stem}")
                # Further draws leave the earlier ones' results as they are.
                one_draw = protocol.model_copy(update={"draws": 1})
                yield Trial(one_draw, task, draw.number, None, variant, seed, draw, extras)


class _Stamps:
    """The fingerprint of all that a run's result depends on."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._data_digest = environment, cache(data_digest)
        self._methods: dict[str, str] = {}
        self._weights: dict[tuple[str, str, Path], str | None] = {}

    def data(self, trial: Trial) -> dict[str, str]:
        paths, options = self._environment.paths(trial), trial.protocol.read_options
        return {domain: self._data_digest(path, options).digest for domain, path in paths.items()}

    def of(self, trial: Trial) -> str:
        # A further task, split or openness leaves the earlier ones' results as they are.
        listed = {"data", "domains", "tasks", "methods", "splits", "openness"}
        rules = trial.protocol.model_dump(exclude=listed, exclude_defaults=True)
        rules.get("random_splits", {}).pop("count", None)
        split = trial.protocol.splits[trial.split : trial.split + 1]
        parts = [__version__, trial.identity, rules, split, self.data(trial), self._method(trial)]
        return text_digest(repr([*parts, self._backbone(trial), trial.extras]))

    def _backbone(self, trial: Trial) -> str | None:
        path = self._environment.paths(trial).get(trial.task.source)
        if not (path and (sample := self._data_digest(path, trial.protocol.read_options).sample)):
            return None
        if (key := (trial.protocol.name, trial.variant.name, path)) not in self._weights:
            with self._environment.importing():
                self._weights[key] = weights_digest(trial.set_up(), sample)
        return self._weights[key]

    def _method(self, trial: Trial) -> str:
        variant = trial.variant
        if variant.name not in self._methods:
            with self._environment.importing():
                method = trial.set_up().method
                code = code_digest(type(method), list(method.get_params().values()), self._environment.module_folders)
            self._methods[variant.name] = repr([variant, code])
        return self._methods[variant.name]


def _here(calls: list[Any], jobs: int) -> Generator[tuple[str, Any], None, None]:
    yield from Parallel(jobs, return_as="generator_unordered", batch_size=1)(delayed(_attempt)(*call) for call in calls)


def _on_cluster(calls: list[Any], address: str) -> Generator[tuple[str, Any], None, None]:
    """Not through joblib, which does the work itself when the cluster has one thread."""
    try:
        distributed: Any = import_module("distributed")
    except ImportError as error:
        raise InputError("--cluster needs Dask: pip install 'osda-toolkit[cluster]'") from error
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        futures = [client.submit(partial(_attempt, *call), pure=False) for call in calls]
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()


def _attempt(name: str, trial: Trial, environment: Environment, digests: dict[str, str]) -> tuple[str, Any]:
    """A method that refuses one task does not cost the others their runs."""
    try:
        return name, run_trial(trial, environment, digests)
    except InputError as error:
        return name, error


def _by_completeness(
    trials: dict[str, Trial], records: dict[str, dict[str, Any]], failed: Collection[str]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The records of the rows that have all their runs, and those of rows that were begun, with blanks for the rest.

    A mean over some of a row's runs would not compare with the other rows.
    """
    rows = {name: tuple(trial.identity[key] for key in ROW) for name, trial in trials.items()}
    lacking = {row for name, row in rows.items() if name not in records}
    begun = lacking & {rows[name] for name in (*records, *failed)}
    others = [records.get(name, trials[name].identity | {"metrics": {}}) for name, row in rows.items() if row in begun]
    complete = [records[name] for name, row in rows.items() if row not in lacking]
    return complete, [record for record in others if "skipped" not in record]


def _without_skipped(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    skipped = [record for record in records if "skipped" in record]
    for task, reason in {record["task"]: record["skipped"] for record in reversed(skipped)}.items():
        regimes = dict.fromkeys(record["regime"] for record in skipped if record["task"] == task)
        warn(f"{task} is too small for {listing(regimes)}, which it skips: {reason}.")
    if skipped and len(skipped) == len(records):
        raise InputError(f"Every episode was skipped. In {skipped[0]['task']}, {skipped[0]['skipped']}.")
    return [record for record in records if "skipped" not in record]


def _summaries(results: Results, incomplete: Results, plots: bool) -> dict[str, bytes]:
    files = {} if incomplete.runs.empty else {INCOMPLETE: incomplete.runs.to_csv(index=False).encode()}
    if results.runs.empty:
        return files
    summary = results.summary
    texts = {
        "results.md": results.markdown(),
        "results.csv": summary.to_csv(index=False),
        "results.tex": results.latex(),
        RUNS: results.runs.to_csv(index=False),
    }
    if not (breadth := results.breadth).empty:
        texts["breadth.csv"] = breadth.to_csv(index=False)
    files |= {name: text.encode() for name, text in texts.items()}
    if plots:
        from osda.workflows.benchmark.plots import openness_plot, score_plot

        swept = summary["openness"].notna()
        if not swept.all():
            files["scores.png"] = score_plot(summary[~swept], results.metrics[0])
        if swept.any():
            files["openness.png"] = openness_plot(summary[swept])
    return files
