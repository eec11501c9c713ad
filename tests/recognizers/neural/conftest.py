from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def glyphs():
    """Noisy patterns of 12 pixels: three known classes, ``other`` as an example of unknowns, and ``new``."""
    rng = np.random.default_rng(0)
    names = np.array(["a", "b", "c", "other", "new"])
    patterns = np.kron(rng.integers(2, size=(5, 4, 4)), np.ones((3, 3)))

    def draw(codes):
        return (200 * patterns[codes] + rng.integers(50, size=(len(codes), 12, 12))).astype(np.uint8), names[codes]

    (X, y), (X_target, y_true) = draw(np.repeat([0, 1, 2, 3], 20)), draw(np.repeat([0, 1, 2, 4], 8))
    return SimpleNamespace(X=X, y=y, X_target=X_target, y_true=y_true, is_known=y_true != "new")
