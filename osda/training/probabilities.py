"""A fitted network method as one torch module, for export."""

from typing import Any

import torch
from torch import Tensor, nn

from osda.backbones.pixels import PixelBackbone
from osda.training.bodies import Body
from osda.training.seeding import seeded


class Probabilities(nn.Module):
    """``predict_proba`` in torch. It takes over the modules of the method that it is given."""

    reduction: Tensor | None

    def __init__(self, method: Any) -> None:
        super().__init__()
        self.method, self.body, self.head = method, method.body_, method.head_
        if isinstance(method.backbone_, PixelBackbone):
            self.body = nn.Flatten()
        elif method.backbone_ is not None and not method.tuned_:
            with seeded(0):
                self.body = Body(method.backbone_.network())
        reduction = method.space_.reduction if method.backbone_ is None else None
        self.register_buffer("reduction", None if reduction is None else torch.tensor(reduction))

    def forward(self, x: Tensor) -> Tensor:
        method, vectors = self.method, self.body(x if self.reduction is None else x @ self.reduction)
        logits, unknown = method._answer(method.scaling_(vectors) if method.scaling_ else vectors)
        lead = (unknown - method.threshold_) / method.score_scale_
        return torch.cat([logits, (logits.amax(dim=1) + lead)[:, None]], dim=1).softmax(dim=1)
