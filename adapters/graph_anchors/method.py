"""Graph anchors: gather evidence on the target's neighbour graph, and let a network trained on many tasks weigh it."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Count
from osda.contract.training_data import UNLABELLED, TrainingData
from osda.core.arrays import Array, unit
from osda.core.errors import InputError, listing, warn
from osda.core.threads import one_thread

from .answers import Answers
from .comparison import Comparison
from .embedding import Embedding
from .evidence import Evidence
from .label_evidence import FirstOpinion, LabelEvidence
from .sample import Sample
from .scorer import Scorer
from .spaces import Spaces
from .targets import Targets

MOST_CLASSES = 3200  # what fits in 4 GB
_LEAST_ROWS_PER_CLASS = 6  # under this, most classes may well be missing from the target


@parameters
class GraphAnchors(OpenSetEstimator):
    """Compares the domains in six spaces, and weighs that evidence with a small network trained on many other tasks.

    It is osda's own method, with one set of defaults for any data and any share of unknowns. The unknown score is the
    probability of unknown. See ``docs/methods/graph-anchors.md``.

    Parameters
    ----------
    n_neighbors : int
        The most neighbours of a target row in the graph. A small target gets fewer.

    Attributes
    ----------
    unknown_share_interval_ : tuple of two floats
        Meant to hold the true share for nine targets in ten.
    expected_score_ : float
        The HOS, as a fraction, that the method expects of itself on the target.
    n_groups_ : int
        The estimated number of new classes in the target.
    class_presence_ : ndarray of shape (K,)
        The probability that each known class was found in the target.
    """

    needs_target: ClassVar[bool] = True
    weights_file: ClassVar[Path] = Path(__file__).with_name("weights.npz")
    label_weights_file: ClassVar[Path] = Path(__file__).with_name("label-weights.npz")

    n_neighbors: Count = 10

    def adapted_features(self, X: Any) -> Array:
        """Rows in the space where the method compares them, each of length 1."""
        check_is_fitted(self)
        return np.concatenate([unit(self.scorer_.embedding(rows)) for rows in self._read_chunks(X)])

    def _comparable_features(self, X: Any) -> Array:
        return self.adapted_features(X)

    def _fit(self, data: TrainingData) -> None:
        if data.n_classes > MOST_CLASSES:
            raise InputError(
                f"graph-anchors takes at most {MOST_CLASSES:,} classes, and got {data.n_classes:,}. Choose some with "
                "known (--known), or use a recognizer such as osnn (--method osnn)."
            )
        # OpenBLAS's AVX-512 kernels flag invalid values in some small products of finite numbers.
        with one_thread(), np.errstate(invalid="ignore"):
            sample = Sample.of(data)
            spaces = Spaces.of(sample, data.rng)
            evidence, answers = self._weigh(sample, spaces)
            targets = Targets.of(answers, sample, evidence.points, data.n_classes)
            in_target = slice(len(sample.source), len(sample.source) + len(sample.target))
            embedding, points = Embedding.fit(spaces, targets.labels[: in_target.stop])
            points = np.concatenate([points, embedding(sample.unknown)])
            self.scorer_ = Scorer.fit(embedding, points, targets, answers.cut)
            probabilities = self.scorer_.of_points(points[in_target]).unknown

        self.threshold_, self.n_groups_ = float(expit(answers.cut)), targets.n_groups
        self.expected_score_ = answers.expected_score
        is_named = np.isin(targets.labels[in_target], np.arange(sample.n_classes, data.n_classes))
        low, self.unknown_share_, high = answers.share_of_all(probabilities, is_named, sample.copies)
        self.unknown_share_interval_ = low, high
        self.class_presence_ = np.pad(answers.presence, (0, data.n_classes - sample.n_classes))
        self.class_presence_[np.isin(np.arange(data.n_classes), sample.given)] = 1
        if len(sample.target) >= _LEAST_ROWS_PER_CLASS * sample.n_classes:
            self._warn_of_missing_classes()

    def _weigh(self, sample: Sample, spaces: Spaces) -> tuple[Evidence, Answers]:
        comparisons = [Comparison(view, sample, self.n_neighbors) for view in spaces.views]
        evidence = Evidence.of(sample, spaces, comparisons)
        answers = Answers.of(evidence, self.weights_file)
        if np.all(sample.given == UNLABELLED):
            return evidence, answers
        first = FirstOpinion.of(sample, spaces, comparisons, evidence, answers)
        del comparisons  # with many classes they fill most of the memory
        return evidence, Answers.of(LabelEvidence(first, sample.given).evidence(), self.label_weights_file)

    def _score(self, X: Array) -> Scores:
        return self.scorer_(X)

    def _warn_of_missing_classes(self) -> None:
        missing = self.classes_[self.class_presence_ < 0.25]
        if self.class_presence_.mean() < 0.3:
            warn(
                "The target shares almost nothing with the source: hardly any class found items like its own. Either "
                "it is nearly all new, or the shift is too strong to trust this result. Check that both were prepared "
                "in the same way, or label a few target items."
            )
        elif len(missing):
            warn(
                f"No target item clearly matches {listing(missing)}. Such a class is missing from the target, or has "
                "changed so much that its items are called unknown or misnamed. Labelling one of them settles it."
            )
