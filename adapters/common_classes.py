"""UniOT's test of which target rows and source classes the two domains share."""

import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

_ENTROPY, _PENALTY, _ITERATIONS = 0.01, 0.5, 100
_DAMPING = _PENALTY / (_PENALTY + _ENTROPY)
_LEAST_MASS = 1e-6


class CommonClasses(nn.Module):
    """Unbalanced transport from target rows to class prototypes. A row is known if it sends one over the mean mass.

    Given the classes' dual potentials, a row's line of the plan follows from its own cosines. They are stored at the
    level that makes the mean mass 1, so any later row is judged alone.
    """

    def __init__(self, n_classes: int) -> None:
        super().__init__()
        self.marginal, self.masses = (nn.Buffer(torch.full((n_classes,), 1 / n_classes)) for _ in range(2))
        self.potentials = nn.Buffer(torch.zeros(n_classes))

    def forward(self, cosines: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of each row's line of the plan, and minus the logarithm of its largest entry."""
        logits = (cosines + self.potentials) / _ENTROPY
        return logits, _DAMPING * logits.logsumexp(dim=1) - logits.amax(dim=1)

    def pseudo_labels(self, cosines: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's class, and 1 where the row is known and that class gets at least an even share of the mass."""
        logits, unknown = self(cosines)
        classes = logits.argmax(dim=1)
        return classes, ((unknown < 0) & (self.masses[classes] >= self.masses.mean())).float()

    @torch.no_grad()
    def update(self, z: Tensor, prototypes: Tensor, boundary: float, momentum: float) -> None:
        """Transport these unit rows, filled up so that as many lie within ``boundary`` of a prototype as beyond it."""
        cosines, copies = z @ prototypes.T, z.new_ones(len(z))
        excess = 2 * float((cosines.amax(dim=1) > boundary).float().mean()) - 1
        if excess > 0:
            negatives = normalize(z + prototypes[cosines.argmin(dim=1)]) @ prototypes.T
            cosines, copies = torch.cat([cosines, negatives]), torch.cat([copies, excess * copies])
        else:
            self.transport(cosines, copies)
            is_sure = self.pseudo_labels(cosines)[1]
            copies -= excess * is_sure / is_sure.mean().clamp_min(_LEAST_MASS)
        self.transport(cosines, copies)
        self.marginal.lerp_(self.masses, 1 - momentum).clamp_(min=_LEAST_MASS)

    def transport(self, cosines: Tensor, copies: Tensor) -> None:
        """Set the masses and the potentials. Each row counts as that many ``copies`` of itself."""
        from ot.unbalanced import sinkhorn_unbalanced

        shares = copies / copies.sum()
        rows, classes, costs = (each.cpu().double().numpy() for each in (shares, self.marginal, -cosines))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # The scalings grow tiny, which POT's test of convergence would take for having converged.
            options = {"numItermax": _ITERATIONS, "stopThr": 0, "log": True}
            plan, log = sinkhorn_unbalanced(rows, classes, costs, _ENTROPY, _PENALTY, **options)
        self.masses.copy_(torch.from_numpy(np.float32(plan.sum(axis=0) / plan.sum())))
        self.potentials.copy_(torch.from_numpy(np.float32(_ENTROPY * (log["logv"] + np.log(classes)))))
        sent = ((1 - _DAMPING) * self(cosines)[0].logsumexp(dim=1)).exp()
        self.potentials.sub_((_PENALTY + _ENTROPY) * torch.dot(shares, sent).log())
