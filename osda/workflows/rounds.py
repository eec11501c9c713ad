"""One round of adaptation: the fit, with what earlier rounds taught, and the model that hands it all on."""

from dataclasses import dataclass, replace

import numpy as np

from osda.backbones.encoders import Encoded
from osda.contract.estimator import OpenSetEstimator
from osda.contract.given_labels import GivenLabels, row_digests
from osda.contract.scores import Decisions
from osda.core.arrays import Array, dense
from osda.core.errors import silenced
from osda.core.labels import is_missing
from osda.model.batches.groups import Search
from osda.model.batches.history import History, batch_digest, describe_batch
from osda.model.batches.reminders import reminders
from osda.model.drift import Reference
from osda.model.given_items import remember_items
from osda.model.model import Model
from osda.workflows.remembering import remember
from osda.workflows.setup import Setup
from osda.workflows.stand_ins import Domains, drawn_from


@dataclass(frozen=True)
class Round:
    """``source`` is what the method was fitted on. ``taught`` are the target's rows with a label, new or earlier."""

    model: Model
    source: Encoded
    decisions: Decisions
    taught: Array


def fit_round(domains: Domains, setup: Setup, labels: Array) -> Round:
    """``labels`` has the user's label, or ``None``, for each row of ``domains.target``."""
    method, target, past, search = setup.method, domains.target, domains.past, None
    if past is None:
        decisions = _fit(method, domains, labels)
    else:
        past = past.with_labels(labels, target.X)
        domains = replace(domains, past=past, source=drawn_from([past.clusters], domains.source.dataset.name, method))
        labels, search = past.y_target(labels), Search(past.clusters, target.X, past.given, method.random_state)
        decisions = _fit_reminded(method, domains, labels, reminders(past.earlier, search))
    is_taught = ~is_missing(labels)
    remember_items(method, domains.encoder, target, np.flatnonzero(is_taught))
    if past:
        method.keep_labels_of(past.method)

    with silenced():
        clusters, numbers = remember(domains, setup, decisions, is_taught, search)
    decisions = numbers.apply(decisions, target.X, clusters)
    batches = [*(past.batches if past else []), describe_batch(target.dataset.name, decisions, method.labels_)]
    history = History(batches, batch_digest(domains.encoder, target), numbers)
    model = Model(
        method, domains.encoder, domains.options, clusters, Reference.of(method, target.X, decisions), history
    )
    return Round(model, domains.source, decisions, np.flatnonzero(is_taught))


def _fit(method: OpenSetEstimator, domains: Domains, labels: Array) -> Decisions:
    source, missing = domains.source, is_missing(labels)
    y_target = None if missing.all() else np.ma.masked_array(labels, missing)
    # Every process decides, since they embed the target together.
    return method.fit_decide(source.X, source.dataset.labels, X_target=domains.target.X, y_target=y_target)


def _fit_reminded(method: OpenSetEstimator, domains: Domains, labels: Array, hints: Array) -> Decisions:
    """The method is given ``hints`` as labels too, but their rows do not stay labelled: nobody has seen them."""
    if not len(hinted := np.flatnonzero(~is_missing(hints))):
        return _fit(method, domains, labels)
    X, missing, labels = domains.target.X, is_missing(labels), labels.copy()
    own, digests = (row_digests(dense(X[rows]), np.arange(len(rows))) for rows in (np.flatnonzero(~missing), hinted))
    used = hinted[~np.isin(digests, own)]
    labels[used] = hints[used]
    decisions, given = _fit(method, domains, labels), method.__dict__.pop("given_labels_")
    if (is_own := np.isin(given.digests, own)).any():
        method.__dict__["given_labels_"] = GivenLabels(given.digests[is_own], given.labels[is_own])
    rows = np.union1d(hinted, np.flatnonzero(missing & (decisions.confidence == 1)))  # with any copies of them
    for name, answers in vars(method.decide(X[rows])).items():
        getattr(decisions, name)[rows] = answers
    return decisions
