from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import osda
from osda.core.arrays import unit
from osda.testing import make_task
from osda.training import Trainer
from osda_adapters.glc import one_vs_all_labels
from osda_adapters.lead import boundary_labels, decompose, upper_mean
from osda_adapters.self_training import Survey, count_clusters
from scripts.adapter_starts import domain

both = pytest.mark.parametrize("name", ["glc", "lead"])


def at_angles(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def two_classes(*first):
    return np.column_stack([first, 1 - np.array(first)])


def test_a_prototype_is_the_mean_of_the_surest_rows():
    survey = Survey(at_angles(0, 20, 80, 100), two_classes(0.8, 0.9, 0.3, 0.1), n_clusters=2)
    assert survey.surest().tolist() == [[1, 0], [3, 2]]
    assert_allclose(survey.similarities()[0], np.cos(np.radians([10, 90])), atol=1e-12)


def test_the_silhouette_finds_the_number_of_clusters():
    rng = np.random.default_rng(0)
    vectors = unit(np.repeat(np.eye(6), 15, axis=0) + 0.05 * rng.normal(size=(90, 6)))
    assert count_clusters(vectors, [3, 6, 12, 200], rng) == 6
    assert count_clusters(np.ones((90, 6)), [3, 6], rng) == 3


def test_glc_labels_by_hand():
    # Each prototype is one row, and each of the three other rows is a cluster. Row 1 is a rival at cos 30 = 0.87.
    survey = Survey(at_angles(0, 30, 120, 200), two_classes(0.6, 0.5, 0.1, 0.4), n_clusters=3)
    rng = np.random.default_rng(0)
    assert one_vs_all_labels(survey, 0.75, rng).tolist() == [0, 2, 1, 2]  # 0.75 + 0.25 * 0.6 = 0.9
    assert one_vs_all_labels(survey, 0.5, rng).tolist() == [2, 2, 1, 2]  # 0.5 + 0.5 * 0.6 = 0.8


def test_lead_labels_by_hand():
    vectors = np.array([[1, 0, 0], [0, 1, 0], [0.96, 0, 0.28], [0, 0.6, 0.8]])
    survey = Survey(vectors, two_classes(0.9, 0.1, 0.8, 0.4), n_clusters=4)
    codes, weights = boundary_labels(survey, 3 * np.eye(3)[:2], vectors[:, 2], upper=0.8)
    # The last two rows score sqrt((1 - e^-c) e^(c - 1)) = 0.7700 and 0.5500, so their boundaries are 0.616 and 0.440.
    assert codes.tolist() == [0, 1, 0, 2]
    assert_allclose(weights[2:], 1 - 1 / np.hypot(1, [33.6, 36.0]), atol=5e-5)


def test_the_decomposition_by_hand():
    assert_allclose(decompose(torch.tensor([[3.0, 4, 12]]), torch.eye(3)[:, :2]), [[5, 12]])
    assert upper_mean(np.array([0.1, 0.2, 0.3, 0.8, 0.9]), np.random.default_rng(0)) == pytest.approx(0.85, abs=1e-3)


def test_the_losses_by_hand():
    vectors, logits = torch.tensor([[0.6, 0, 0.8]] * 2), torch.tensor([[1.0, 3]] * 2).log()
    plain, codes = 2 * np.array([np.log(4 / 3), np.log(4 * 4 / 3) / 2]), torch.tensor([1, 2])
    assert_allclose(osda.GLC(label_weight=2.0)._label_loss(vectors, logits, codes), plain, rtol=1e-5)
    lead = osda.LEAD(label_weight=2.0)
    lead.head_ = torch.nn.ModuleDict({"classes": torch.nn.Linear(3, 2)})
    lead.head_.classes.weight.data = torch.tensor([[2.0, 0, 0], [1, 1, 0]])
    assert_allclose(lead._label_loss(vectors, logits, codes), plain + np.log1p(np.exp([0.2, -0.2])), rtol=1e-5)


@both
def test_adaptation_improves_on_the_source_model_and_leaves_its_classifier(name):
    task = make_task(shift=1.0)
    methods = [
        osda.create(name, cluster_factors=[1.5], **settings).fit(task.X[:120], task.y[:120], X_target=task.X_target)
        for settings in ({"adaptation_rate": 0.0}, {}, {"adaptation_rate": 1e-3})
    ]
    still, default, bold = (osda.evaluate(task.y_true, m.predict(task.X_target), m.classes_).hos for m in methods)
    assert default > still + 0.3 and bold > 0.9  # GLC's default rate is too gentle to undo all of so large a shift
    assert torch.equal(methods[0].head_.classes.weight, methods[2].head_.classes.weight)


@both
def test_no_source_row_is_drawn_after_the_source_model_is_trained(name, task, monkeypatch):
    drawn, run = [], Trainer.run

    def recorded(trainer, *arguments, **options):
        run(trainer, *arguments, **options)
        drawn.append([stream.position for stream in trainer._streams])

    monkeypatch.setattr(Trainer, "run", recorded)
    osda.create(name, steps=4, rounds=2, cluster_factors=[1.0]).fit(task.X, task.y, X_target=task.X_target)
    assert drawn == [[4], [4, 2], [4, 4]]


@both
@pytest.mark.parametrize("start", ["source model", "scikit-learn", "torch"])
def test_starts_without_source_data(name, start, tmp_path):
    task = make_task(shift=0.5, n_features=64)
    X, y, options = task.X[:120], task.y[:120], {}
    source = osda.train((X, y)) if start == "source model" else LogisticRegression().fit(X, y)
    if start == "torch":
        layer, options = torch.nn.Linear(64, 4), {"classes": source.classes_.tolist()}
        layer.load_state_dict({"weight": torch.tensor(source.coef_), "bias": torch.tensor(source.intercept_)})
        source = torch.nn.Sequential(layer)
    model = osda.adapt(source, task.X_target, method=name, settings={"cluster_factors": [1.5]}, **options)
    assert osda.evaluate(task.y_true, model.predict(task.X_target)["label"], np.unique(y)).hos > 0.9


@both
def test_a_tiny_target_is_refused(name, task):
    with pytest.raises(osda.InputError, match="at least 10 rows and has 9"):
        osda.create(name).fit(task.X, task.y, X_target=task.X_target[:9])


@both
def test_given_labels_replace_pseudo_labels(name, task):
    told = np.where((task.y_true == "dog") & (np.arange(180) % 2 == 0), "unknown", None)
    method = osda.create(name, cluster_factors=[1.5], adaptation_rate=3e-3)
    method.fit(task.X[:120], task.y[:120], X_target=task.X_target, y_target=told)
    score = method.unknown_score(task.X_target)[1::2]
    assert np.median(score[task.y_true[1::2] == "dog"]) > 2 * np.median(score[task.y_true[1::2] == "cat"])


@both
def test_a_tuned_fit_resumes_within_a_round_and_names_the_patterns(name, image_folders, steps_taken):
    def fit(**more):
        settings = {"steps": 30, "batch_size": 8, "rounds": 2, "cluster_factors": [1.5], "device": "cpu"} | more
        model = osda.adapt(*image_folders, method=name, finetune=True, image_size=12, settings=settings)
        return model.predict(image_folders[1])

    table = fit()
    truth = table["id"].str[:3]
    assert (table["nearest_class"] == truth)[truth != "ant"].mean() > 0.9
    steps_taken.update(count=0, stop=50)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint_seconds=0.0)
    assert fit().equals(table) and steps_taken["count"] == 60


@pytest.mark.parametrize("name", ["oslpp", "glc", "lead"])
def test_export_gives_the_same_probabilities(name, task):
    model = osda.adapt((task.X, task.y), task.X_target, method=name, settings=osda.create(name).quick_settings)
    probabilities = model.as_module()(torch.tensor(task.X_target).float())
    assert_allclose(probabilities, model.predict_proba(task.X_target), atol=1e-3)


@pytest.mark.parametrize(("name", "floor"), [("oslpp", 0.86), ("glc", 0.78), ("lead", 0.82)])
def test_office31_open_set_from_webcam_to_amazon(name, floor, real_data):
    split = yaml.safe_load((Path(__file__).parents[2] / "configs/protocols/office31-busto.yaml").read_bytes())
    X, y = domain(real_data, "webcam", split["known"])
    X_target, y_true = domain(real_data, "amazon", split["known"] + split["unknown"])
    method = osda.create(name).fit(X, y, X_target=X_target)
    assert osda.evaluate(y_true, method.predict(X_target), method.classes_).hos > floor
