from pathlib import Path

import numpy as np
import pytest
import torch

import osda
from osda.training.scaling import class_spacing

METHODS = ["osbp", "sta", "kase", "ovanet", "dance", "mlnet", "uniot"]
pytestmark = pytest.mark.filterwarnings("ignore:KASE has no examples")


def probabilities(task, change=lambda X: X, **settings):
    method = osda.OSBP(steps=10, device="cpu", **settings).fit(change(task.X), task.y, X_target=change(task.X_target))
    return method.predict_proba(change(task.X_target))


def test_a_fit_neither_reads_nor_moves_torchs_generator(task):
    results = []
    for global_seed in (1, 2):
        before = torch.manual_seed(global_seed).get_state()
        with torch.no_grad():
            results.append(probabilities(task, n_components=8))
        assert torch.equal(torch.get_rng_state(), before)
    np.testing.assert_array_equal(*results)
    assert not np.allclose(probabilities(task, n_components=8, random_state=1), results[0], atol=0.01)


def test_the_units_of_the_columns_do_not_matter(task):
    units = np.geomspace(1e-20, 1e20, task.X.shape[1])
    np.testing.assert_allclose(probabilities(task, lambda X: (X + 1e3) * units), probabilities(task), atol=1e-3)


def test_class_spacing_is_the_median_distance_to_the_nearest_other_mean():
    assert class_spacing(np.array([[-1.0], [1], [3], [10]]), np.array([0, 0, 1, 2]), 3) == 3


@pytest.mark.parametrize("n_rows", [1, 20, 33])
@pytest.mark.parametrize("name", METHODS)
def test_a_tiny_target_leaves_the_classes_intact(task, name, n_rows):
    method = osda.create(name, steps=40).fit(task.X, task.y, X_target=task.X_target[::-5][:n_rows])
    assert np.mean(method.decide(task.X).nearest_class == task.y) > 0.95
    assert np.isfinite(method.predict_proba(task.X_target)).all()


@pytest.mark.parametrize("name", METHODS)
def test_the_module_gives_predict_probas_answer_at_any_threshold(task, name):
    method = osda.create(name, steps=10, n_components=8, optimiser="sgd").fit(task.X, task.y, X_target=task.X_target)
    method.threshold_ = 0.7
    expected = method.predict_proba(task.X_target)
    np.testing.assert_allclose(method.as_module()(torch.tensor(task.X_target).float()), expected, atol=1e-5)
    np.testing.assert_array_equal(method.predict_proba(task.X_target), expected)
    np.testing.assert_array_equal(method.labels_[expected.argmax(axis=1)], method.predict(task.X_target))


def test_the_guides_method_keeps_the_contract():
    guide = (Path(__file__).parents[2] / "docs/reference/training.md").read_text()
    names = {"__name__": __name__}
    exec(guide.split("```python")[1].split("osda.testing")[0], names)
    globals()["MeanMatching"] = names["MeanMatching"]  # where pickle looks for it
    osda.testing.check_method(names["MeanMatching"](steps=100))
