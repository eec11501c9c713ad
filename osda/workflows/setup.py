"""From a job's options to the method that it runs."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from osda import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.settings import check_settings
from osda.errors import InputError


def set_up_method(
    method: str | OpenSetEstimator, settings: Mapping[str, Any] | None, finetune: bool = False, **options: Any
) -> OpenSetEstimator:
    """A fresh method. Each of ``options`` that is not ``None`` is set if the method has such a setting."""
    if isinstance(method, str):
        made = registry.create(method, **(settings or {}))
    else:
        made = clone(method).set_params(**(settings or {}))
    allowed = made.get_params(deep=False)
    if finetune:
        if "finetune" not in allowed:
            raise InputError(
                f"{registry.name_of(made)} has no network to fine-tune. Drop --finetune, or see `osda methods`."
            )
        made.set_params(finetune=True)
    made.set_params(**{name: value for name, value in options.items() if value is not None and name in allowed})
    check_settings(made)
    return made
