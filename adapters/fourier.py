"""Random Fourier features, which turn distances between rows into angles."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array

N_FEATURES = 256


@dataclass(frozen=True)
class FourierFeatures:
    """Rows whose inner products are nearly proportional to a Gaussian kernel."""

    frequencies: Array
    offsets: Array

    @classmethod
    def draw(cls, widths: Array, rng: np.random.Generator) -> "FourierFeatures":
        """``widths`` are the kernel's, one per column."""
        from sklearn.kernel_approximation import RBFSampler

        drawn = RBFSampler(gamma=0.5, n_components=N_FEATURES, random_state=int(rng.integers(2**31)))
        drawn.fit(np.zeros((1, len(widths))))
        return cls(drawn.random_weights_ / widths[:, None], drawn.random_offset_)

    def __call__(self, X: Array) -> Array:
        features: Array = np.cos(X @ self.frequencies + self.offsets)
        return features
