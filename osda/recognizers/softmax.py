"""The source-only baseline: a classifier that rejects what it is unsure of."""

from typing import ClassVar

import numpy as np

from osda.arrays import Array, hold_out
from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Positive, Share
from osda.contract.training_data import TrainingData
from osda.linear import LinearHead, Standardiser


@parameters
class Softmax(OpenSetEstimator):
    """Logistic regression on the source, with a threshold on its largest probability.

    The unknown score is 1 minus that probability.

    Parameters
    ----------
    C : float
        Inverse strength of the penalty, for standardised rows scaled to a mean squared length of 1.
    keep : float
        The threshold accepts this share of held-out source rows.
    """

    min_classes: ClassVar[int] = 2

    C: Positive = 10.0
    keep: Share = 0.95

    def _fit(self, data: TrainingData) -> None:
        self.standardiser_ = Standardiser.fit(data.X)
        X = self._scaled(data.X)
        held = hold_out(data.y, 0.2, data.rng)
        # The smaller fit gets a larger C, so that its probabilities are as sharp as the final fit's.
        rehearsal = LinearHead.fit(X[~held], data.y[~held], self.C / np.mean(~held))
        doubt = 1 - rehearsal.probabilities(X[held] if held.any() else X).max(axis=1)
        self.threshold_ = float(np.quantile(doubt, self.keep))
        self.head_ = LinearHead.fit(X, data.y, self.C)

    def _score(self, X: Array) -> Scores:
        probabilities = self.head_.probabilities(self._scaled(X))
        return Scores(probabilities, 1 - probabilities.max(axis=1))

    def _scaled(self, X: Array) -> Array:
        scaled: Array = self.standardiser_(X) / X.shape[1] ** 0.5
        return scaled
