"""Protocols: which domains, classes and rows make up a benchmark's tasks."""

from dataclasses import dataclass
from itertools import permutations
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, field_validator, model_validator

from osda.contract.settings import Count, NonNegative, Positive, Share
from osda.core.errors import InputError, listing
from osda.core.labels import as_labels, is_missing, label_key, match
from osda.data.arrays import from_arrays
from osda.data.dataset import Dataset, ReadOptions, labels_of

# Safe as it stands in a Markdown table, a spreadsheet cell and a plot's legend.
Name = Annotated[str, Field(pattern=r"^[^\W_][\w .,:+=()/-]*$")]


class Section(BaseModel):
    """A part of a config. A key that it does not know is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Split(Section):
    """The part that each class plays. With no ``unknown``, every other class of the target is unknown.

    A method learns the ``source_only`` classes as it does the ``known`` ones, but the target lacks them.
    """

    known: Annotated[list[str], Field(min_length=1)]
    source_only: list[str] = []
    unknown: list[str] | None = None
    source_unknown: list[str] = []

    @model_validator(mode="after")
    def _known_classes_are_only_known(self) -> Self:
        others = {label_key(name) for name in [*(self.unknown or []), *self.source_unknown]}
        if both := [name for name in self.known if label_key(name) in others]:
            raise ValueError(f"{listing(both)} cannot be both known and unknown")
        others |= set(map(label_key, self.known))
        if both := [name for name in self.source_only if label_key(name) in others]:
            raise ValueError(f"{listing(both)} cannot be source-only and also known or unknown")
        return self

    @property
    def in_source(self) -> list[str]:
        return [*self.known, *self.source_only, *self.source_unknown]


class RandomSplits(Section):
    """``count`` splits with this many classes in each part, the same for every method and seed."""

    count: Count
    known: Count
    source_only: NonNegativeInt = 0
    unknown: NonNegativeInt | None = None
    source_unknown: NonNegativeInt = 0
    seed: NonNegativeInt = 0

    def draw(self, number: int, source: Dataset) -> Split:
        names = np.random.default_rng([self.seed, number]).permutation(class_names(source)).tolist()
        learnt = self.known + self.source_only
        taken = learnt + self.source_unknown
        needed = taken + (self.unknown or 0)
        if needed > len(names):
            raise InputError(f"random_splits asks for {needed} classes, but {source.name} has {len(names)}.")
        return Split(
            known=names[: self.known],
            source_only=names[self.known : learnt],
            source_unknown=names[learnt:taken],
            unknown=None if self.unknown is None else names[taken:needed],
        )


class Blobs(Section):
    """Made-up data: Gaussian classes named 0, 1, ... of deviation 1, and a target moved by ``shift``."""

    classes: Annotated[int, Field(ge=2)] = 5
    features: Count = 2
    rows_per_class: Count = 100
    separation: Positive = 10.0
    shift: NonNegative = 1.0

    def draw(self, seed: int) -> dict[str, Dataset]:
        rng = np.random.default_rng(seed)
        # Farthest-point picks from a cloud spread evenly, so that no pair of centres sets a freak scale.
        cloud = rng.uniform(-1, 1, (10 * self.classes, self.features))
        picks, gaps = [0], np.full(len(cloud), np.inf)
        while len(picks) < self.classes:
            gaps = np.minimum(gaps, np.linalg.norm(cloud - cloud[picks[-1]], axis=1))
            picks.append(int(gaps.argmax()))
        centres = cloud[rng.permutation(picks)] * self.separation / gaps.max()
        direction = rng.normal(size=self.features)
        offsets = {"source": 0, "target": self.shift * direction / np.linalg.norm(direction)}
        y = np.repeat(np.arange(self.classes), self.rows_per_class)
        return {
            name: from_arrays(f"the {name} blobs", rng.normal(centres[y] + offset), y)
            for name, offset in offsets.items()
        }


@dataclass(frozen=True)
class Task:
    """Names of domains. With a ``test`` domain, the method adapts to the target and is scored on that."""

    source: str
    target: str
    test: str | None = None

    @property
    def domains(self) -> list[str]:
        return [self.source, self.target, *([self.test] if self.test else [])]

    def __str__(self) -> str:
        return ">".join(self.domains)


class Protocol(Section):
    """A set of tasks. ``docs/reference/benchmark.md`` describes each key."""

    name: Name
    data: str = "{domain}"
    blobs: Blobs | None = None
    domains: list[Name] = []
    tasks: list[Task] = []
    methods: list[str] | None = None

    splits: list[Split] = []
    random_splits: RandomSplits | None = None

    source_rows: Count | None = None
    source_rows_per_class: Count | None = None
    target_rows: Count | None = None
    test_rows: Count | None = None
    labelled_per_class: NonNegativeInt = 0
    openness: list[Share] = []
    missing: Share = 0.0
    imbalance: Annotated[float, Field(ge=1)] = 1.0
    copies: Count = 1
    noise: bool = False

    backbone: str | None = None
    image_size: Count | None = None
    label_column: str | None = None
    id_column: str | None = None
    text_column: str | None = None
    layer: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_the_one_split(cls, keys: object) -> object:
        if not isinstance(keys, dict) or not keys.keys() & Split.model_fields.keys():
            return keys
        if keys.get("splits"):
            raise ValueError("give the classes either as known and unknown or under splits, not both")
        split = {key: value for key, value in keys.items() if key in Split.model_fields}
        return {key: value for key, value in keys.items() if key not in split} | {"splits": [split]}

    @field_validator("tasks", mode="before")
    @classmethod
    def _parse_tasks(cls, tasks: object) -> object:
        if not isinstance(tasks, list):
            return tasks
        parts = [[name.strip() for name in str(task).split(">")] for task in tasks]
        if any(len(names) not in (2, 3) or not all(name[:1].isalnum() for name in names) for names in parts):
            raise ValueError("write each task as 'source > target' or 'source > target > test'")
        return [Task(*names) for names in parts]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.splits) == bool(self.random_splits):
            raise ValueError("give the classes in one way: known, splits or random_splits")
        if not self.all_tasks:
            raise ValueError("give tasks, at least two domains, or blobs")
        if self.blobs and {name for task in self.all_tasks for name in task.domains} - {"source", "target"}:
            raise ValueError("blobs have only the domains 'source' and 'target'")
        return self

    @property
    def all_tasks(self) -> list[Task]:
        tasks = self.tasks or [Task(*pair) for pair in permutations(self.domains, 2)]
        return list(dict.fromkeys(tasks)) or ([Task("source", "target")] if self.blobs else [])

    @property
    def n_splits(self) -> int:
        return self.random_splits.count if self.random_splits else len(self.splits)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.label_column, self.id_column, self.text_column, self.layer)

    def path_of(self, domain: str) -> str:
        return self.data.replace("{domain}", domain)

    def split(self, number: int, source: Dataset, target: Dataset) -> Split:
        """One of the splits, checked against the data, with its unknown classes spelled out."""
        split = self.random_splits.draw(number, source) if self.random_splits else self.splits[number]
        in_source, in_target = class_names(source), class_names(target)
        if absent := _not_among(split.in_source, in_source):
            raise InputError(f"{source.name} has no class {listing(absent)}. It has {listing(in_source)}.")
        if split.unknown is None:
            return split.model_copy(update={"unknown": _not_among(in_target, split.in_source)})
        if absent := _not_among(split.unknown, in_source + in_target):
            raise InputError(f"{target.name} has no class {listing(absent)}. It has {listing(in_target)}.")
        return split


def class_names(dataset: Dataset) -> list[str]:
    labels = labels_of(dataset)
    return sorted(map(str, set(labels[~is_missing(labels)].tolist())))


def _not_among(names: list[str], others: list[str]) -> list[str]:
    return [name for name, position in zip(names, match(as_labels(names), others), strict=True) if position < 0]
