"""The network's answers and the user's labels, as the outputs that the saved model is fitted to give."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array

from .answers import Answers
from .groups import find_groups, largest_first, spread_names
from .sample import Sample

SURE = 5.0  # the log odds of an answer that is not in doubt
_LABELLED_WEIGHT, _SOURCE_WEIGHT = 5.0, 0.1


@dataclass(frozen=True)
class Targets:
    """For the sample's source rows, then its target rows, then its examples of unknowns.

    Attributes
    ----------
    rejection
        The log odds of unknown, less the cut.
    classes : ndarray of shape (n_rows, n_classes)
        The probability of each class, were the row known. Classes that the user named come last.
    groups
        The group of each row, were it unknown, or -1 for a row that is not of the target.
    """

    rejection: Array
    classes: Array
    groups: Array
    weights: Array

    @classmethod
    def of(cls, answers: Answers, sample: Sample, points: Array, n_classes: int) -> "Targets":
        given, n_old = sample.given, sample.n_classes
        rejection = np.select([given < 0, given < n_old], [answers.unknown - answers.cut, -SURE], SURE).clip(
            -SURE, SURE
        )
        classes, one_hot = np.pad(answers.classes, [(0, 0), (0, n_classes - n_old)]), np.eye(n_classes, dtype="f4")
        sizes = np.bincount(classes.argmax(axis=1)[rejection <= 0], minlength=1)
        groups = find_groups(points, rejection > 0, np.median(sizes[sizes >= sizes.max() / 10]) or len(given) / n_old)

        names = np.where((given >= 0) & (given < n_old), given, spread_names(points, groups, given, n_old, n_classes))
        is_named = (names >= 0) & (names < n_classes) & ((given >= 0) | (rejection > 0))
        classes[is_named] = one_hot[names[is_named]]
        rejection[is_named] = -np.abs(rejection[is_named])
        ends = len(sample.y), len(sample.unknown)
        return cls(
            np.pad(rejection, ends, constant_values=(-SURE, SURE)),
            np.concatenate([one_hot[sample.y], classes, np.full((ends[1], n_classes), 1 / n_classes, "f4")]),
            np.pad(largest_first(groups, rejection > 0), ends, constant_values=-1),
            np.pad(np.where(given < 0, 1, _LABELLED_WEIGHT), ends, constant_values=_SOURCE_WEIGHT),
        )

    @property
    def n_groups(self) -> int:
        return int(np.max(self.groups[self.rejection > 0], initial=-1)) + 1

    @property
    def labels(self) -> Array:
        """Each row's class or, after the classes, its group. The examples of unknowns come last."""
        n_classes = self.classes.shape[1]
        unknown = n_classes + np.where(self.groups < 0, self.n_groups, self.groups)
        labels: Array = np.where(self.rejection > 0, unknown, self.classes.argmax(axis=1))
        return labels
