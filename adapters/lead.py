"""Learning decomposition."""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from osda.contract.estimator import parameters
from osda.contract.settings import NonNegative
from osda.core.arrays import Array, unit

from .self_training import SelfTraining, Survey

_ALPHA = 1e-4


def decompose(vectors: Tensor, basis: Tensor) -> Tensor:
    """Each row's length inside and outside the span of the orthonormal columns of ``basis``, of shape (n, 2)."""
    inside = vectors @ basis
    return torch.stack([inside.norm(dim=1), (vectors - inside @ basis.T).norm(dim=1)], dim=1)


def upper_mean(values: Array, rng: np.random.Generator) -> float:
    """The larger mean in a mixture of two Gaussians."""
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(2, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of values that are all alike
        return float(mixture.fit(values[:, None].astype(np.float64)).means_.max())


def boundary_labels(survey: Survey, anchors: Array, outside: Array, upper: float) -> tuple[Array, Array]:
    """Each row's class, or K if its length ``outside`` passes its own boundary, and a weight that is 0 on the boundary.

    The boundary moves from the class's usual length towards ``upper`` as the row nears its prototype and its anchor.
    """
    to_prototypes, to_anchors = np.maximum(survey.similarities(), 0), np.maximum(survey.vectors @ unit(anchors).T, 0)
    common = np.sqrt((1 - np.exp(-to_prototypes)) * np.exp(to_anchors - 1))
    classes = common.argmax(axis=1)
    usual = outside[survey.surest()].mean(axis=1)[classes]
    excess = outside - usual - common.max(axis=1) * np.maximum(upper - usual, 0)
    return np.where(excess >= 0, len(anchors), classes), 1 - (1 + excess**2 / _ALPHA) ** (-(1 + _ALPHA) / 2)


@parameters
class LEAD(SelfTraining):
    """Adapts a source model without the source, and tells unknowns by their length outside the classifier's span.

    Each target row has its own boundary on that length. It learns its class or a uniform output, moves into or out of
    the span, and learns its neighbours' mean prediction.

    Qu et al., "LEAD: Learning Decomposition for Source-free Universal Domain Adaptation", CVPR 2024.
    """

    adaptation_rate: NonNegative = 7e-4
    label_weight: NonNegative = 0.6

    def _pseudo_labels(self, survey: Survey, rng: np.random.Generator) -> tuple[Array, Array]:
        outside = decompose(torch.from_numpy(survey.vectors), self._basis().cpu())[:, 1].numpy()
        anchors = self.head_.classes.weight.detach().cpu().numpy()
        return boundary_labels(survey, anchors, outside, upper_mean(outside, rng))

    def _label_loss(self, vectors: Tensor, logits: Tensor, codes: Tensor) -> Tensor:
        is_unknown = (codes == logits.shape[1]).long()
        parting = functional.cross_entropy(decompose(vectors, self._basis()), is_unknown, reduction="none")
        return super()._label_loss(vectors, logits, codes) + parting

    def _basis(self) -> Tensor:
        weights = self.head_.classes.weight.detach()
        basis: Tensor = torch.linalg.qr(weights.T.cpu())[0].to(weights.device)
        return basis
