"""Choosing among methods or settings with no target label."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone

from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.pipeline import OpenSetPipeline
from osda.contract.suggestions import pool_of
from osda.core.errors import InputError, listing, note, warn
from osda.core.labels import match
from osda.evaluation.agreement import Answers, agreement, consensus, first_alike

_REFERENCES = ("default", "consensus")
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Selection:
    """What ``osda.select`` returns.

    Attributes
    ----------
    method
        The chosen candidate, fitted.
    name : str
        Its row in ``table``.
    table : DataFrame
        A row per candidate, by name and in the order given. ``agreement`` is a fraction, and NaN for a candidate that
        failed, whose ``error`` says why. ``same_as`` names an earlier candidate that gives 98% of the same labels.
    reference : str
        ``"default"`` or ``"consensus"``: what the candidates were compared with.
    """

    method: Any
    name: str
    table: pd.DataFrame
    reference: str


@dataclass(frozen=True)
class _Fitted:
    method: Any
    answers: Answers
    warnings: list[warnings.WarningMessage]


def select(
    candidates: Iterable[Any] | Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    X_target: Any,
    reference: Literal["default", "consensus"] = "default",
) -> Selection:
    """Fit each candidate, and choose the one whose labels of the target best agree with a reference.

    A candidate that fails is left out with a warning. Of the candidates' own warnings, only the chosen one's are shown.

    Parameters
    ----------
    candidates : list, or dict by name
        Names of methods, methods, or pipelines of ``osda.make_pipeline``, which are cloned. All must have the same
        ``source_unknown``.
    X, y, X_target
        As for ``fit``.
    reference
        ``"default"`` is the default method's probabilities. ``"consensus"`` is the candidates' mean answer (EnsV),
        which chooses worse, and stands in where the default method cannot read the data.
    """
    if reference not in _REFERENCES:
        raise InputError(f"reference is {' or '.join(map(repr, _REFERENCES))}, and not {reference!r}.")
    if X_target is None:
        raise InputError("select compares the candidates on the unlabelled target: pass X_target.")
    methods, data = _named(candidates), (X, y, X_target)
    fitted, errors = _fit_all(methods, data)
    if not fitted:
        raise InputError("No candidate could be fitted. " + " ".join(f"{name}: {why}" for name, why in errors.items()))
    for name, why in errors.items():
        warn(f"{name} is left out: {why}")

    answers = [each.answers for each in fitted.values()]
    default = _default_answers(list(fitted.values()), data) if reference == "default" else None
    if default is None and len(set(first_alike(answers))) == 2:
        warn("Two distinct candidates make no consensus: it favours the more confident one. Add a third.")
    truth = consensus(answers) if default is None else default.probabilities
    names = list(fitted)
    columns = {
        "agreement": {name: agreement(each.answers.codes, truth) for name, each in fitted.items()},
        "same_as": {names[own]: names[first] for own, first in enumerate(first_alike(answers)) if first != own},
        "error": errors,
    }
    table = pd.DataFrame(columns, pd.Index(list(methods), name="candidate"))
    name = str(table["agreement"].idxmax())
    for held in fitted[name].warnings:
        warnings.warn(held.message, stacklevel=2)
    return Selection(fitted[name].method, name, table, "consensus" if default is None else "default")


def _named(candidates: Any) -> dict[str, Any]:
    """Fresh methods. A mistake in the list is found before anything is fitted."""
    if isinstance(candidates, str | OpenSetEstimator | OpenSetPipeline):
        candidates = [candidates]
    methods: dict[str, Any] = {}
    for key, given in candidates.items() if isinstance(candidates, Mapping) else ((None, each) for each in candidates):
        if not isinstance(given, str) and not isinstance(_last_step(given), OpenSetEstimator):
            raise InputError(
                f"A candidate is a method's name, a method such as osda.create('ati', rho=0.5), or a pipeline from "
                f"osda.make_pipeline, and not {given!r}."
            )
        name = _name_of(given) if key is None else str(key)
        name = f"{name} #{len(methods) + 1}" if name in methods else name
        methods[name] = registry.create(given) if isinstance(given, str) else clone(given)
    if not methods:
        raise InputError("select needs at least one candidate. `osda methods` lists their names.")
    if len(set(map(_source_unknown, methods.values()))) > 1:
        raise InputError(
            f"{listing(methods)} differ in source_unknown, and so in the classes that they name. Give each the same, "
            "as in osda.create(NAME, source_unknown=[...])."
        )
    return methods


def _name_of(candidate: Any) -> str:
    return candidate if isinstance(candidate, str) else " ".join(repr(candidate).split())


def _last_step(candidate: Any) -> Any:
    return candidate[-1] if isinstance(candidate, OpenSetPipeline) else candidate


def _source_unknown(candidate: Any) -> frozenset[str]:
    classes = _last_step(candidate).source_unknown
    return frozenset(map(str, () if classes is None else np.atleast_1d(classes)))


def _fit_all(methods: dict[str, Any], data: Sequence[Any]) -> tuple[dict[str, _Fitted], dict[str, str]]:
    fitted, errors = {}, {}
    for name, method in methods.items():
        note(f"Fitting {name}.")
        try:
            fitted[name] = _fit(method, *data)
        except Exception as error:  # whatever one candidate does, the others can still be compared
            errors[name] = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return fitted, errors


def _fit(method: Any, X: Any, y: Any, X_target: Any) -> _Fitted:
    with warnings.catch_warnings(record=True, action="always") as held:
        method.fit(X, y, X_target=X_target)
        rows = pool_of(X_target, _MOST_ROWS)[1]
        labels, probabilities = method.predict(rows), method.predict_proba(rows).astype(np.float32)
    if not np.isfinite(probabilities).all():
        raise InputError("Its probabilities are not all finite.")
    return _Fitted(method, Answers(match(labels, method.classes_) % probabilities.shape[1], probabilities), held)


def _default_answers(fitted: list[_Fitted], data: Sequence[Any]) -> Answers | None:
    """From a candidate, if one is the default method as it would be set up here."""
    own = _last_step(fitted[0].method)
    default = registry.create(source_unknown=own.source_unknown, unknown_label=own.unknown_label)
    for each in fitted:
        if type(each.method) is type(default) and repr(each.method) == repr(default):
            return each.answers
    try:
        return _fit(default, *data).answers
    except (TypeError, ValueError) as error:
        warn(f"The candidates' consensus is the reference, which chooses worse. The default method refused: {error}")
        return None
