"""Training examples: the evidence that the method would gather on a task, with the truth."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from osda.contract.training_data import TrainingData
from osda.core.arrays import Array
from osda.core.threads import one_thread
from osda_adapters.graph_anchors.answers import Answers
from osda_adapters.graph_anchors.comparison import Comparison
from osda_adapters.graph_anchors.evidence import Evidence
from osda_adapters.graph_anchors.label_evidence import FirstOpinion, LabelEvidence
from osda_adapters.graph_anchors.sample import Sample
from osda_adapters.graph_anchors.spaces import Spaces

from .chance import Chance
from .generated import generated_pair
from .labelling import labellings
from .remixed import remixed_pair
from .tasks import Task, draw_task, source_free

GENERATED = "generated"
_MOST_ROWS, _NEIGHBOURS, _LABELLINGS = 192, 10, 4
_SOURCE_FREE_SHARE = 0.1


@dataclass(frozen=True)
class Example:
    """Some rows of one task, ordered by cluster so that evenly spaced ones make a stratified sample.

    Attributes
    ----------
    origin
        The name of the set, or ``GENERATED``.
    truth, is_scored
        Each row's class code or -1, and whether it came without a label.
    share, presence
        Of the whole target: the unknown share, and whether each class occurs.
    """

    origin: str
    evidence: Evidence
    truth: Array
    is_scored: Array
    share: float
    presence: Array

    def rows(self, rows: Array) -> "Example":
        parts = {name: getattr(self.evidence, name)[rows] for name in ("features", "candidates", "clusters", "points")}
        evidence = replace(self.evidence, **parts)
        return replace(self, evidence=evidence, truth=self.truth[rows], is_scored=self.is_scored[rows])

    def thinned(self, most: int, rng: np.random.Generator) -> "Example":
        n = len(self.truth)
        return self if n <= most else self.rows(((np.arange(most) + rng.random()) * n / most).astype(int))


def make_examples(folder: Path | None, numbers: range, seed: int, first_weights: Path | None = None) -> list[Example]:
    """From a set, or from generated data. With ``first_weights``, they are for the network that reads labels."""
    origin, examples = folder.name if folder else GENERATED, []
    for number in numbers:
        chance = Chance(np.random.default_rng([seed, zlib.crc32(origin.encode()), number]))
        task = draw_task(*(remixed_pair(folder, chance) if folder else generated_pair(chance)), chance)
        if task is None:
            continue
        task = source_free(task, chance) if chance.happens(_SOURCE_FREE_SHARE) else task
        with one_thread(), np.errstate(invalid="ignore"):
            examples += _examples_of(origin, task, chance, first_weights)
    return examples


def _examples_of(origin: str, task: Task, chance: Chance, first_weights: Path | None) -> list[Example]:
    n_classes, unlabelled = task.y.max() + 1, np.full(len(task.truth), -1)
    sample = Sample.of(
        TrainingData(task.X, task.y, n_classes, len(task.y), task.X[:0], task.X_target, unlabelled, chance.rng)
    )
    spaces = Spaces.of(sample, chance.rng)
    comparisons = [Comparison(view, sample, _NEIGHBOURS) for view in spaces.views]
    evidence, truth = Evidence.of(sample, spaces, comparisons), task.truth[sample.positions]

    def example(evidence: Evidence, given: Array) -> Example:
        evidence = replace(evidence, features=evidence.features.astype(np.float16))
        presence = np.isin(np.arange(n_classes), task.truth)
        whole = Example(origin, evidence, truth, given < 0, float(np.mean(truth < 0)), presence)
        return whole.rows(np.lexsort(evidence.clusters.T[::-1])).thinned(_MOST_ROWS, chance.rng)

    if first_weights:
        first = FirstOpinion.of(sample, spaces, comparisons, evidence, Answers.of(evidence, first_weights))
        chosen = labellings(first, truth, _LABELLINGS, chance)
        return [example(LabelEvidence(first, given).evidence(), given) for given in chosen]
    # With no labels, a task whose classes can hardly be named teaches nothing.
    is_named = (evidence.candidates[:, 0] == truth)[truth >= 0]
    is_fair = not len(is_named) or is_named.mean() > (0.45 if origin == GENERATED else 0.3)
    return [example(evidence, sample.given)] if is_fair else []
