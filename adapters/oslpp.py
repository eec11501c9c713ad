"""Open-set locality preserving projection."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge
from scipy.linalg import eigh

from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Count, Level
from osda.contract.training_data import UNLABELLED, TrainingData
from osda.core.arrays import Array, class_means, sample_rows, unit
from osda.core.disclosure import shared_axes
from osda.core.errors import InputError
from osda.core.neighbours import nearest, squared_distances
from osda.core.scaling import Scaler
from osda.core.special import softmax

from .kernel_map import KernelMap

_MOST_TARGET_ROWS, _MOST_ROWS_FOR_AXES = 10_000, 4096
# The paper's probabilities only rank rows, and are nearly uniform. Those that are reported are this much sharper.
_SHARPNESS = 10


def gathering_projection(X: Array, y: Array, n_dimensions: int | None) -> Array:
    """The leading solutions of ``X'DX v = lambda (X'(D - W)X + I) v``, where ``W`` is 1 between rows of equal label.

    ``X'WX`` is the Gram matrix of the classes' sums, so ``W`` is never built.
    """
    counts = np.bincount(y)
    sums = class_means(X, y, len(counts)) * counts[:, None]
    spread = (X * counts[y, None]).T @ X
    directions: Array = eigh(spread, spread - sums.T @ sums + np.eye(X.shape[1]))[1]
    return np.ascontiguousarray(directions[:, ::-1][:, :n_dimensions])  # as a loaded model has it


def surest_of_each_class(classes: Array, sureness: Array, share: float) -> Array:
    """A mask of the surest ``share`` of the rows of each class, rounded up."""
    chosen = np.zeros(len(classes), dtype=bool)
    for code in np.unique(classes):
        rows = np.flatnonzero(classes == code)
        chosen[rows[np.argsort(-sureness[rows])[: int(np.ceil(share * len(rows)))]]] = True
    return chosen


def lead_of_rejected(points: Array, selected: Array, rejected: Array) -> Array:
    """By how much, in squared distance, each point's nearest rejected row is nearer than its nearest selected one."""
    lead: Array = nearest(points, selected, 1)[0][:, 0] ** 2 - nearest(points, rejected, 1)[0][:, 0] ** 2
    return lead


@parameters
class OSLPP(OpenSetEstimator):
    """Learns a projection that gathers rows of equal label, as the selected and the rejected target rows grow in turn.

    Each round selects a larger share of the rows nearest each class mean. The second rejects the least sure rows, and
    from then on a row is rejected for good if it lies nearer to a rejected row than to a selected one.

    Wang, Meng and Breckon, "Progressively Select and Reject Pseudo-labelled Samples for Open-Set Domain Adaptation".

    Parameters
    ----------
    n_components : int, optional
        The principal components that the projection reads. By default 32, or twice the number of classes if more.
    n_dimensions : int, optional
        The dimensions that the projection keeps. By default all.
    rejected_share : float
        The share of the target that is rejected at first: the paper's n_r. No less is rejected in the end.
    rounds : int
        The paper's T.
    """

    needs_target: ClassVar[bool] = True
    min_classes: ClassVar[int] = 2

    n_components: Count | None = None
    n_dimensions: Count | None = None
    rejected_share: Level = 0.25
    rounds: Annotated[int, Ge(2)] = 10

    def _fit(self, data: TrainingData) -> None:
        if len(data.X_target) < 2:
            raise InputError("OSLPP needs at least 2 target rows, one to select and one to reject. Add rows.")
        target = data.X_target[sample_rows(len(data.X_target), _MOST_TARGET_ROWS, data.rng)]
        rows = self._fit_components(np.concatenate([data.X, target]), data)
        n_first = np.clip(round(self.rejected_share * len(target)), 1, len(target) - 1)
        labels, rejected = np.full(len(target), UNLABELLED), np.zeros(len(target), dtype=bool)
        for number in range(1, self.rounds + 1):
            points = self._fit_projection(rows, data, labels)
            probabilities = softmax(-self._distances(points), axis=1)
            classes, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
            if number == 2:
                rejected[np.argsort(sureness)[:n_first]] = True
            selected = surest_of_each_class(classes, sureness, number / (self.rounds - 1)) & ~rejected
            if rejected.any() and selected.any():
                undecided = ~(selected | rejected)
                rejected[undecided] = lead_of_rejected(points[undecided], points[selected], points[rejected]) > 0
            labels = np.select([rejected, selected], [data.n_classes, classes], UNLABELLED)
        self.selected_, self.rejected_ = points[selected], points[rejected]
        self.threshold_ = 0.0

    def _score(self, X: Array) -> Scores:
        points = unit(self._components(X) @ self.projection_ - self.centre_)
        known = softmax(-_SHARPNESS * self._distances(points), axis=1)
        return Scores(known, lead_of_rejected(points, self.selected_, self.rejected_))

    def _fit_components(self, X: Array, data: TrainingData) -> Array:
        self.kernel_map_ = KernelMap.fit(data.X, data.y, data.rng)
        some = self._lifted(X[sample_rows(len(X), _MOST_ROWS_FOR_AXES, data.rng)])
        scaler = Scaler.unit_size(some, "auto", in_one_unit="unit")
        axes = shared_axes(scaler(some), self.n_components or max(32, 2 * data.n_classes), data.rng, iterations=2)
        self.scaler_ = replace(scaler, components=axes)
        return self._components(X).astype(np.float64)

    def _fit_projection(self, rows: Array, data: TrainingData, target_labels: Array) -> Array:
        """Learn from the rows that have a label, and give the target's rows as projected."""
        labels = np.concatenate([data.y, target_labels])
        decided = labels != UNLABELLED
        self.projection_ = gathering_projection(rows[decided], labels[decided], self.n_dimensions)
        self.centre_ = rows.mean(axis=0) @ self.projection_
        source, target = np.split(unit(rows @ self.projection_ - self.centre_), [len(data.y)])
        self.means_ = unit(class_means(source, data.y, data.n_classes))
        return target

    def _lifted(self, X: Array) -> Array:
        return self.kernel_map_(X) if self.kernel_map_ else X

    def _components(self, X: Array) -> Array:
        return unit(self.scaler_(self._lifted(X)))

    def _distances(self, points: Array) -> Array:
        distances: Array = np.sqrt(squared_distances(points, self.means_))
        return distances
