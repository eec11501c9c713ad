"""OSLPP, GLC and LEAD on cached features, beside plain versions of their authors' recipes for Office-31."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import osda
from osda.core.arrays import Array, class_means, unit
from osda.core.special import softmax
from osda.training.losses import entropy
from osda_adapters.lead import boundary_labels, decompose, upper_mean
from osda_adapters.oslpp import surest_of_each_class
from osda_adapters.self_training import Survey

from . import inputs
from .tables import header, row

_EPOCHS = 50
_FACTORS = {"glc": (0.25, 0.5, 1, 2, 3), "lead": (0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3)}


def pseudo_labelling(data: Path, scratch: Path) -> None:
    task = inputs.office31_features(data / "features" / "office31-resnet50", "amazon", "webcam", scratch / "task")
    recipes: dict[str, Callable[..., Array]] = {"oslpp": _oslpp} | {n: partial(_source_free, n) for n in _FACTORS}
    header("Method", "Its recipe, CPU seconds", "HOS", "osda", "HOS")
    torch.set_num_threads(1)
    for name, recipe in recipes.items():
        _with_osda(name, *task.arrays()[:3])  # so that imports are not timed
        row(f"`{name}`", *_measured(recipe, task), *_measured(partial(_with_osda, name), task))


def _measured(adapt: Callable[..., Array], task: inputs.Task) -> tuple[str, float]:
    X, y, X_target, y_true = task.arrays()
    with threadpool_limits(1):
        start = time.process_time()
        predicted = adapt(X, y, X_target)
        seconds = time.process_time() - start
    return f"{seconds:.2f}", 100 * (osda.evaluate(y_true, predicted, known=np.unique(y)).hos or 0)


def _with_osda(name: str, X: Array, y: Array, X_target: Array) -> Array:
    method = osda.create(name, **({"device": "cpu"} if name in _FACTORS else {}))
    return method.fit_decide(X, y, X_target).label


def _oslpp(X: Array, y: Array, X_target: Array) -> Array:
    """An exact PCA to 16 components, a dense graph, and 140 rows rejected at first."""
    names, y = np.unique(y, return_inverse=True)
    rows = unit(np.concatenate([X, X_target]).astype(np.float64))
    rows = unit(rows @ PCA(16, svd_solver="full").fit(rows).components_.T)
    codes, rejected = np.full(len(X_target), -1), np.zeros(len(X_target), dtype=bool)
    for number in range(1, 11):
        labels = np.concatenate([y, codes])
        graph = ((labels[:, None] == labels) & (labels >= 0)).astype(float)
        degrees = np.diag(graph.sum(axis=1))
        projected = rows @ eigh(rows.T @ degrees @ rows, rows.T @ (degrees - graph) @ rows + np.eye(16))[1]
        source, target = np.split(unit(projected - projected.mean(axis=0)), [len(X)])
        p = softmax(-cdist(target, unit(class_means(source, y, len(names)))), axis=1)
        if number == 2:
            rejected[np.argsort(p.max(axis=1))[:140]] = True
        selected = surest_of_each_class(p.argmax(axis=1), p.max(axis=1), number / 9) & ~rejected
        if number > 1:
            rejected |= cdist(target, target[rejected]).min(axis=1) < cdist(target, target[selected]).min(axis=1)
        codes = np.select([rejected, selected], [len(names), p.argmax(axis=1)], -1)
    predicted: Array = np.append(names, "unknown")[codes]
    return predicted


def _source_free(name: str, X: Array, y: Array, X_target: Array) -> Array:
    """50 epochs on the source and 50 on the target, with new pseudo-labels for each, and t-SNE on every row."""
    torch.manual_seed(0)
    names, y = np.unique(y, return_inverse=True)
    n_classes, target = len(names), torch.from_numpy(X_target)
    bottleneck = nn.Sequential(nn.Linear(X.shape[1], 256), nn.BatchNorm1d(256))
    classifier = nn.utils.parametrizations.weight_norm(nn.Linear(256, n_classes))
    network = nn.Sequential(bottleneck, classifier)
    batches, descend = _descent(network, 0.01, torch.from_numpy(X), torch.from_numpy(y))
    for _ in range(_EPOCHS):
        for x, labels in batches:
            descend(functional.cross_entropy(network(x), labels, label_smoothing=0.1))

    anchors = classifier.requires_grad_(False).weight
    basis = torch.linalg.qr(anchors.T)[0]
    batches, descend = _descent(bottleneck, 0.001, target, torch.arange(len(target)))
    for epoch in range(_EPOCHS):
        with torch.no_grad():
            features = bottleneck.eval()(target)
        vectors, probabilities = functional.normalize(features), classifier(features).softmax(dim=1)
        if epoch % (10 if name == "lead" else _EPOCHS) == 0:
            n_clusters = _count(vectors.numpy(), [max(int(factor * n_classes), 2) for factor in _FACTORS[name]])
        survey = Survey(vectors.numpy(), probabilities.numpy(), n_clusters)
        if name == "lead":
            outside = decompose(vectors, basis)[:, 1].numpy()
            found = boundary_labels(survey, anchors.numpy(), outside, upper_mean(outside, np.random.default_rng(0)))
        else:
            found = _glc_labels(survey), np.ones(len(target))
        codes, weights = map(torch.from_numpy, found)
        wanted = torch.cat([torch.eye(n_classes), torch.full((1, n_classes), 1 / n_classes)])[codes]
        for x, rows in batches:
            features = bottleneck.train()(x)
            z, logits = functional.normalize(features), classifier(features)
            near = probabilities[(z.detach() @ vectors.T).topk(5).indices[:, 1:]].mean(dim=1)
            vectors[rows], probabilities[rows] = z.detach(), logits.detach().softmax(dim=1)
            losses = 0.3 * functional.cross_entropy(logits, wanted[rows], reduction="none")
            if name == "lead":
                is_unknown = (codes[rows] == n_classes).long()
                losses = losses + functional.cross_entropy(decompose(z, basis), is_unknown, reduction="none")
            descend((weights[rows] * losses).mean() + functional.cross_entropy(logits, near))
    logits = network.eval()(target).detach()
    return np.where(entropy(logits) > 0.55 * np.log(n_classes), "unknown", names[logits.argmax(dim=1)])


def _descent(module: nn.Module, rate: float, *columns: Tensor) -> tuple[DataLoader[Any], Callable[[Any], None]]:
    batches = DataLoader(TensorDataset(*columns), 64, shuffle=True, drop_last=True)
    optimiser = torch.optim.SGD(module.parameters(), rate, momentum=0.9, weight_decay=1e-3, nesterov=True)
    decay = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: (1 + 10 * step / _EPOCHS / len(batches)) ** -0.75)

    def descend(loss: Any) -> None:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        decay.step()

    return batches, descend


def _count(vectors: Array, candidates: list[int]) -> int:
    points = TSNE(random_state=0).fit_transform(vectors)
    return max(candidates, key=lambda n: silhouette_score(points, KMeans(n, random_state=0).fit_predict(points)))


def _glc_labels(survey: Survey) -> Array:
    """scikit-learn's k-means stands in for faiss's, and stops early where that runs all 100 iterations."""
    similarities, wins = survey.similarities(), []
    for code, rows in enumerate(survey.surest()):
        kmeans = KMeans(survey.n_clusters, init="random", n_init=1, max_iter=100, random_state=0)
        rivals = unit(kmeans.fit(np.delete(survey.vectors, rows, axis=0)).cluster_centers_)
        presence = 0.75 + 0.25 * survey.probabilities[rows, code].mean()
        wins.append(presence * similarities[:, code] >= (survey.vectors @ rivals.T).max(axis=1))
    classes = similarities.argmax(axis=1)
    return np.where(np.array(wins)[classes, np.arange(len(classes))], classes, len(wins))
