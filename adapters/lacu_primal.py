"""LACU-SVM's objective, minimised in the primal for all classes at once.

For one class, with labels y = +1 or -1 and f(x) = w.x + b::

    |w|^2 / 2 + C sum_labelled hinge(y f) + C_margin sum_negatives max(0, f + tau)
              + C_unlabelled sum_unlabelled [ramp(f) + ramp(-f)],    lowest <= mean_unlabelled f <= highest

The ramp is ``max(0, 1 - z) - max(0, s - z)``. The concave-convex procedure replaces its second part by a tangent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from osda.core.arrays import Array
from osda.core.threads import one_thread


@dataclass(frozen=True)
class Round:
    """What one convex problem adds to the plain SVM, with a column or an entry per class.

    ``tangent`` is the slope of the ramps' concave parts at each unlabelled row.
    """

    C_unlabelled: float
    tangent: Array
    C_margin: float
    tau: Array
    lowest: Array
    highest: Array


@dataclass(frozen=True)
class Primal:
    """The rows must be centred on the unlabelled mean, which turns the balance constraint into bounds on the bias.

    A solution has a column per class: the weights, then the bias.
    """

    labelled: Array
    signs: Array
    unlabelled: Array
    C: float
    # Each hinge's corner is rounded over this distance to either side, so that L-BFGS applies.
    rounding: float = 0.05
    # A solve has converged when its value is within this share of the least.
    tolerance: float = 1e-3
    iterations: int = 1000

    def values(self, rows: Array, solution: Array) -> Array:
        values: Array = rows @ solution[:-1].astype(rows.dtype) + solution[-1].astype(rows.dtype)
        return values

    def solve(self, terms: Round | None = None, start: Array | None = None) -> tuple[Array, bool]:
        """The solution, and whether it converged. With no ``terms``, the plain SVM on the labelled rows."""
        shape = (self.labelled.shape[1] + 1, self.signs.shape[1])
        # Steps are taken in units of each coordinate's curvature, of which a small share of the rows has a part.
        energy = np.append(np.einsum("ij,ij->j", self.labelled, self.labelled), len(self.labelled))
        scale = 1 / np.sqrt(1 + self.C * energy)[:, None]
        lower, upper = np.full(shape, -np.inf), np.full(shape, np.inf)
        if terms:
            lower[-1], upper[-1] = terms.lowest, terms.highest

        converged = False

        def scaled(point: Array) -> tuple[float, Array]:
            nonlocal converged
            solution = point.reshape(shape) * scale
            value, gradient = self.objective(solution, terms)
            # The weights' curvature is at least 1, so a step along the gradient bounds what is left to gain.
            step = np.clip(solution - gradient, lower, upper) - solution
            converged = -np.sum(step * (gradient + step / 2)) <= self.tolerance * abs(value)
            return value, (gradient * scale).ravel()

        def stop_if_converged(point: Array) -> None:
            if converged:
                raise StopIteration

        first = np.clip(np.zeros(shape) if start is None else start, lower, upper)
        bounds = Bounds((lower / scale).ravel(), (upper / scale).ravel())
        options = {"maxiter": self.iterations, "ftol": 0, "gtol": 0}
        with one_thread():
            found = minimize(
                scaled,
                (first / scale).ravel(),
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                callback=stop_if_converged,
                options=options,
            )
        return found.x.reshape(shape) * scale, bool(converged)

    def objective(self, solution: Array, terms: Round | None) -> tuple[float, Array]:
        """The value, summed over the classes, and the gradient."""
        f = self.values(self.labelled, solution)
        loss, slope = self._hinge(1 - self.signs * f)
        parts = [(self.labelled, self.C * loss, -self.C * self.signs * slope)]
        if terms:
            margin = terms.C_margin * (self.signs < 0)
            loss, slope = self._hinge(f + terms.tau)
            parts = [(self.labelled, parts[0][1] + margin * loss, parts[0][2] + margin * slope)]
            f, cost = self.values(self.unlabelled, solution), terms.C_unlabelled
            (above, rising), (below, falling) = self._hinge(1 + f), self._hinge(1 - f)
            loss, slope = above + below + terms.tangent * f, rising - falling + terms.tangent
            parts.append((self.unlabelled, cost * loss, cost * slope))
        value, gradient = np.sum(solution[:-1] ** 2) / 2, np.vstack([solution[:-1], np.zeros(solution.shape[1])])
        for rows, loss, slope in parts:
            value += loss.sum(dtype=np.float64)
            gradient += np.vstack([(slope.T.astype(rows.dtype) @ rows).T, slope.sum(axis=0)])
        return float(value), gradient

    def _hinge(self, z: Array) -> tuple[Array, Array]:
        """``max(0, z)`` with its corner rounded, and its slope."""
        slope = np.clip(z / (2 * self.rounding) + 0.5, 0, 1)
        return slope * (z + self.rounding * (1 - slope)), slope
