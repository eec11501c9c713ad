"""The plan that the recognizers without a network share: scale, validate, fit."""

from copy import copy
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit

from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, chunks
from osda.core.errors import InputError, warn
from osda.core.scaling import Scaler, Scaling
from osda.core.special import softmax
from osda.recognizers.parts import calibration

_ROWS_AT_ONCE = 256
_ENOUGH_HELD_OUT = 200


class RawScores(NamedTuple):
    """A score per row and class, whose largest names the class, and an unknown score per row."""

    classes: Array
    unknown: Array

    @classmethod
    def concatenate(cls, parts: "list[RawScores]") -> "RawScores":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def of_best(cls, classes: Array) -> "RawScores":
        """For a method that accepts a row by the score of its best class."""
        return cls(classes, -classes.max(axis=1))

    @classmethod
    def of_logits(cls, logits: Array) -> "RawScores":
        """For a method that accepts a row by its best class's own probability, given as log odds."""
        return cls(logits, -expit(logits.max(axis=1)))


@parameters
class Recognizer(OpenSetEstimator):
    """A recognizer on feature rows, which implements ``_learn`` and ``_raw_scores``.

    Fits with a fifth of the source held out show how fresh known rows score. That sets the sharpness of the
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
    # What "auto" does with pixels or an embedding. Unit rows give up bounded open space.
    one_unit_scaling: ClassVar[Scaling] = "overall"
    most_rows: ClassVar[int | None] = None
    # Where ``keep`` may put the threshold without breaking a promise of the method, such as bounded open space.
    threshold_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    scaling: Scaling = "auto"
    keep: Share | None = calibration.KEEP

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        """Learn afresh from scaled rows whose codes run from 0 with no gap."""
        raise NotImplementedError

    def _raw_scores(self, X: Array) -> RawScores:
        """Score a few hundred scaled rows."""
        raise NotImplementedError

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        """Choose, once, what the validation fit and the final one share, such as ``threshold_`` if it is not 0."""

    def _fit(self, data: TrainingData) -> None:
        self._check_size(len(data.X))
        self.scaler_ = Scaler.unit_size(data.X, self.scaling, self.centres_rows, self.one_unit_scaling, data.y)
        X, y, rng = self.scaler_(data.X.astype(np.float64)), data.y, data.rng
        self.threshold_ = 0.0
        self._tune(X, y, rng)
        self._learn(X, y, rng)
        raw, codes = self._held_out_scores(X, y, rng)
        self.temperature_ = calibration.temperature(raw.classes, codes)
        self._calibrate(raw.unknown)
        if len(y) == data.n_classes and self.threshold is None:
            warn("Each class has one source row, too few to choose a threshold by. Add rows, or set threshold.")

    def _held_out_scores(self, X: Array, y: Array, rng: np.random.Generator) -> tuple[RawScores, Array]:
        """The scores and codes of one fifth of the rows after another, until they are enough to place a threshold."""
        parts, codes = [], y[:0]
        for fitted, tested in calibration.folds(y, rng):
            parts.append(self._fitted_copy(X[fitted], y[fitted], rng)._raw_scores_in_chunks(X[tested]))
            if len(codes := np.append(codes, y[tested])) >= _ENOUGH_HELD_OUT:
                break
        return RawScores.concatenate(parts), codes

    @property
    def _kept_share(self) -> float | None:
        return self.keep

    def _calibrate(self, held_out_scores: Array) -> None:
        if self.threshold is not None:
            self.threshold_ = float(self.threshold)
        elif (keep := self._kept_share) is not None:
            low, high = self.threshold_range
            self.threshold_ = min(max(calibration.quantile_threshold(held_out_scores, keep), low), high)
        self.score_scale_ = calibration.score_scale(held_out_scores, self.threshold_)

    def _score(self, X: Array) -> Scores:
        raw = self._raw_scores_in_chunks(self.scaler_(X))
        return Scores(softmax(raw.classes / self.temperature_, axis=1), raw.unknown)

    def _raw_scores_in_chunks(self, X: Array) -> RawScores:
        return RawScores.concatenate([self._raw_scores(X[block]) for block in chunks(len(X), _ROWS_AT_ONCE)])

    def _cross_class_threshold(self, X: Array, y: Array, rng: np.random.Generator) -> float | None:
        """The mean threshold of best F1 when some classes act as unknown, or ``None`` if the source is too small."""
        found = []
        for fitted, tested, acts_unknown in calibration.cross_class_splits(y, rng):
            classes, codes = np.unique(y[fitted], return_inverse=True)
            raw = self._fitted_copy(X[fitted], codes, rng)._raw_scores_in_chunks(X[tested])
            correct = classes[raw.classes.argmax(axis=1)] == y[tested]
            found.append(calibration.best_threshold(raw.unknown, ~acts_unknown[tested], correct))
        return float(np.mean(found)) if found else None

    def _fitted_copy(self, X: Array, y: Array, rng: np.random.Generator) -> Self:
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
