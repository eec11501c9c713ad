"""Graph anchors: judge each target row against the rows that the source's classes claim most surely."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logsumexp, softmax
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from osda.arrays import Array, unit
from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Count
from osda.contract.training_data import TrainingData

from .anchors import AnchorClasses
from .head import fit_head
from .lessons import Lessons
from .metric import AnchorMetric
from .projection import AnchorProjection
from .rows import Rows
from .verdict import Verdict

CUT = 0.36


@parameters
class GraphAnchors(OpenSetEstimator):
    """Smooths the target over its neighbour graph, and scales each match by how well the surest rows match.

    Parameters
    ----------
    n_neighbors : int
        The most neighbours of a target row in the graph. A small target gets fewer.
    """

    needs_target: ClassVar[bool] = True

    n_neighbors: Count = 10

    def adapted_features(self, X: Any) -> Array:
        """Rows in the space where the method compares them, each of length 1."""
        check_is_fitted(self)
        return np.concatenate([self.metric_(self.projection_(rows)[0]) for rows in self._read_chunks(X)])

    def _fit(self, data: TrainingData) -> None:
        # NumPy and SciPy each have a pool of threads, and on matrices this small they only fight.
        with _thread_pools().limit(limits=1):
            self._fit_rows(Rows.sample(data), data.n_classes, data.rng)

    def _fit_rows(self, rows: Rows, n_classes: int, rng: np.random.Generator) -> None:
        self.projection_ = AnchorProjection.fit(rows.source, rows.y, rows.target, rng)
        (source, source_kept), (target, target_kept) = self.projection_(rows.source), self.projection_(rows.target)
        source, target = source.astype(np.float32), target.astype(np.float32)
        self.metric_ = AnchorMetric.fit(source, rows.y, target)
        source_points, target_points = self.metric_(source), self.metric_(target)
        self.source_classes_ = AnchorClasses.of(source_points, rows.y)
        verdict = Verdict.reach(self.source_classes_, source_points, rows.y, target_points, self.n_neighbors)
        lessons = Lessons.of(verdict, rows.told, n_classes)

        examples = np.concatenate([source, target, self.projection_(rows.unknown)[0]])
        columns = np.eye(lessons.labels.shape[1] + bool(len(rows.unknown)))
        labels = np.concatenate(
            [columns[rows.y], lessons.labels @ columns[: lessons.labels.shape[1]], columns[[-1] * len(rows.unknown)]]
        )
        self.head_ = fit_head(
            unit(examples), labels, np.pad(lessons.any_known, (len(source), len(rows.unknown))), n_classes
        )
        self.n_columns_ = lessons.labels.shape[1]
        self.smallness_ = 1 / (1 + (len(target) / (4 * rows.n_source_classes)) ** 3)
        self.typical_kept_ = float(np.median(source_kept))
        probability = expit(self._log_odds(target, target_kept)[0])
        rejected = probability > 0.5
        self.n_groups_ = self.n_columns_ - n_classes if rejected.any() else 0
        self.unknown_share_ = float(np.average(probability, weights=rows.copies))
        self.unknown_share_interval_ = (max(self.unknown_share_ - 0.1, 0.0), min(self.unknown_share_ + 0.1, 1.0))

    def _log_odds(self, projected: Array, kept: Array) -> tuple[Array, Array]:
        logits, n_classes = self.head_.logits(unit(projected)), len(self.classes_)
        learned = logsumexp(logits[:, n_classes:], axis=1) - logsumexp(logits[:, :n_classes], axis=1)
        fit = self.source_classes_.fit_of(self.metric_(projected)).max(axis=1)
        return (1 - self.smallness_) * np.clip(learned, -8, 8) + self.smallness_ * 20 * (CUT - fit), logits

    def _score(self, X: Array) -> Scores:
        log_odds, logits = self._log_odds(*self.projection_(X))
        n_classes, unknown = len(self.classes_), expit(log_odds)
        return Scores(
            softmax(logits[:, :n_classes], axis=1),
            unknown,
            unknown,
            logits[:, n_classes : self.n_columns_].argmax(axis=1),
        )


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
