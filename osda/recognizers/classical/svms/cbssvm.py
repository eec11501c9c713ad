"""cbsSVM: SVMs on a row's similarities to each class's centre."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Positive
from osda.core.arrays import Array, class_means, sample_rows, squared_lengths, unit
from osda.core.errors import InputError
from osda.core.scaling import Scaler
from osda.recognizers.classical.svms.base import CalibratedKernelRecognizer
from osda.recognizers.parts.calibration import is_of_class, out_of_fold
from osda.recognizers.parts.one_vs_rest import KernelSVMs, gram_matrix, solve_svm
from osda.recognizers.parts.platt import Platt
from osda.recognizers.parts.recognizer import RawScores

# An SVM on five similarities gains nothing from more rows than this on a side.
_MOST_PER_SIDE = 600


@parameters
class CBSSVM(CalibratedKernelRecognizer):
    """A kernel SVM per class, on five similarities of a row to that class's centre.

    Fei and Liu, "Breaking the Closed World Assumption in Text Classification". Only the direction of a row counts.
    With ``keep=None``, a known row needs a probability of one half.

    Parameters
    ----------
    views : sequence of int, optional
        The widths of blocks of columns that each get their own centre and similarities, such as 1-, 2- and 3-grams.
    """

    centres_rows: ClassVar[bool] = False
    most_rows: ClassVar[int | None] = None

    C: Positive = 1.0
    gamma: Positive = 0.1
    views: Sequence[Count] | None = None

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        if self.views is not None and sum(self.views) != X.shape[1]:
            raise InputError(f"The widths in views add up to {sum(self.views)}, and must cover {X.shape[1]} columns.")
        values, codes = out_of_fold(
            lambda fitted, tested: self._fitted_copy(X[fitted], y[fitted], rng)._values(X[tested]), y, rng, self.folds
        )
        self.platt_ = Platt.fit(values, is_of_class(codes, values.shape[1]))
        self.threshold_ = -0.5

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        rows, counts = np.hstack(self._unit_views(X)), np.bincount(y)[:, None]
        means = class_means(rows, y, len(counts))
        self.centres_ = 16 * means - 4 * (rows.sum(axis=0) - counts * means) / (len(y) - counts)
        self.standardisers_, self.svms_ = [], []
        for code, centre in enumerate(self.centres_):
            sides = np.flatnonzero(y == code), np.flatnonzero(y != code)
            chosen = np.concatenate([side[sample_rows(len(side), _MOST_PER_SIDE, rng)] for side in sides])
            features = self._similarities(self._unit_views(X[chosen]), centre)
            self.standardisers_.append(Scaler.standard(features))
            features, gamma = self.standardisers_[-1](features), self.gamma / features.shape[1]
            solution = solve_svm(gram_matrix(features, gamma), y[chosen] == code, self.C)
            self.svms_.append(KernelSVMs.of(features, [solution], gamma))

    def _unit_views(self, X: Array) -> list[Array]:
        return [unit(view) for view in np.split(X, np.cumsum(self.views or [0])[:-1], axis=1)]

    def _similarities(self, views: list[Array], centre: Array) -> Array:
        return np.hstack([similarities(*pair) for pair in zip(views, self._unit_views(centre[None]), strict=True)])

    def _values(self, X: Array) -> Array:
        views, classes = self._unit_views(X), zip(self.centres_, self.standardisers_, self.svms_, strict=True)
        return np.hstack([svm(scaled(self._similarities(views, centre))) for centre, scaled, svm in classes])

    def _raw_scores(self, X: Array) -> RawScores:
        return RawScores.of_logits(self.platt_.logits(self._values(X)))


def similarities(rows: Array, centre: Array) -> Array:
    """The cosine, Gower, Lorentzian, Dice and Jaccard similarities of unit rows to one unit row."""
    gaps, dot = np.abs(rows - centre), rows @ centre[0]
    squares = np.maximum(squared_lengths(rows) + squared_lengths(centre), 1e-12)
    lorentzian = 1 - np.log1p(gaps).sum(axis=1)
    return np.column_stack([dot, 1 - gaps.mean(axis=1), lorentzian, 2 * dot / squares, dot / (squares - dot)])
