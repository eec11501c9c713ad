"""What GLC and LEAD share: a source model, whose features then learn from pseudo-labels of the target alone."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from annotated_types import Ge, MinLen
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn import functional

from osda.contract.estimator import parameters
from osda.contract.settings import Count, NonNegative, Positive, Share
from osda.contract.training_data import UNLABELLED, TrainingData
from osda.core.arrays import Array, sample_rows, unit
from osda.core.errors import InputError
from osda.core.scaling import FEWEST_WIDE_COLUMNS
from osda.training import NetworkEstimator, Trainer, Update
from osda.training.losses import entropy
from osda.training.schedules import cosine

from .waves import PrincipalWaves

_FEWEST_TARGET_ROWS, _MOST_TARGET_ROWS = 10, 10_000
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER = 500, 5
_STEPS_PER_CLASS = 5
_REJECTED_ABOVE = 0.55
_KERNEL_WIDTH = 1.5  # in spreads of a class


@dataclass(frozen=True)
class Survey:
    """The target as the network sees it: unit ``vectors``, their class ``probabilities``, and the papers' C."""

    vectors: Array
    probabilities: Array
    n_clusters: int

    def surest(self) -> Array:
        """For each class, the N / C rows that give it the highest probability, of shape (K, N / C)."""
        return np.argsort(-self.probabilities.T)[:, : max(len(self.vectors) // self.n_clusters, 1)]

    def similarities(self) -> Array:
        """Each row's cosine to each class's prototype, which is the mean of the class's surest rows."""
        cosines: Array = self.vectors @ unit(np.stack([self.vectors[rows].mean(axis=0) for rows in self.surest()])).T
        return cosines


def sample_to_cluster(vectors: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    return vectors[rng.permutation(len(vectors))[: max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * n_clusters)]]


def count_clusters(vectors: Array, candidates: Sequence[int], rng: np.random.Generator) -> int:
    """The candidate whose k-means, on a t-SNE map of some distinct rows, has the best silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.manifold import TSNE
    from sklearn.metrics import silhouette_score

    rows = np.unique(sample_to_cluster(vectors, max(candidates), rng), axis=0)
    counts, seed = sorted({count for count in candidates if count < len(rows)}), int(rng.integers(2**31))
    if len(counts) < 2:
        return min(candidates)
    points = TSNE(perplexity=min(30, len(rows) / 3), max_iter=400, random_state=seed).fit_transform(rows)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rows that fall on one point
        return max(counts, key=lambda n: silhouette_score(points, KMeans(n, random_state=seed).fit_predict(points)))


@parameters
class SelfTraining(NetworkEstimator):
    """A source-free method. It implements ``_pseudo_labels``, and a row is unknown if its entropy ends up high.

    Parameters
    ----------
    steps : int, optional
        Of the source model's training, and again of the adaptation.
    learning_rate, adaptation_rate : float
        Of those two stages.
    smoothing : float
        The source model's label smoothing.
    hidden : int
        The width of the bottleneck, which is raised to twice the number of classes.
    rounds : int
        How often the pseudo-labels are made.
    cluster_factors : sequence of float
        The candidates for the number of classes in the target, as multiples of the number of known ones.
    label_weight : float
        The weight of the pseudo-labels: the papers' eta.
    neighbours : int
        The number of nearest target rows whose mean prediction a row learns.
    """

    needs_target: ClassVar[bool] = True
    min_classes: ClassVar[int] = 2
    quick_settings: ClassVar[Mapping[str, Any]] = {"steps": 2, "batch_size": 4, "rounds": 1, "cluster_factors": [1.0]}

    batch_size: Annotated[int, Ge(2)] = 64
    learning_rate: Positive = 3e-3
    adaptation_rate: NonNegative = 2.5e-4
    n_components: Count | None = 128
    smoothing: Share = 0.1
    hidden: Count = 128
    rounds: Count = 6
    cluster_factors: Annotated[Sequence[Positive], MinLen(1)] = (1.0, 1.5, 2.0)
    label_weight: NonNegative = 1.5
    neighbours: Count = 4

    def _pseudo_labels(self, survey: Survey, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each row's class code, which is K for unknown, and its weight."""
        raise NotImplementedError

    def _label_loss(self, vectors: Tensor, logits: Tensor, codes: Tensor) -> Tensor:
        """Each row's cross-entropy with its class or, if it is unknown, with the uniform distribution."""
        logs = logits.log_softmax(dim=1)
        losses = -torch.cat([logs, logs.mean(dim=1, keepdim=True)], dim=1)
        return self.label_weight * losses.gather(1, codes[:, None])[:, 0]

    def _build(self, width: int, n_classes: int) -> nn.Module:
        is_narrow, hidden = width < FEWEST_WIDE_COLUMNS and not self.tuned_, max(self.hidden, 2 * n_classes)
        waves, width = (PrincipalWaves(width), PrincipalWaves.n_outputs) if is_narrow else (nn.Identity(), width)
        bottleneck = nn.Sequential(nn.Linear(width, hidden), nn.BatchNorm1d(hidden))
        return nn.ModuleDict({"waves": waves, "bottleneck": bottleneck, "classes": nn.Linear(hidden, n_classes)})

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        if len(data.X_target) < _FEWEST_TARGET_ROWS:
            raise InputError(
                f"{type(self).__name__} looks for clusters in the target, which needs at least {_FEWEST_TARGET_ROWS} "
                f"rows and has {len(data.X_target)}. Add rows, or use the default method."
            )
        if isinstance(self.head_.waves, PrincipalWaves):
            self.head_.waves.fit(data, _KERNEL_WIDTH)
        source, steps = self._source(trainer, data), self._n_steps(data)

        def loss(progress: float) -> Tensor:
            x, y = next(source)
            return functional.cross_entropy(self._forward(self.body_(x))[1], y, label_smoothing=self.smoothing)

        trainer.run(steps, Update(loss, self._optimiser(self.body_, self.head_)), name="Training the source model")
        rows = sample_rows(len(data.X_target), _MOST_TARGET_ROWS, data.rng)
        self._adapt(trainer, data.X_target[rows], data.y_target[rows], steps, data.rng)
        self.threshold_, self.score_scale_ = _REJECTED_ABOVE, 0.1

    def _adapt(self, trainer: Trainer, X: Any, given: Array, steps: int, rng: np.random.Generator) -> None:
        """Train all but the classifier on the target ``X``. The codes that the user has ``given`` are kept."""
        n_classes, n_neighbours = len(self.classes_), min(self.neighbours, len(X) - 1)
        target, optimiser = trainer.batches(X, np.arange(len(X))), self._optimiser(self.body_, self.head_.bottleneck)
        for group in optimiser.param_groups:
            group["lr"] = min(group["lr"], self.adaptation_rate)
        widths = self.head_.classes.in_features, n_classes
        vector_bank, probability_bank = (trainer.memory(torch.zeros(len(X), width)) for width in widths)

        def look(x: Tensor) -> Tensor:
            vectors, logits = self._forward(self.body_(x))
            return torch.cat([vectors, logits.softmax(dim=1)], dim=1)

        def loss(progress: float) -> Tensor:
            x, rows = next(target)
            vectors, logits = self._forward(self.body_(x))
            vector_bank.write(rows, vectors)
            probability_bank.write(rows, logits.softmax(dim=1))
            near = vector_bank.similarities(rows, vectors.detach()).topk(n_neighbours).indices
            consensus = functional.cross_entropy(logits, probability_bank.values[near].mean(dim=1))
            taught: Tensor = weights[rows] * self._label_loss(vectors, logits, codes[rows])
            return taught.mean() + consensus

        def schedule(progress: float) -> float:
            return cosine((number + progress) / self.rounds)

        for number in range(self.rounds):
            seen = trainer.outputs(look, X).split(widths, dim=1)
            vectors, probabilities = (part.cpu().numpy() for part in seen)
            vector_bank.values.copy_(seen[0])
            probability_bank.values.copy_(seen[1])
            if not number:
                candidates = [max(int(factor * n_classes), 2) for factor in self.cluster_factors]
                self.n_clusters_ = count_clusters(vectors, candidates, rng)
            guessed, trust = self._pseudo_labels(Survey(vectors, probabilities, self.n_clusters_), rng)
            codes = torch.as_tensor(np.where(given == UNLABELLED, guessed, given), device=trainer.device)
            weights = seen[0].new_tensor(np.where(given == UNLABELLED, trust, 1))
            update, name = Update(loss, optimiser, schedule), f"Adapting, round {number + 1}"
            trainer.run(math.ceil(steps / self.rounds), update, frozen=[self.head_.classes], name=name)

    def _n_steps(self, data: TrainingData) -> int:
        return super()._n_steps(data) if self.tuned_ else self.steps or _STEPS_PER_CLASS * max(data.n_classes, 20)

    @torch.no_grad()
    def adapted_features(self, X: Any) -> Array:
        """Rows as the class head reads them, each of length 1."""
        check_is_fitted(self)
        return np.concatenate([self._forward(self._vectors(rows))[0].numpy() for rows in self._read_chunks(X)])

    def _forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The bottleneck's unit vectors, and the logits."""
        vectors = self.head_.bottleneck(self.head_.waves(features))
        return functional.normalize(vectors), self.head_.classes(vectors)

    def _answer(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._forward(vectors)[1]
        return logits, entropy(logits) / math.log(len(self.classes_))
