"""The Mahalanobis distance from a classifier's features to the nearest class mean."""

from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Share
from osda.core.arrays import Array, class_means
from osda.core.neighbours import squared_distances
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.neural.scores.base import ClassifierScore
from osda.recognizers.parts.prototypes import check_whitened_width, whitening
from osda.recognizers.parts.recognizer import RawScores


@parameters
class Mahalanobis(ClassifierScore):
    """Rejects a row whose features are far from every class's mean, by a covariance that the classes share.

    The unknown score is half the least squared distance. Lee, Lee, Lee and Shin, "A simple unified framework for
    detecting out-of-distribution samples and adversarial attacks" (2018).

    Parameters
    ----------
    shrinkage : float
        How far the covariance is drawn towards a sphere. The paper's 0 needs many more rows than features.
    """

    # With fewer rows than features, the covariance spans the rows.
    keeps_source_rows: ClassVar[bool] = True
    measures_distances: ClassVar[bool] = True

    shrinkage: Share = 0.1

    def _learn(self, outputs: Outputs, y: Array, rng: np.random.Generator) -> None:
        check_whitened_width(outputs.features.shape[1], "use knn or vim")
        features = outputs.features.astype(np.float64)
        means = class_means(features, y, len(self.classes_))
        self.whitening_ = whitening(features - means[y], self.shrinkage)
        self.whitened_means_ = means @ self.whitening_

    def _raw_scores(self, outputs: Outputs) -> RawScores:
        squares = squared_distances(outputs.features @ self.whitening_, self.whitened_means_)
        return RawScores(outputs.logits, squares.min(axis=1) / 2)
