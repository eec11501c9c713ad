"""ASG: kernel SVMs that learn against generated negatives."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge

from osda.contract.estimator import parameters
from osda.contract.settings import Count
from osda.core.arrays import Array, sample_rows
from osda.recognizers.classical.asg.search import SampleSearch
from osda.recognizers.classical.svms.base import CalibratedKernelRecognizer
from osda.recognizers.parts.calibration import is_of_class, out_of_fold
from osda.recognizers.parts.one_vs_rest import KernelSVMs, gram_matrix, rbf, solve_svm
from osda.recognizers.parts.platt import Platt
from osda.recognizers.parts.recognizer import RawScores

_MOST_SEARCHED_ROWS = 100


@parameters
class ASG(CalibratedKernelRecognizer):
    """Searches out negatives at the edge of each class, and trains a kernel SVM against them.

    Yu, Qu, Li and Guo, "Open-Category Classification by Adversarial Sample Generation". Each SVM tells its class
    from the other classes and its own negatives. With ``keep=None``, a known row needs a probability of one half.

    Parameters
    ----------
    negatives, positives : int
        The samples of each kind to make per class.
    evaluations : int
        The candidates tried for each sample.

    Attributes
    ----------
    samples_ : ndarray of shape (K, negatives + positives, n_features)
        Each class's negatives, then its positives, as scaled rows.
    """

    min_classes: ClassVar[int] = 1
    quick_settings: ClassVar[Mapping[str, Any]] = {"folds": 1, "negatives": 2, "evaluations": 2}

    negatives: Annotated[int, Ge(2)] = 30
    positives: Annotated[int, Ge(0)] = 0
    evaluations: Count = 100

    def _tune(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        n_classes, box = y.max() + 1, (X.min(axis=0), X.max(axis=0))
        self.samples_ = np.array([self._generate(X[y == code], box, rng) for code in range(n_classes)])
        # Every fifth negative is held out too, so that the sigmoids meet fresh ones.
        positions = np.arange(self.samples_.shape[1])
        held = (positions % 5 == 0) & (positions < self.negatives)
        fresh: list[Array] = []

        def values(fitted: Array, tested: Array) -> Array:
            svms = self._svms(X[fitted], y[fitted], ~held)
            if not fresh:
                fresh.extend(svms(samples[held])[:, code] for code, samples in enumerate(self.samples_))
            return svms(X[tested])

        real, codes = out_of_fold(values, y, rng, self.folds)
        own = is_of_class(np.append(codes, np.full(held.sum(), -1)), n_classes)
        self.platt_ = Platt.fit(np.vstack([real, np.column_stack(fresh)]), own)
        self.threshold_ = -0.5

    def _generate(self, rows: Array, box: tuple[Array, Array], rng: np.random.Generator) -> Array:
        search = SampleSearch(
            rows[sample_rows(len(rows), _MOST_SEARCHED_ROWS, rng)], *box, self.gamma, self.evaluations
        )
        return np.vstack([search.generate(self.negatives, True, rng), search.generate(self.positives, False, rng)])

    def _svms(self, X: Array, y: Array, used: Array) -> KernelSVMs:
        """One kernel matrix serves all: its last rows and columns take each class's ``used`` samples in turn."""
        samples, is_positive = self.samples_[:, used], np.flatnonzero(used) >= self.negatives
        rows, solutions = np.vstack([X, samples[0]]), []
        gram = gram_matrix(rows, self.gamma)
        for code, own in enumerate(samples):
            rows[len(X) :] = own
            gram[len(X) :] = rbf(own, rows, self.gamma)
            gram[:, len(X) :] = gram[len(X) :].T
            weights, bias = solve_svm(gram, np.append(y == code, is_positive), self.C)
            on_samples = np.zeros(samples.shape[:2])
            on_samples[code] = weights[len(X) :]
            solutions.append((np.append(weights[: len(X)], on_samples), bias))
        return KernelSVMs.of(np.vstack([X, *samples]), solutions, self.gamma)

    def _learn(self, X: Array, y: Array, rng: np.random.Generator) -> None:
        self.svms_ = self._svms(X, y, np.ones(self.samples_.shape[1], dtype=bool))

    def _raw_scores(self, X: Array) -> RawScores:
        return RawScores.of_logits(self.platt_.logits(self.svms_(X)))
