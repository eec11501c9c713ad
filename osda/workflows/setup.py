"""From a job's options to the method that it runs, and the encoder that feeds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import clone

from osda.backbones.choice import SMALL_CNN, BackboneChoice
from osda.backbones.encoders import Encoder, ImageEncoder, fit_encoder
from osda.backbones.row_encoders import flatten_tensors, network_encoder
from osda.backbones.supplied import is_torch_module
from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator
from osda.contract.settings import check_settings
from osda.core.errors import InputError, note
from osda.data.dataset import Dataset
from osda.workflows.tuning import tuned_if_better


def set_up_method(method: str | OpenSetEstimator, settings: Mapping[str, Any], **options: Any) -> OpenSetEstimator:
    """A fresh method. Each of ``options`` that is not ``None`` is set if the method has such a setting."""
    made: OpenSetEstimator
    made = registry.create(method, **settings) if isinstance(method, str) else clone(method).set_params(**settings)
    allowed = made.get_params(deep=False)
    made.set_params(**{name: value for name, value in options.items() if value is not None and name in allowed})
    check_settings(made)
    return made


@dataclass(frozen=True)
class Setup:
    """A fresh method, and what the user said about the network before it.

    Attributes
    ----------
    tuning
        Fine-tunes the backbone, if that is wanted and the method has no network of its own.
    frozen_size
        The image size that the run would have without ``tuning``, if osda chose one.
    """

    method: OpenSetEstimator
    choice: BackboneChoice
    tuning: OpenSetEstimator | None
    device: str | None
    frozen_size: int | None = None

    @classmethod
    def of(
        cls,
        method: str | OpenSetEstimator,
        settings: Mapping[str, Any] | None,
        choice: BackboneChoice,
        finetune: bool,
        threshold: float | None,
        **options: Any,
    ) -> "Setup":
        settings, tuning = dict(settings or {}), None
        given = registry.create(method) if isinstance(method, str) else method
        own = given.get_params(deep=False)
        if "backbone" in own and (backbone := settings.get("backbone", own["backbone"])) is not None:
            # A frozen backbone is the encoder's job, and a trained one is handed back by ``encoder``.
            settings["backbone"] = None
            choice = choice if choice.backbone is not None else replace(choice, backbone=backbone)
        finetune = finetune or choice.backbone == SMALL_CNN
        # A method that reads the images itself trains a network already.
        if finetune and "finetune" not in own and not _reads_images(method, settings, own):
            tuning = _tuning_for(given)
            taken = {key: settings.pop(key) for key in tuning.get_params() if key in settings and key not in own}
            tuning = set_up_method(tuning, taken, **options)
        made = set_up_method(method, settings, finetune=finetune or None, threshold=threshold, **options)
        if choice.image_size is None:
            choice = replace(choice, image_size=getattr(made, "image_size", None))
        return cls(made, choice, tuning, options["device"])

    def wanted_classes(self, known: Sequence[Any] | None) -> list[Any] | None:
        return None if known is None else [*known, *(self.method.source_unknown or ())]

    def accept(self, data: Any) -> tuple[Any, tuple[int, ...] | None]:
        """``data`` for the loader and, if it is a tensor for the user's module as it stands, the shape of an item."""
        as_given = is_torch_module(self.choice.backbone) and self.choice.flags() == ["--backbone"]
        return flatten_tensors(data) if as_given and not (self.tuning or self.method.raw_input) else (data, None)

    def encoder(self, source: Dataset, target: Dataset | None, shape: tuple[int, ...] | None) -> Encoder:
        """The encoder for this source. A method that reads the images itself is handed the backbone instead."""
        choice, raw_input = self.choice, self.method.raw_input
        fit = partial(fit_encoder, source, target, device=self.device, needs_target=self.method.needs_target)
        n_classes = pd.Series(source.labels).nunique()
        if source.kind != "images":
            if self.tuning or raw_input == "images":
                raise InputError(f"Only a network for images can be fine-tuned, and {source.name} holds none.")
            if is_torch_module(choice.backbone) and not source.options.text_column:
                return network_encoder(choice, source, shape, n_classes)[0]
            choice.refuse_image_options(source.name)
            return fit(backbone=choice.backbone, raw_input=raw_input)
        reader = self.tuning or (self.method if raw_input else None)
        if reader is None:
            return fit(backbone=choice.for_images(source.items, n_classes))
        if choice.backbone not in (None, SMALL_CNN) or choice.checkpoint:
            reader.set_params(backbone=choice.for_images(source.items, n_classes))
        elif choice.mean is None and choice.std is None:
            reader.set_params(backbone=choice.backbone, image_size=choice.image_size)
        else:
            raise InputError("--mean and --std describe a trained network. Name it with --backbone, or leave them out.")
        images = fit(raw_input="images")
        if self.tuning is None:
            return images
        self.tuning.set_params(source_unknown=self.method.source_unknown, unknown_label=self.method.unknown_label)
        if self.tuning.needs_target and target is not None:
            return tuned_if_better(self.tuning, self.method, source, target, self.frozen_size)
        note("The method has no network, so the backbone is fine-tuned on the source and then frozen.")
        readable = images.encode(source)
        return _trained_encoder(self.tuning.fit(readable.X, readable.dataset.labels))


def _tuning_for(method: OpenSetEstimator) -> OpenSetEstimator:
    """Only the default method can judge, with no label, whether tuning on the target has helped."""
    from osda.training.neighbour_tuning import NeighbourTuning
    from osda.training.source_tuning import SourceTuning

    return NeighbourTuning() if isinstance(method, type(registry.create(registry.DEFAULT_METHOD))) else SourceTuning()


def _reads_images(method: str | OpenSetEstimator, settings: Mapping[str, Any], own: Mapping[str, Any]) -> bool:
    return set_up_method(method, {key: value for key, value in settings.items() if key in own}).raw_input == "images"


def feature_encoder(method: OpenSetEstimator, encoder: Encoder) -> Encoder:
    """An encoder that gives features, even if the fitted ``method`` embeds the images itself."""
    return _trained_encoder(method) if method.raw_input == "images" else encoder


def _trained_encoder(method: OpenSetEstimator) -> Encoder:
    from osda.training.tuned import TunedBackbone

    return ImageEncoder(TunedBackbone.of(method))
