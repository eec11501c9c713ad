"""The plan that the neural recognizers share: a classifier gives outputs, and a rule in NumPy rejects by them."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, hold_out, sample_rows
from osda.core.errors import InputError
from osda.core.scaling import Scaler
from osda.core.special import softmax
from osda.recognizers.parts import calibration
from osda.recognizers.parts.recognizer import RawScores

HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT, _MOST_SCALED_ROWS, _MOST_LOGITS = 1000, 10_000, 2**25


class Outputs(NamedTuple):
    """A classifier's logits, and what else the rule reads: unless the method says otherwise, the logits' input."""

    logits: Array
    features: Array

    @classmethod
    def concatenate(cls, parts: "list[Outputs]") -> "Outputs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def of_classes(self, columns: Array | None) -> "Outputs":
        """With only these columns of the logits, in this order. A lone logit is for the second of two classes."""
        if columns is None:
            return self
        logits = self.logits * np.array([-0.5, 0.5]) if self.logits.shape[1] == 1 else self.logits
        return Outputs(logits[:, columns], self.features)


@parameters
class RejectionRule(OpenSetEstimator):
    """A recognizer that implements ``_run`` and ``_raw_scores``, and ``_learn`` if its rule has anything to fit.

    Parameters
    ----------
    keep : float, optional
        The threshold accepts this share of held-out source rows. With ``None``, the paper's own rule decides.
    """

    min_classes: ClassVar[int] = 2

    keep: Share | None = calibration.KEEP

    def _run(self, X: Any) -> Outputs:
        """The classifier's outputs for rows as ``_fit`` and ``_score`` get them."""
        raise NotImplementedError

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        """Fit the rule, afresh, to the outputs for rows that the classifier learned from. Every class occurs."""

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        """Logits of the known classes, and the unknown score."""
        raise NotImplementedError

    def _own_threshold(self, held_out: Outputs, y: Array) -> float:
        raise InputError(f"{type(self).__name__} has no rule of its own for a threshold. Set keep or threshold.")

    def _calibrate(self, held_out: Outputs, y: Array) -> None:
        scores = self._raw_scores(held_out).unknown
        if self.threshold is not None:
            self.threshold_ = float(self.threshold)
        elif self.keep is None:
            self.threshold_ = self._own_threshold(held_out, y)
        else:
            self.threshold_ = self._quantile(scores, self.keep)
        self.score_scale_ = self._scale(scores)

    def _quantile(self, held_out_scores: Array, keep: float) -> float:
        return calibration.quantile_threshold(held_out_scores, keep)

    def _scale(self, held_out_scores: Array) -> float:
        return calibration.score_scale(held_out_scores, self.threshold_)

    def _fit_rule(self, data: TrainingData, held: Array) -> None:
        """Learn from the rows that the classifier has seen, and take the threshold from those that it has not."""
        self._learn_from(data, ~held)
        tested = np.flatnonzero(held if held.any() else ~held)
        tested = tested[sample_rows(len(tested), _MOST_LOGITS // data.n_classes, data.rng)]
        self._calibrate(self._run(data.X[tested]), data.y[tested])

    def _learn_from(self, data: TrainingData, rows: Array) -> None:
        if type(self)._learn is not RejectionRule._learn:  # running a network over the source is not free
            self._learn(self._run(data.X[rows]), data.y[rows], data.rng)

    def _score(self, X: Array) -> Scores:
        return self._scores_of(self._run(X))

    def _scores_of(self, outputs: Outputs) -> Scores:
        raw = self._raw_scores(outputs)
        return Scores(softmax(raw.classes, axis=1), raw.unknown)


def unseen_by_network(data: TrainingData) -> Array:
    """A mask of the rows to hold out. A network is trained only once and never learns from them, so they are few."""
    return hold_out(data.y, min(HELD_OUT_SHARE, _MOST_HELD_OUT / len(data.y)), data.rng)


def proportional_scaler(data: TrainingData) -> Scaler:
    """Takes the source to a mean square of 1. Columns that share a unit keep their proportions.

    Standardised, a rarely lit pixel would outweigh the rest.
    """
    some = sample_rows(len(data.X), _MOST_SCALED_ROWS, data.rng)
    unit = Scaler.unit_size(data.X[some], "auto", y=data.y[some])
    assert unit.deviation is not None
    return replace(unit, deviation=unit.deviation / data.X.shape[1] ** 0.5)


def softmax_doubt(logits: Array) -> RawScores:
    """The unknown score is 1 minus the largest probability."""
    return RawScores(logits, 1 - softmax(logits, axis=1).max(axis=1))


def of_best_class(values: Array, logits: Array) -> Array:
    """For each row, the value that belongs to its largest logit."""
    best: Array = np.take_along_axis(values, logits.argmax(axis=1)[:, None], axis=1)[:, 0]
    return best
