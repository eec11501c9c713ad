"""The plan that the recognizers without a network share: scale, rehearse, learn."""

from collections.abc import Callable
from copy import copy
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from osda.arrays import Array, chunks, hold_out, sample_rows
from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Share
from osda.contract.training_data import TrainingData
from osda.errors import InputError
from osda.recognizers.parts import calibration
from osda.recognizers.parts.scaling import RowScaler, Scaling

MOST_HELD_OUT = 2000


class Verdict(NamedTuple):
    """A score per row and class, whose largest names the class, and an unknown score per row."""

    classes: Array
    unknown: Array

    @classmethod
    def of_best(cls, classes: Array) -> "Verdict":
        """For a method that accepts a row by the score of its best class."""
        return cls(classes, -classes.max(axis=1))


@parameters
class Recognizer(OpenSetEstimator):
    """A recognizer on feature rows, which implements ``_learn`` and ``_judge``.

    A rehearsal without a fifth of the source shows how fresh known rows score. That sets the sharpness of the
    probabilities and, with ``keep``, the threshold.

    Parameters
    ----------
    scaling : {"auto", "columns", "overall", "unit"}
        How rows are brought to a mean squared length of 1.
    keep : float, optional
        The threshold accepts this share of held-out source rows. With ``None``, the method's own rule decides.
    """

    # False for a method that reads the direction of a row from the data's own origin.
    centres_rows: ClassVar[bool] = True
    most_rows: ClassVar[int | None] = None

    scaling: Scaling = "auto"
    keep: Share | None = None

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        """Learn afresh from scaled rows whose codes run from 0 with no gap. The method's own ``threshold_`` is 0."""
        raise NotImplementedError

    def _judge(self, X: Array) -> Verdict:
        raise NotImplementedError

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        """Choose, once, what the rehearsal and the final fit share."""

    def _fit(self, data: TrainingData) -> None:
        self._check_size(len(data.X))
        self.scaler_ = RowScaler.fit(data.X, self.scaling, self.centres_rows)
        X, y, rng = self.scaler_(data.X.astype(np.float64)), data.y, data.rng
        self.threshold_ = 0.0
        self._tune(X, y, rng)
        spare = np.flatnonzero(hold_out(y, 0.2, rng))
        held = spare[sample_rows(len(spare), MOST_HELD_OUT, rng)]
        tested = held if len(held) else np.arange(len(y))
        verdict = self._rehearsal(np.delete(X, held, axis=0), np.delete(y, held), rng)._judge(X[tested])
        self._learn(X, y, rng)
        self.temperature_ = calibration.temperature(verdict.classes, y[tested])
        self._calibrate(verdict.unknown)

    def _calibrate(self, held_out_scores: Array) -> None:
        if self.keep is not None:
            self.threshold_ = calibration.quantile_threshold(held_out_scores, self.keep)
        self.score_scale_ = calibration.score_scale(held_out_scores, self.threshold_)

    def _score(self, X: Array) -> Scores:
        verdict = self._judge(self.scaler_(X))
        return Scores(softmax(verdict.classes / self.temperature_, axis=1), verdict.unknown)

    def _rehearsal(self, X: Array, y: Array, rng: np.random.Generator) -> Self:
        """A copy that has learned from these rows alone."""
        other = copy(self)
        other._learn(X, y, rng)
        return other

    def _check_size(self, n_rows: int) -> None:
        if self.most_rows is not None and n_rows > self.most_rows:
            raise InputError(
                f"{type(self).__name__} takes at most {self.most_rows:,} source rows, and got {n_rows:,}. Fit it on a "
                "sample, or use a method that has no limit, such as softmax, nno or one-vs-set."
            )


def in_blocks(function: Callable[[Array], Array], X: Array, cells_per_row: int) -> Array:
    """``function`` of all rows, a few at a time, for work that takes ``cells_per_row`` numbers of memory a row."""
    return np.concatenate([function(X[block]) for block in chunks(len(X), max(2**22 // max(cells_per_row, 1), 16))])
