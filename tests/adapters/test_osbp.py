import numpy as np
import pytest
import torch

import osda
from osda.testing import make_task
from osda_adapters.osbp import boundary_loss


def test_the_boundary_loss_by_hand():
    logits = torch.tensor([[1.0, 2.0, 1.0]]).log()  # u = 1/4
    assert boundary_loss(logits, 0.5) == pytest.approx(-(np.log(0.25) + np.log(0.75)) / 2, abs=1e-5)
    assert boundary_loss(logits, 1.0) == pytest.approx(np.log(4), abs=1e-5)


def test_the_reversed_gradient_is_what_parts_known_from_unknown():
    task, gaps, scores = make_task(shift=1.0), [], []
    for reversal in (1.0, 0.0):
        method = osda.OSBP(reversal=reversal).fit(task.X[:120], task.y[:120], X_target=task.X_target)
        unknown = method.predict_proba(task.X_target)[:, -1]
        gaps.append(unknown[120:].mean() - unknown[:120].mean())
        scores.append(osda.evaluate(task.y_true, method.predict(task.X_target), method.classes_).hos)
    assert gaps[0] > 0.3 and gaps[1] < 0.1
    assert scores[0] > 0.95 and scores[1] < 0.9
