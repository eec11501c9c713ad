"""One run of a benchmark: a method on a task with a seed."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np

from osda.backbones.choice import BackboneChoice
from osda.backbones.encoders import Encoded, Encoder
from osda.core.errors import InputError, OsdaWarning, collecting_warnings
from osda.core.labels import match
from osda.data.class_numbers import in_source_terms
from osda.data.dataset import Dataset, ReadOptions, labels_of
from osda.data.domains import read_source
from osda.data.loader import read
from osda.data.protocols import Protocol, Split, Task
from osda.workflows.benchmark.config import Variant
from osda.workflows.benchmark.episodes import Draw, Episode, TooSmallError, draw_episode
from osda.workflows.benchmark.measures import accuracy, answers, h3, measure, shares
from osda.workflows.benchmark.sampling import Sample, draw_sample
from osda.workflows.setup import Setup
from osda.workflows.sources import read_domains
from osda.workflows.train import train


@dataclass(frozen=True)
class Trial:
    """``extras`` holds those of ``"h3"`` and ``"answers"`` that are wanted, each of which takes a further pass."""

    protocol: Protocol
    task: Task
    split: int
    openness: float | None
    variant: Variant
    seed: int
    draw: Draw | None = None
    extras: tuple[str, ...] = ()

    @property
    def identity(self) -> dict[str, Any]:
        """What sets this run apart from the config's others."""
        names = {"protocol": self.protocol.name, "method": self.variant.name, "task": str(self.task)}
        names |= {"set": self.draw.set, "regime": self.draw.regime} if self.draw else {}
        return names | {"split": self.split, "openness": self.openness, "seed": self.seed}

    def set_up(self, source_unknown: list[str] | None = None, device: str | None = None) -> Setup:
        variant, protocol = self.variant, self.protocol
        choice = BackboneChoice(variant.backbone or protocol.backbone, variant.image_size or protocol.image_size)
        options = {"source_unknown": source_unknown, "random_state": self.seed, "device": device}
        return Setup.of(variant.method, variant.settings, choice, variant.finetune, None, **options)


@dataclass(frozen=True)
class Environment:
    """Where runs find their data and the user's own modules, on whichever machine they take place."""

    data: Path
    module_folders: list[str]
    device: str | None

    def paths(self, trial: Trial) -> dict[str, Path]:
        if trial.draw:
            return {trial.task.source: trial.draw.source, trial.task.target: trial.draw.target}
        domains = [] if trial.protocol.blobs else trial.task.domains
        return {domain: self.data / trial.protocol.path_of(domain) for domain in domains}

    @contextmanager
    def importing(self) -> Iterator[None]:
        added = [folder for folder in self.module_folders if folder not in sys.path]
        sys.path.extend(added)
        try:
            yield
        finally:
            for folder in added:
                sys.path.remove(folder)


