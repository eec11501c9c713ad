"""The estimator that network methods extend: it reads rows or images, runs the trainer, and stores the weights."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from annotated_types import Ge
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from osda.backbones.choice import SMALL_CNN, choose_backbone
from osda.backbones.image import embed_images, find_unreadable
from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Count, NonNegative, Positive, Share
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, chunks
from osda.core.devices import choose_device
from osda.core.scaling import Scaler
from osda.data.images import ImageSet
from osda.training.augmentation import GLYPHS, PHOTOS
from osda.training.batches import Batches, balancing_weights
from osda.training.bodies import Body, SmallCNN, choose_trainable, empty_network
from osda.training.checkpoints import Checkpoints, fit_identity
from osda.training.freezing import tune_last_layers
from osda.training.heads import split_unknown
from osda.training.inputs import ImageInput, as_images, holds_images, plain_batches, refuse_unreadable
from osda.training.memory import check_memory
from osda.training.optimisers import SGD, AdamW
from osda.training.probabilities import Probabilities
from osda.training.replicas import Replicas
from osda.training.scaling import class_spacing, input_scaler, scaled_rows
from osda.training.seeding import seeded
from osda.training.trainer import Trainer

_AUGMENTATIONS = {"photos": PHOTOS, "glyphs": GLYPHS, "none": None}
_ITEMS_AT_ONCE = 2048


@parameters
class NetworkEstimator(OpenSetEstimator):
    """A method whose answer comes from ``head_(body_(x))``, trained by the one trainer.

    A method implements ``_build`` and ``_train``. Unless the head gives K + 1 logits, it also implements ``_answer``.

    Parameters
    ----------
    backbone, image_size
        For images: a timm name, a local folder, ``"small-cnn"``, or whatever else ``osda.adapt`` takes.
    finetune : bool
        Train the backbone too, on augmented images. Otherwise the head trains on its cached embeddings.
    augmentation
        ``"auto"`` is ``"glyphs"`` for the small CNN, and ``"photos"`` otherwise.
    noise : float
        The augmentation of features: Gaussian noise on each column, as a share of the spacing of the classes.
    device : str, optional
        By default CUDA or MPS when present.
    steps : int, optional
        By default it grows with the number of rows, within bounds.
    batch_size : int
        Rows per domain in a step.
    optimiser, learning_rate, weight_decay
        ``"sgd"`` has Nesterov momentum of 0.9. The rate falls to 0 along a cosine.
    backbone_rate : float
        The learning rate of a pretrained backbone.
    tuned_share : float
        The share of a pretrained backbone's layers, counted from the last, that fine-tuning changes.
    n_components : int, optional
        Wider features are projected on this many principal directions, which makes a step several times as fast.
    checkpoint_seconds : float, optional
        How often fine-tuning saves its progress. ``None`` saves nothing.

    Attributes
    ----------
    body_ : torch.nn.Module
        The tuned backbone, or the identity.
    head_ : torch.nn.Module
        After training it is in float64 on the CPU, so that rounding does not tie a row's answer to its batch.
    """

    reads: ClassVar[tuple[str, ...]] = ("features", "images")
    quick_settings: ClassVar[Mapping[str, Any]] = {"steps": 2, "batch_size": 4}
    # By default training passes this often over the larger domain, within these bounds on the steps.
    epochs: ClassVar[int] = 5
    head_steps: ClassVar[tuple[int, int]] = (300, 1500)
    finetune_steps: ClassVar[tuple[int, int]] = (300, 3000)

    backbone: Any = None
    finetune: bool = False
    image_size: Count | None = None
    augmentation: Literal["auto", "photos", "glyphs", "none"] = "auto"
    noise: NonNegative = 0.0
    device: str | None = None
    steps: Count | None = None
    batch_size: Annotated[int, Ge(2)] = 32
    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: Positive = 1e-3
    backbone_rate: NonNegative = 1e-5
    tuned_share: Share = 0.25
    weight_decay: NonNegative = 5e-4
    n_components: Count | None = None
    checkpoint_seconds: NonNegative | None = 60.0

    def _build(self, width: int, n_classes: int) -> nn.Module:
        """A new head on vectors of ``width`` values. Whatever prediction needs must be part of it."""
        raise NotImplementedError

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        """Train ``body_`` and ``head_``. The rows of ``data`` are scaled features, or images when the body trains."""
        raise NotImplementedError

    def _answer(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The K known logits and the unknown score. By default a row is unknown where the last logit wins."""
        return split_unknown(self.head_(vectors))

    @property
    def raw_input(self) -> str | None:
        return "images" if self.finetune or self.backbone is not None else None

    def as_module(self) -> nn.Module:
        """A float32 copy, in evaluation mode, from features or normalised images to ``predict_proba``'s columns."""
        check_is_fitted(self)
        return Probabilities(copy.deepcopy(self)).cpu().float().eval().requires_grad_(False)

    def _source(self, trainer: Trainer, data: TrainingData) -> Batches:
        """Batches of labelled rows, in which every class is drawn equally often."""
        return trainer.batches(data.X, data.y, weights=balancing_weights(data.y))

    def _n_steps(self, data: TrainingData) -> int:
        wanted = self.epochs * max(len(data.X), len(data.X_target)) // self.batch_size
        return self.steps or int(np.clip(wanted, *(self.finetune_steps if self._tunes else self.head_steps)))

    def _optimiser(self, *modules: nn.Module) -> torch.optim.Optimizer:
        """An optimiser of the modules by the settings. A pretrained ``body_``, or a copy, gets its own rate."""
        gentle = {} if isinstance(self.backbone_, SmallCNN) else {"lr": self.backbone_rate}
        groups = [{"params": list(each.parameters())} | (gentle if isinstance(each, Body) else {}) for each in modules]
        options: dict[str, Any] = {"lr": self.learning_rate, "weight_decay": self.weight_decay, "fused": True}
        groups = [group for group in groups if group["params"]]
        if self.optimiser == "sgd":
            return SGD(groups, momentum=0.9, nesterov=True, **options)
        return AdamW(groups, **options)

    @property
    def _images_per_row(self) -> int:
        """The fewest images that a step passes through the body, for each unit of ``batch_size``."""
        return 2 if self.needs_target else 1

    @property
    def _tunes(self) -> bool:
        return self.finetune or self.backbone == SMALL_CNN or isinstance(self.backbone, SmallCNN)

    def _read_training_rows(self, X: Any, X_target: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        self.backbone_: Any = None
        if not (self.raw_input or holds_images(X)):
            return super()._read_training_rows(X, X_target, rng)
        source = as_images(X, "X")
        target = source[:0] if X_target is None else as_images(X_target, "X_target")
        if self._tunes:
            refuse_unreadable(source + target, find_unreadable(source + target))
            self.backbone_ = choose_trainable(self.backbone, source, self.image_size)
            return source, target
        self.backbone_ = choose_backbone(self.backbone, source, self.image_size)
        vectors = self._embedded(source + target)
        return vectors[: len(source)], vectors[len(source) :]

    def _read_chunks(self, X: Any) -> Iterator[Any]:
        if self.backbone_ is None:
            return super()._read_chunks(X)
        items = as_images(X, "X") if self.tuned_ else self._embedded(as_images(X, "X"))
        return (items[chunk] for chunk in chunks(len(items), _ITEMS_AT_ONCE))

    def _embedded(self, images: ImageSet) -> Array:
        vectors, failures = embed_images(images, self.backbone_, self.device)
        refuse_unreadable(images, failures)
        return vectors

    def _fit(self, data: TrainingData) -> None:
        self.tuned_ = self._tunes
        self.threshold_, self.score_scale_ = 0.0, 1.0  # with these, predict_proba is the softmax of the K + 1 logits
        seed = Replicas(parallel=self.tuned_).agreed(int(data.rng.integers(2**63)))
        data = replace(data, rng=np.random.default_rng(seed))
        with seeded(seed):
            data = self._prepare(data)
            self.head_: Any = self._build(self.width_, data.n_classes)
        with self._trainer(data) as trainer:
            trainer.add(self.body_)
            trainer.add(self.head_)
            self._train(trainer, data)
        self._settle()

    def _prepare(self, data: TrainingData) -> TrainingData:
        """Set ``body_``, ``width_`` and ``scaling_``, and give the data as ``_train`` takes it."""
        self.scaling_: Scaler | None = None
        self.body_ = self._new_body(to_load=False)
        if self.tuned_:
            image = next(self._plain(data.X[:1], torch.device("cpu")))
            if not isinstance(self.backbone_, SmallCNN):
                tune_last_layers(self.body_, image, self.tuned_share)
            n_images = Replicas(parallel=True).share_of(self.batch_size) * self._images_per_row
            check_memory(self.body_, image, n_images, choose_device(self.device))
            assert isinstance(self.body_, Body)
            self.width_: int = self.body_.try_on(image)
            return data
        domains = [data.X, data.X_target] if self.needs_target else [data.X]
        self.scaling_ = scaling = input_scaler(domains, self.n_components, data.rng)
        X, X_unknown, X_target = (scaled_rows(scaling, rows) for rows in (data.X, data.X_unknown, data.X_target))
        self.width_ = X.shape[1]
        return replace(data, X=X, X_unknown=X_unknown, X_target=X_target)

    def _new_body(self, to_load: bool) -> nn.Module:
        if not self.tuned_:
            return nn.Identity()
        return Body(empty_network(self.backbone_) if to_load else self.backbone_.network()).float().requires_grad_()

    def _trainer(self, data: TrainingData) -> Trainer:
        seed = int(data.rng.integers(2**63))
        if not self.tuned_:
            noise = self.noise and self.noise * class_spacing(data.X, data.y, data.n_classes)
            return Trainer(seed, batch_size=self.batch_size, device=self.device, noise=noise)
        usual = GLYPHS if isinstance(self.backbone_, SmallCNN) else PHOTOS
        images = ImageInput(self.backbone_.preprocessing, _AUGMENTATIONS.get(self.augmentation, usual))
        checkpoints = None
        if self.checkpoint_seconds is not None and self.random_state is not None:
            checkpoints = Checkpoints(fit_identity(self, self.body_, images, data), self.checkpoint_seconds)
        return Trainer(
            seed, batch_size=self.batch_size, device=self.device, images=images, checkpoints=checkpoints, parallel=True
        )

    def _settle(self) -> None:
        """Put the modules as prediction wants them, alike after training and after loading."""
        self.body_.to("cpu", memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self.head_.cpu().double().eval()

    def _plain(self, images: Any, device: torch.device) -> Iterator[Tensor]:
        return plain_batches(images, ImageInput(self.backbone_.preprocessing), device)

    @torch.no_grad()
    def _vectors(self, X: Any) -> Tensor:
        """What the fitted head reads, in float64, for rows as ``_score`` gets them."""
        if self.scaling_ is not None:
            return self.scaling_(torch.from_numpy(X.astype(np.float64)))
        device = choose_device(self.device)
        self.body_.to(device)
        vectors = torch.cat([self.body_(batch) for batch in self._plain(X, device)])
        self.body_.cpu()
        return vectors.cpu().double()

    @torch.no_grad()
    def _score(self, X: Array) -> Scores:
        logits, unknown = self._answer(self._vectors(X))
        return Scores(logits.softmax(dim=1).numpy(), unknown.numpy())

    def _export_state(self) -> dict[str, Any]:
        state = super()._export_state()
        return {name: _weights(value) if name in ("body_", "head_") else value for name, value in state.items()}

    def _restore_state(self, state: dict[str, Any]) -> None:
        super()._restore_state(state)
        if self.device != "cpu":  # the machine that opens the file may lack the device that trained it
            self.device = None
        with seeded(0):
            self.body_, self.head_ = self._new_body(to_load=True), self._build(self.width_, len(self.classes_))
        self.body_.load_state_dict(state["body_"])
        self.head_.load_state_dict(state["head_"])
        self._settle()


def _weights(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.float() if value.is_floating_point() else value for name, value in module.state_dict().items()}
