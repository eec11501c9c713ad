"""What every recognizer with a network of its own can do."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

import osda
from osda.contract import registry
from osda.core.storage.model_file import read_model_file, write_model_file

METHODS = registry.methods_in("osda.recognizers.neural")
NETWORKS = [name for name in METHODS if name not in registry.methods_in("osda.recognizers.neural.scores")]


@pytest.mark.parametrize("name", NETWORKS)
def test_learns_small_images_and_is_saved_and_exported(name, glyphs, tmp_path):
    settings = {"steps": 24, "batch_size": 16, "hidden": 32, "augmentation": "none", "checkpoint_seconds": None}
    settings |= {"search_steps": 3} if name == "osrci" else {}
    method = osda.create(name, finetune=True, image_size=12, source_unknown=["other"], **settings)
    decisions = method.fit(glyphs.X, glyphs.y).decide(glyphs.X_target)
    assert_array_equal(decisions.nearest_class[glyphs.is_known], glyphs.y_true[glyphs.is_known])

    expected = method.predict_proba(glyphs.X_target)
    write_model_file(tmp_path / "model.osda", {"method": method}, registry)
    assert_array_equal(
        read_model_file(tmp_path / "model.osda", registry)["method"].predict_proba(glyphs.X_target), expected
    )
    normalised = torch.tensor(glyphs.X_target[:, None] / 127.5 - 1).float()
    assert_allclose(method.as_module()(normalised), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["softmax", "breaking-ties", "openmax", "medoid-openmax", "energy", "knn", "vim"])
@pytest.mark.parametrize("settings", [{}, {"classifier": "mlp", "training": {"steps": 30, "hidden": 32}}])
def test_a_score_has_a_form_in_torch(name, settings, task):
    model = osda.adapt((task.X, task.y), task.X_target, method=name, settings=settings)
    found = model.as_module()(torch.tensor(task.X_target).float())
    assert_allclose(found, model.predict_proba(task.X_target), atol=2e-3)


def test_only_small_images_are_rebuilt(glyphs):
    with pytest.raises(osda.InputError, match="only for small ones"):
        osda.MLOSR(backbone=nn.Conv2d(1, 4, 3), finetune=True).fit(glyphs.X, glyphs.y)


@pytest.mark.filterwarnings("ignore::osda.OsdaWarning")
@pytest.mark.parametrize("name", METHODS)
def test_one_row_for_each_class_will_do(name):
    method = osda.create(name, source_unknown=["other"], **osda.contract.registry.method_class(name).quick_settings)
    assert np.isfinite(method.fit(np.eye(3), ["a", "b", "other"]).predict_proba(np.ones((2, 3)))).all()