def run_trial(trial: Trial, environment: Environment, digests: dict[str, str]) -> dict[str, Any]:
    """The run's record. ``digests`` has one for each domain's data. Its ``answers``, if any, are arrays."""
    protocol, task = trial.protocol, trial.task
    domains = protocol.blobs.draw(trial.seed) if protocol.blobs else {}
    options = protocol.read_options
    for domain, path in environment.paths(trial).items():
        domains[domain] = _read(path, options, digests[domain], tidy=bool(trial.draw))
        options = domains[task.source].options
        classes = set(labels_of(domains[task.source]).tolist())
        domains[domain] = in_source_terms(domains[domain], classes, options.class_numbers)
    if trial.draw:
        try:
            split, sample = _episode(trial.draw, domains[task.source], domains[task.target], trial.seed)
        except TooSmallError as reason:
            return trial.identity | {"skipped": str(reason)}
    else:
        split = protocol.split(trial.split, domains[task.source], domains[task.target])
        sample = draw_sample(protocol, task, split, trial.openness, domains, trial.seed)

    # The warnings of hundreds of episodes would bury the tables, so only their records hold them.
    quiet = catch_warnings(action="ignore", category=OsdaWarning) if trial.draw else nullcontext()
    with environment.importing(), collecting_warnings() as warnings, quiet:
        setup = trial.set_up(split.source_unknown or None, environment.device)
        method, (encoder, source) = setup.method, _source(trial, setup, sample)
        rng = np.random.default_rng(trial.seed) if protocol.noise else None
        target = _encode(sample.target, encoder, environment.device, rng)
        scored = _encode(sample.test, encoder, environment.device, rng) if sample.test else target
        is_told = sample.is_told[target.positions]
        told = np.where(is_told, labels_of(target.dataset).astype(object), np.nan) if is_told.any() else None

        cpu, wall = time.process_time(), time.perf_counter()
        method.fit(source.X, labels_of(source.dataset), X_target=target.X, y_target=told)
        decisions = method.decide(scored.X)
        seconds = {"cpu_seconds": time.process_time() - cpu, "wall_seconds": time.perf_counter() - wall}

    truth = labels_of(scored.dataset)
    if trial.draw:
        episode = Episode(trial.draw.regime, source.X, labels_of(source.dataset), target.X, truth, split.known)
        metrics = measure(method, episode, decisions)
    else:
        is_unknown = match(labels_of((target if method.needs_target else scored).dataset), method.classes_) < 0
        left_out = None if sample.test else told
        metrics = accuracy(decisions, truth, method.classes_, left_out) | shares(method, decisions.label, is_unknown)
        if "h3" in trial.extras:
            metrics["h3"] = h3(method, scored.X, decisions.label, truth, left_out)
    record = {
        **trial.identity,
        **seconds,
        "metrics": metrics,
        "classes": split.model_dump(),
        "rows": {"source": len(source.dataset), "target": len(target.dataset), "labelled": int(is_told.sum())},
        "settings": method.get_params(deep=False),
        "warnings": warnings,
    }
    if "answers" in trial.extras:
        record["answers"] = answers(method, scored.X, scored.dataset.ids, decisions.label, truth)
    return record


@lru_cache(maxsize=6)
def _read(path: Path, options: ReadOptions, digest: str, tidy: bool) -> Dataset:
    """With ``tidy``, each class has one spelling and every row a label."""
    return read_source(path, options) if tidy else read(path, "source", options)


def _episode(draw: Draw, source: Dataset, target: Dataset, seed: int) -> tuple[Split, Sample]:
    """Row numbers stand in for features, so that items of any kind can be drawn."""
    numbered = [(np.arange(len(domain)), labels_of(domain)) for domain in (source, target)]
    episode = draw_episode(numbered[0], numbered[1], draw.regime, draw.rng(seed))
    target = replace(target.take(episode.X_target), labels=episode.truth)
    return Split(known=episode.known), Sample(source.take(episode.X), target, np.zeros(len(target), bool), None)


def _source(trial: Trial, setup: Setup, sample: Sample) -> tuple[Encoder, Encoded]:
    """The rows that the method learns from: the source's, or synthetic samples drawn from a model of it."""
    target = replace(sample.target, labels=None)
    if not trial.variant.source_free:
        encoder = setup.encoder(sample.source, target, None)
        return encoder, encoder.encode(sample.source, setup.device)
    model = train(
        sample.source,
        backbone=setup.choice.backbone,
        image_size=setup.choice.image_size,
        source_unknown=setup.method.source_unknown,
        min_class_size=1,
        seed=trial.seed,
        device=setup.device,
    )
    domains = read_domains(model, target, replace(setup, choice=BackboneChoice()), ReadOptions(), None, None)
    return domains.encoder, domains.source


def _encode(dataset: Dataset, encoder: Encoder, device: str | None, noise: np.random.Generator | None) -> Encoded:
    """With ``noise``, Gaussian rows of no class stand in, with each column's mean and deviation."""
    encoded = encoder.encode(dataset, device)
    if noise is None:
        return encoded
    if not isinstance(encoded.X, np.ndarray):
        raise InputError("A target of noise needs dense features. Drop `noise`, or `finetune`.")
    X = noise.normal(encoded.X.mean(axis=0), encoded.X.std(axis=0), encoded.X.shape).astype(np.float32)
    return replace(encoded, X=X, dataset=replace(encoded.dataset, labels=np.full(len(X), "(noise)")))
