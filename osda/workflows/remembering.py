"""What a model keeps of a round, so that the next one needs neither the source nor this batch."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.backbones.encoders import Encoded
from osda.contract.estimator import OpenSetEstimator
from osda.contract.features import FeatureSpace
from osda.contract.scores import Decisions
from osda.core.arrays import Array
from osda.core.labels import match
from osda.data.dataset import labels_of
from osda.model.batches.clusters import NO_GROUP, SOURCE, Clusters, Facts
from osda.model.batches.evidence import even_sample, sure_rows
from osda.model.batches.groups import GroupNumbers, Search
from osda.workflows.setup import Setup, feature_encoder
from osda.workflows.stand_ins import Domains


def remember(
    domains: Domains, setup: Setup, decisions: Decisions, is_taught: Array, search: Search | None
) -> tuple[Clusters | None, GroupNumbers]:
    """After the fit. A method with no features gets no clusters."""
    method, past, source_labels = setup.method, domains.past, labels_of(domains.source.dataset)
    rng = np.random.default_rng(method.random_state)
    rows = sure_rows(method, decisions, is_taught, pd.unique(source_labels), rng)
    # Even a method that rejected nothing has a group, for the unknowns of later data.
    n_groups = max(decisions.group.max() + 1, max(method.n_groups_, 1) if hasattr(method, "n_groups_") else 0)
    voters = np.union1d(rows, even_sample(decisions.group, rng))
    numbers, groups = GroupNumbers.of(decisions.group, voters, search, n_groups, past.n_numbers if past else 0)
    if not gives_features(method):
        return None, numbers

    labels, batch = decisions.label[rows], len(past.batches if past else []) + 1
    facts = Facts(labels, match(labels, method.classes_) < 0, groups[rows], batch, is_taught[rows])
    parts, earlier = [(domains.target, rows, facts)], None
    if past and search:
        earlier = past.earlier.take(
            ~np.isin(past.earlier.groups, np.setdiff1d(search.named, [*groups[rows], NO_GROUP]))
        )
        if not len(rows):
            return earlier, numbers.among(earlier)
    else:
        rows = even_sample(pd.factorize(source_labels)[0], rng)
        parts.append((domains.source, rows, Facts(source_labels[rows], False, NO_GROUP, SOURCE, False)))
    X = _stacked([_features(domains, setup, domain, rows) for domain, rows, _ in parts if len(rows)])
    space = earlier.space if earlier else _space(method, X, rng)
    clusters = Clusters.of(space.dense(space.check(X)), [facts for *_, facts in parts], space, earlier, rng)
    return clusters, numbers.among(clusters)


def gives_features(method: OpenSetEstimator) -> bool:
    """Not so if it reads words itself, or images with no backbone of osda's."""
    return not method.raw_input or (method.raw_input == "images" and hasattr(method, "backbone_"))


def _features(domains: Domains, setup: Setup, domain: Encoded, rows: Array) -> Any:
    if not setup.method.raw_input:
        return domain.X[rows]
    return feature_encoder(setup.method, domains.encoder).encode(domain.dataset.take(rows), setup.device).X


def _stacked(blocks: list[Any]) -> Any:
    is_sparse = any(map(sparse.issparse, blocks))
    return sparse.vstack(list(map(sparse.csr_array, blocks)), format="csr") if is_sparse else np.concatenate(blocks)


def _space(method: OpenSetEstimator, X: Any, rng: np.random.Generator) -> FeatureSpace:
    """The method's own reduction of wide sparse rows, unless that may give rows away."""
    own: FeatureSpace | None = getattr(method, "space_", None)
    if own and own.reduction is not None and not method.keeps_source_rows:
        return own
    return FeatureSpace.of(X, None, rng)
