"""What the user's labels say about the answers that were reached without them. A second network weighs it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from osda.contract.training_data import UNLABELLED
from osda.core.arrays import Array, unit

from .anchors import rank_in_class
from .answers import Answers
from .comparison import Comparison
from .embedding import Embedding
from .evidence import CANDIDATES, Evidence, stacked
from .graph import TINY, Graph, cosine_distances, quantile
from .regression import Regression
from .sample import Sample
from .spaces import Spaces
from .targets import Targets

_MOST_REGRESSED = 400


@dataclass(frozen=True)
class FirstOpinion:
    """The answers for n rows and K classes with no label, and the spaces through which labels can spread.

    Attributes
    ----------
    probabilities : ndarray of shape (n, K + 1)
    votes
        Each comparison's guess at the rows' classes.
    embedded
        The rows as the saved model would see them.
    views
        The rows of each comparison, a little smoothed.
    """

    evidence: Evidence
    answers: Answers
    probabilities: Array
    graph: Graph
    votes: list[Array]
    embedded: Array
    views: list[Array]

    @classmethod
    def of(
        cls, sample: Sample, spaces: Spaces, comparisons: list[Comparison], evidence: Evidence, answers: Answers
    ) -> "FirstOpinion":
        unlabelled = replace(sample, given=np.full_like(sample.given, UNLABELLED), unknown=sample.unknown[:0])
        labels = Targets.of(answers, unlabelled, evidence.points, sample.n_classes).labels
        unknown = expit(answers.unknown)[:, None]
        return cls(
            evidence,
            answers,
            np.hstack([answers.classes * (1 - unknown), unknown], dtype=np.float32),
            Graph.mean_of([each.graph for each in comparisons]),
            [each.vote for each in comparisons],
            unit(Embedding.fit(spaces, labels)[1][len(sample.y) :]),
            [unit(each.target + each.graph.spread(each.target, 2)) for each in comparisons],
        )


class LabelEvidence:
    """``given`` has codes as in ``Sample``. A new class counts as unknown here, and gets its name later.

    A change to any feature needs newly trained weights.
    """

    def __init__(self, first: FirstOpinion, given: Array) -> None:
        self.first, probabilities = first, first.probabilities
        self.n_classes = probabilities.shape[1] - 1
        given, told = np.minimum(given, self.n_classes), np.flatnonzero(given != UNLABELLED)
        self.labelled = told[np.argsort(rank_in_class(told, given[told]), kind="stable")[:_MOST_REGRESSED]]
        self.codes, self.all_labels = given[self.labelled], np.zeros_like(probabilities)
        self.all_labels[told, given[told]] = 1
        self.labels = self.all_labels[self.labelled]
        self.residuals = self.labels - probabilities[self.labelled]

        self.distances, self.regressions = self._regressed()
        # The spaces in which labels foretell one another count for most.
        shares = softmax([-each.error * min(len(told), 40) / 4 for each in self.regressions])
        shares[-1] += 1
        moved = probabilities.copy()
        for share, each in zip(shares.tolist(), self.regressions, strict=True):
            moved += share / 2 * each.corrections()
        moved = np.maximum(moved, 0.05 * probabilities + 1e-5)
        moved[told] = self.all_labels[told] + 1e-5
        self.corrected, self.classes = _shares(moved), _shares(moved[:, :-1])

        self.vote, self.spread = self._best_vote(), self._spread()
        merit = self.classes + 0.1 * (self.vote + (self.spread[1] + self.spread[3])[:, :-1])
        self.candidates = np.argsort(-merit, axis=1, kind="stable")[:, np.arange(CANDIDATES) % self.n_classes]

    def evidence(self) -> Evidence:
        columns = [*self._of_first_opinion(), *self._of_corrections(), *self._of_labels(), *self._of_errors()]
        features = stacked([*columns, *self._of_centres()], len(self.candidates))
        return replace(self.first.evidence, features=features, candidates=self.candidates)

    def _regressed(self) -> tuple[list[Array], list[Regression]]:
        """Distances to the labelled rows in three spaces, and a regression in each of many, the last their mean."""
        first = self.first

        def scaled(points: Array, width: float) -> Array:
            usual = quantile(cosine_distances(points[:200], points[:200]).ravel()) + 0.02
            distances: Array = cosine_distances(points, points[self.labelled]) / (width * usual)
            return distances

        embedded, summary = scaled(first.embedded, 0.5), scaled(first.evidence.points, 0.1)
        views, features = [scaled(rows, 0.25) for rows in first.views], first.evidence.features[:, 0]
        # Rows with like answers, or like evidence, are wrong in like ways wherever they lie.
        standard = unit((features - features.mean(axis=0)) / (features.std(axis=0) + 0.1))
        alike = scaled(np.sqrt(first.probabilities), 0.3), scaled(standard, 0.6)
        kernels = [1 / (1 + each) ** 2 for each in (*views, embedded, summary, 4 * embedded, *alike)]
        kernels.append((np.mean(kernels[: len(views)], axis=0) + sum(kernels[len(views) :][:2])) / 3)
        regressions = [Regression.of(each, self.labelled, self.residuals, first.probabilities) for each in kernels]
        return [embedded, summary, np.mean(views, axis=0)], regressions

    def _best_vote(self) -> Array:
        """The comparisons' votes, each weighed by how likely it makes the labels."""
        is_known, votes = self.codes < self.n_classes, self.first.votes
        logs = [np.log(vote[self.labelled[is_known], self.codes[is_known]] + 0.05).sum() for vote in votes]
        shares = softmax(logs).astype(np.float32)
        return sum((share * vote for share, vote in zip(shares, votes, strict=True)), np.zeros((), np.float32))

    def _spread(self) -> list[Array]:
        """The labels, each of shape (n, K + 1): as they are, by a short and a long walk, and by nearness."""
        graph, labels = self.first.graph, self.all_labels
        near, nearness = graph.spread(labels, 4), (self.distances[1] + 0.02) ** -2 @ self.labels
        far = graph.spread(near, 30), 0.2 * labels.sum() / len(labels)
        parts = (labels, TINY), (near, 0.01), far, (nearness, 0.2)
        return [2 * part / (part.sum(axis=1, keepdims=True) + doubt) for part, doubt in parts]

    def _of_first_opinion(self) -> Iterator[Array | float]:
        first, answers, n_classes = self.first, self.first.answers, self.n_classes
        yield from map(_log_odds, [*self._both(first.probabilities), self._paired(answers.classes)])
        yield from self._both(2 * first.graph.spread(first.probabilities, 8))
        yield from ((answers.unknown - answers.cut)[:, None] / 2, 2 * answers.presence[self.candidates])
        yield from (2 * self._paired(self.vote), 2 * np.mean([self._paired(vote) for vote in first.votes], axis=0))
        yield from (np.arange(CANDIDATES) >= n_classes, answers.cut, 2 * answers.expected_score, *2 * answers.share)
        yield from np.log([len(self.vote) / 300, n_classes / 5, min(len(self.labelled), 200) / 20])

    def _of_corrections(self) -> Iterator[Array | float]:
        corrected = self.corrected
        yield from map(_log_odds, [*self._both(corrected), self._paired(self.classes)])
        for steps in (0, 4, 20):
            yield from self._both(2 * self.first.graph.spread(corrected, steps))
        yield from (
            np.log(self.n_classes * corrected.mean(axis=0) + 0.02)[self.candidates],
            2 * corrected[:, -1].mean(),
        )
        for each in self.regressions:
            yield from (*self._both(3 * each.corrections()), 2 * each.settled[:, None], 2 * each.error)

    def _of_labels(self) -> Iterator[Array]:
        """The labels alone, for where the first opinion is worthless."""
        for part in self.spread:
            yield from (*self._both(part), part.sum(axis=1, keepdims=True))
        for distances in self.distances:
            nearest = np.full(self.corrected.shape[::-1], 50, np.float32)
            np.minimum.at(nearest, self.codes, distances.T)
            logs = np.log(nearest.T + 0.1)
            least = logs.min(axis=1, keepdims=True)
            yield from (*self._both(np.minimum(logs - least, 3)), least)

    def _of_errors(self) -> Iterator[Array | float]:
        """How the first opinion fares on the labelled rows, by class and in all."""
        probabilities, counts, residuals = self.first.probabilities, self.labels.sum(axis=0), self.residuals
        for values in (
            np.log1p(np.minimum(counts, 30)),
            np.log((counts + 0.5) / (counts - residuals.sum(axis=0) + 0.5)),
        ):
            yield from (values[self.candidates], values[-1])
        is_nearest = self.first.answers.classes[self.labelled].argmax(axis=1)[:, None] == np.arange(len(counts))
        for errors in (residuals[:, -1:], residuals):
            yield (3 * (is_nearest * errors).sum(axis=0) / (is_nearest.sum(axis=0) + 1))[self.candidates]
        yield 2 * np.sum(residuals**2) / (len(residuals) + 2)
        yield 2 * (np.sum(is_nearest * self.labels) + 1) / (counts[:-1].sum() + 2)
        yield 2 * (probabilities.max(axis=1).mean() - probabilities[self.labelled].max(axis=1).mean())

    def _of_centres(self) -> Iterator[Array]:
        """Distances to where the classes lie once they are corrected."""
        weights = self.corrected[:, :-1] ** 2
        weights[self.labelled] *= 3
        for points in (self.first.embedded, self.first.evidence.points):
            logs = np.log(cosine_distances(points, unit(weights.T @ points)) + 0.01)
            yield self._paired(logs) - np.sum(logs * weights) / weights.sum()
            yield self._paired(logs) - logs.min(axis=1, keepdims=True)

    def _paired(self, values: Array) -> Array:
        return np.take_along_axis(values, self.candidates, axis=1)

    def _both(self, values: Array) -> tuple[Array, Array]:
        """Of values for each class and then for unknown: the candidates', and the last."""
        return self._paired(values), values[:, -1:].copy()


def _shares(values: Array) -> Array:
    shares: Array = values / values.sum(axis=1, keepdims=True)
    return shares


def _log_odds(probabilities: Array) -> Array:
    odds: Array = np.log((probabilities + 0.003) / (1.003 - probabilities)) / 2
    return odds
