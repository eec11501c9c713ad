"""Metrics that sweep the threshold over the unknown score."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array


@dataclass(frozen=True)
class AcceptanceCurve:
    """What is accepted as the threshold rises past each distinct score. Tied scores move together.

    Attributes
    ----------
    unknown, known
        The share of the unknown items, and of the known items, that is accepted.
    correct
        The share of the known items that is accepted and named rightly.
    """

    unknown: Array
    known: Array
    correct: Array

    @classmethod
    def of(cls, unknown_score: Array, is_unknown: Array, is_named_rightly: Array) -> "AcceptanceCurve":
        steps = np.unique(unknown_score, return_inverse=True)[1] + 1  # nothing is accepted at step 0
        unknown, known, correct = (
            np.cumsum(np.bincount(steps, counted)) for counted in (is_unknown, ~is_unknown, is_named_rightly)
        )
        return cls(unknown / unknown[-1], known / known[-1], correct / known[-1])

    @property
    def auroc(self) -> float:
        return float(np.trapezoid(self.known, self.unknown))

    @property
    def oscr(self) -> float:
        return float(np.trapezoid(self.correct, self.unknown))

    @property
    def fpr95(self) -> float:
        """The share of unknowns accepted at the lowest threshold that accepts 95% of the knowns."""
        return float(self.unknown[np.argmax(self.known >= 0.95)])
