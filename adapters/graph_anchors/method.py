"""Graph anchors: judge each target item against the items that the source classes claim most surely."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import softmax

from osda.arrays import Array, chunks, class_means, sample_rows, unit
from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Count, Share
from osda.contract.training_data import TrainingData
from osda.linear import LinearHead, Standardiser
from osda.storage.state import stored

_MOST_TARGET_ROWS = 10_000
_SURELY_KNOWN, _SURELY_UNKNOWN = 0.69, 0.59


@stored
@dataclass(frozen=True)
class Projection:
    """Unit rows on the leading principal components of both domains."""

    standardiser: Standardiser | None
    mean: Array
    components: Array

    @classmethod
    def fit(cls, X: Array, rng: np.random.Generator) -> "Projection":
        from sklearn.utils.extmath import randomized_svd

        deviations = X.std(axis=0)
        low, high = np.percentile(deviations[deviations > 0], [25, 90]) if deviations.any() else (1, 1)
        standardiser = Standardiser.fit(np.arcsinh(X)) if high > 10 * low else None
        rows = unit(standardiser(np.arcsinh(X)) if standardiser else X)
        mean = rows.mean(axis=0)
        components = randomized_svd(rows - mean, 128, n_iter=2, random_state=int(rng.integers(2**31)))[2]
        return cls(standardiser, mean, components.T)

    def __call__(self, X: Array) -> Array:
        rows = unit(self.standardiser(np.arcsinh(X)) if self.standardiser else X)
        projected: Array = (rows - self.mean) @ self.components
        return projected


@parameters
class GraphAnchors(OpenSetEstimator):
    """Smooths the target over its neighbour graph, and scales each match by how well the surest items match.

    Parameters
    ----------
    n_neighbors : int
        Neighbours of each target item in the graph.
    anchor_share : float
        The share of the items nearest a class that become its anchors.
    """

    needs_target: ClassVar[bool] = True

    n_neighbors: Count = 10
    anchor_share: Share = 0.15

    def _fit(self, data: TrainingData) -> None:
        target = np.unique(data.X_target[sample_rows(len(data.X_target), _MOST_TARGET_ROWS, data.rng)], axis=0)
        self.projection_ = Projection.fit(np.concatenate([data.X, target]), data.rng)
        source, target = self.projection_(data.X), self.projection_(target)
        white_source, white_target = _whiten(source, data.y, target, data.n_classes)
        match = self._match(
            class_means(white_source, data.y, data.n_classes), self._smooth(white_target, data.n_classes)
        )
        known, unknown = match.max(axis=1) > _SURELY_KNOWN, match.max(axis=1) < _SURELY_UNKNOWN
        groups = _cluster(white_target[unknown], data.n_classes * unknown.sum() / max(known.sum(), 1), data.rng)
        rows = unit(np.concatenate([source, target[known], target[unknown]]))
        codes = np.concatenate([data.y, match[known].argmax(axis=1), data.n_classes + groups])
        self.head_ = LinearHead.fit(rows, codes, C=10)

    def _score(self, X: Array) -> Scores:
        logits = self.head_.logits(unit(self.projection_(X)))
        n_classes = len(self.classes_)
        unknown = softmax(logits, axis=1)[:, n_classes:].sum(axis=1)
        group = logits[:, n_classes:].argmax(axis=1) if logits.shape[1] > n_classes else None
        return Scores(softmax(logits[:, :n_classes], axis=1), unknown, unknown, group)

    def _smooth(self, target: Array, n_classes: int) -> Array:
        n = len(target)
        k = min(int(np.clip(n // (3 * n_classes), 1, self.n_neighbors)), n - 1)
        if not k:
            return target
        neighbours, distances = np.empty((n, k), dtype=int), np.empty((n, k))
        for chunk in chunks(n, 1024):
            block = 1 - target[chunk] @ target.T
            block[np.arange(len(block)), np.arange(chunk.start, chunk.stop)] = np.inf
            neighbours[chunk] = np.argpartition(block, k - 1, axis=1)[:, :k]
            distances[chunk] = np.take_along_axis(block, neighbours[chunk], axis=1)
        weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / max(0.7 * np.median(distances), 1e-6))
        edges = sparse.csr_array((weights.ravel(), neighbours.ravel(), np.arange(0, n * k + 1, k)), shape=(n, n))
        graph = edges.minimum(edges.T) + 0.1 * edges + 0.3 * sparse.eye_array(n)
        for _ in range(8):
            target = unit(graph @ target)
        return target

    def _match(self, means: Array, target: Array) -> Array:
        """Each item's similarity to each class, on a scale where a typical pair is 0 and an anchor 1."""
        prototypes = unit(means)
        for moves_left in (2, 1, 0):
            similarity = target @ prototypes.T
            anchors = {}
            nearest = similarity.argmax(axis=1)
            for code in np.unique(nearest):
                rows = np.flatnonzero(nearest == code)
                anchors[code] = rows[np.argsort(-similarity[rows, code])[: max(int(self.anchor_share * len(rows)), 1)]]
                if moves_left:
                    pull = unit(np.stack([means[code], target[anchors[code]].mean(axis=0)]))
                    prototypes[code] = unit(pull.sum(axis=0, keepdims=True))[0]
        top = np.median([similarity[rows, code].mean() for code, rows in anchors.items()])
        typical = np.median(similarity)
        scaled: Array = (similarity - typical) / max(top - typical, 1e-6)
        return scaled


def _whiten(source: Array, y: Array, target: Array, n_classes: int) -> tuple[Array, Array]:
    both = np.concatenate([source, target])[:, : np.clip(3 * n_classes, 64, 128)]
    both = unit(both / (both.std(axis=0) + 1e-12) ** 0.25)
    residuals = both[: len(y)] - class_means(both[: len(y)], y, n_classes)[y]
    values, vectors = np.linalg.eigh(residuals.T @ residuals / len(y))
    both = unit(both @ (vectors / np.sqrt(values + values.mean() + 1e-6)))
    return both[: len(y)], both[len(y) :]


def _cluster(rows: Array, wanted: float, rng: np.random.Generator) -> Array:
    from sklearn.cluster import KMeans

    n_groups = min(round(wanted), len(rows) // 5)
    if n_groups < 2:
        return np.zeros(len(rows), dtype=int)
    groups = KMeans(n_groups, n_init=1, random_state=int(rng.integers(2**31))).fit_predict(rows)
    return np.unique(groups, return_inverse=True)[1]
