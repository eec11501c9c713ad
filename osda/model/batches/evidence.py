"""Which rows a model learns its clusters from, and which earlier clusters the user's labels refute."""

from typing import Any

import numpy as np
import pandas as pd

from osda.contract.estimator import OpenSetEstimator
from osda.contract.scores import Decisions
from osda.core.arrays import Array
from osda.core.disclosure import FEWEST_SHARING
from osda.core.labels import match
from osda.core.neighbours import nearest
from osda.model.batches.clusters import SOURCE, Clusters

_MOST_ROWS, _ROWS_PER_KIND = 1500, (10, 200)
_DOUBTED_SHARE, _SURE, _PRESENT = 0.25, 0.7, 0.5


def even_sample(kinds: Array, rng: np.random.Generator, first: Array | None = None) -> Array:
    """The places of a bounded number of rows of each kind. Those that ``first`` marks are taken before the others."""
    order = rng.permutation(len(kinds))
    order = order if first is None else order[np.argsort(~first[order], kind="stable")]
    ranks = pd.Series(order).groupby(kinds[order]).cumcount().to_numpy()
    return np.sort(order[ranks < np.clip(_MOST_ROWS // max(np.sum(ranks == 0), 1), *_ROWS_PER_KIND)])


def sure_rows(
    method: OpenSetEstimator, decisions: Decisions, is_taught: Array, classes: Array, rng: np.random.Generator
) -> Array:
    """A sample of the labelled rows and the sure answers. ``classes`` are those that the method's source had.

    A wrong answer that is remembered would mislead later batches, so a run that doubts itself adds little to those
    classes. Of a new class or a group there is nothing else to go by.
    """
    codes, n_classes = match(decisions.label, method.labels_), len(method.classes_)
    kinds, confidence = codes + np.where(codes == n_classes, decisions.group + 1, 0), decisions.confidence
    is_sure = confidence >= pd.Series(confidence).groupby(kinds).transform("quantile", _DOUBTED_SHARE).to_numpy()
    presence = getattr(method, "class_presence_", np.ones(n_classes))
    trust = np.append(np.where(presence > _PRESENT, getattr(method, "expected_score_", 1), 0), 1)
    is_sure &= (match(method.labels_, classes) < 0)[codes] | (confidence * trust[codes] > _SURE)
    is_sure &= (codes < n_classes) | (decisions.group >= 0)
    is_sure &= (np.bincount(kinds, is_sure | is_taught) >= FEWEST_SHARING)[kinds]
    rows = np.flatnonzero(is_sure | is_taught)
    return rows[even_sample(kinds[rows], rng, is_taught[rows])]


def refuted(clusters: Clusters, X: Any, labels: Array) -> Array:
    """A mask of the clusters, of the model's own answers, that lie nearer a row labelled otherwise than any proof.

    Proof is a cluster of the same class from the source or with a label, or a row labelled so.
    """
    is_proof = (clusters.batches == SOURCE) | clusters.is_taught
    means, rows = clusters.spread.whitened(clusters.means, clusters.points(X))
    classes = pd.unique(clusters.labels)
    own, given = match(clusters.labels, classes), match(labels, classes)
    mask = np.zeros(len(own), dtype=bool)
    for code in np.intersect1d(own[is_proof], own[~is_proof & ~clusters.is_unknown]):
        doubted, proofs = ~is_proof & (own == code), means[is_proof & (own == code)]
        witnesses = nearest(means[doubted], np.concatenate([rows, proofs]), 1)[1][:, 0]
        mask[doubted] = np.append(given != code, np.zeros(len(proofs), dtype=bool))[witnesses]
    return mask
