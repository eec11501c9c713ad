"""The classifiers that a score can sit on."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from torch import nn

import osda
from osda.testing import check_method
from tests.storage.make_fixtures import in_float32

SCORES = ["softmax", "breaking-ties", "openmax", "medoid-openmax", "outlier-ensemble"]
SCORES += ["max-logit", "energy", "mahalanobis", "knn", "vim"]


def as_layer(fitted, order=slice(None)):
    layer = nn.Linear(*fitted.coef_.T.shape)
    layer.load_state_dict({"weight": torch.tensor(fitted.coef_[order]), "bias": torch.tensor(fitted.intercept_[order])})
    return layer


def test_on_features_the_scores_do_not_import_torch():
    code = (
        "import sys, osda, osda.testing; task = osda.testing.make_task()\n"
        f"for name in {SCORES}: osda.create(name).fit(task.X, task.y).predict(task.X_target)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("settings", [{}, {"activations": "features"}])
def test_the_contract_holds_on_an_mlp(settings):
    check_method(osda.MedoidOpenMax(classifier="mlp", training={"steps": 40, "hidden": 32}, **settings))


def test_a_fitted_scikit_learn_classifier_is_used_as_it_is(task):
    columns = [f"x{number}" for number in range(16)]
    source, target = pd.DataFrame(task.X, columns=columns), pd.DataFrame(task.X_target, columns=columns)
    for own in (LogisticRegression(), RandomForestClassifier(10, random_state=0)):
        method = clone(osda.Softmax(classifier=own.fit(source, task.y))).fit(source[columns[::-1]], task.y)
        assert_allclose(method.unknown_score(target), 1 - own.predict_proba(target).max(axis=1), atol=1e-4)


def test_a_torch_module_is_used_with_its_outputs_named(task):
    own = LogisticRegression().fit(task.X, task.y)
    order = [1, 2, 3, 0]
    network = nn.Sequential(nn.Flatten(), nn.Linear(16, 16), as_layer(own, order), nn.Softmax(1))
    network[1].load_state_dict({"weight": torch.eye(16), "bias": torch.zeros(16)})
    method = osda.Softmax(classifier=network, classes=own.classes_[order]).fit(task.X.reshape(-1, 4, 4), task.y)
    assert_array_equal(method.decide(task.X_target).nearest_class, own.predict(task.X_target))
    assert_allclose(method.unknown_score(task.X_target), 1 - own.predict_proba(task.X_target).max(axis=1), atol=1e-5)
    with pytest.raises(osda.InputError, match="names only 0% of the source rightly"):
        osda.Softmax(classifier=network).fit(task.X, task.y)


@pytest.mark.parametrize("name", ["openmax", "vim"])
@pytest.mark.parametrize("wrap", [as_layer, lambda fitted: fitted], ids=["torch", "scikit-learn"])
def test_a_model_on_your_own_classifier_is_saved_and_opened_with_it(name, wrap, task, tmp_path):
    own, other = (wrap(LogisticRegression(C=C).fit(task.X, task.y)) for C in (1, 2))
    model = osda.adapt((task.X, task.y), task.X_target, method=name, settings={"classifier": own}, out=tmp_path / "run")
    opened = osda.load(tmp_path / "run", backbone=own)
    opened.save(tmp_path / "again.osda")
    assert_array_equal(
        osda.load(tmp_path / "again.osda", backbone=own).predict_proba(task.X_target),
        model.predict_proba(task.X_target),
    )
    assert clone(opened.method).fit(task.X, task.y).threshold_ == model.method.threshold_
    for given, message in ((None, "pass that again"), (other, "other weights")):
        with pytest.raises(osda.InputError, match=message):
            osda.load(tmp_path / "run", backbone=given)


def test_a_model_on_your_own_backbone_and_classifier_is_opened_with_both(task, tmp_path):
    body, head = nn.Sequential(nn.Tanh()), as_layer(LogisticRegression().fit(np.tanh(task.X), task.y))
    model = osda.train((task.X, task.y), method="energy", backbone=body, settings={"classifier": head})
    model.save(tmp_path / "model.osda")
    opened = osda.load(tmp_path / "model.osda", backbone=[head, body])
    assert_array_equal(opened.predict_proba(task.X_target), model.predict_proba(task.X_target))


def test_one_logit_serves_two_classes(task):
    y = task.y == "ant"
    own = LogisticRegression().fit(task.X, y)
    scores = osda.Softmax(classifier=own).fit(task.X, y).unknown_score(task.X_target)
    assert_allclose(scores, own.predict_proba(task.X_target).min(axis=1))


@in_float32()
def test_an_image_network_keeps_its_own_last_layer_through_saving_and_export(image_folders, tmp_path):
    source, target = image_folders
    pixels = SimpleNamespace(**osda.embed(source, backbone="pixels"))
    own = LogisticRegression().fit(pixels.X, pixels.y)
    network = nn.Sequential(nn.Conv2d(1, 2, 1), nn.Conv2d(2, 1, 1), nn.Flatten(), as_layer(own))
    for layer in network[:2]:  # together they change nothing
        nn.init.constant_(layer.weight, 0.5**0.5)
        nn.init.zeros_(layer.bias)
    options = {"method": "softmax", "settings": {"classifier": "backbone"}, "backbone": network, "report": False}
    osda.adapt(source, target, out=tmp_path / "run", **options)
    model = osda.load(tmp_path / "run", backbone=network)
    assert_allclose(model.predict(source)["unknown_score"], own.predict_proba(pixels.X).min(axis=1), atol=1e-4)
    exported = model.as_module()(torch.tensor(pixels.X).float().view(-1, 1, 16, 16))
    assert_allclose(exported, model.predict_proba(source), atol=1e-3)


def test_a_cnn_is_trained_from_the_command_line(run_osda, image_folders, tmp_path):
    source, target = image_folders
    settings = ["--set", "classifier=cnn", "--set", 'training={"steps": 40, "batch_size": 16}', "--image-size", 12]
    trained = run_osda("train", source, "--out", tmp_path / "m.osda", "--method", "openmax", *settings)
    assert trained.code == 0, trained.err
    answers = osda.load(tmp_path / "m.osda").predict(target)
    truth = answers["id"].str[:3]
    assert (answers["nearest_class"] == truth)[truth != "ant"].all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classifier": "mpl"}, "Did you mean 'mlp'"),
        ({"classifier": "mlp", "training": {"step": 3}}, "Did you mean 'steps'"),
        ({"classifier": "mlp", "training": {"steps": 0}}, "steps"),
        ({"training": {"steps": 3}}, "training is for the classifiers"),
        ({"classifier": "cnn"}, "Use 'mlp' for features"),
        ({"classifier": "backbone"}, "--checkpoint"),
        ({"classifier": "text-cnn"}, "reads a list of texts"),
        ({"classifier": "logits"}, "16 outputs, for 4 classes"),
        ({"classifier": nn.Linear(16, 4), "classes": ["ant", "bee", "cat", "cow"]}, "no output for the source's 'dog'"),
        ({"classifier": LogisticRegression()}, "Fit it first"),
    ],
)
def test_mistakes_are_named(task, settings, message):
    with pytest.raises(osda.InputError, match=message):
        osda.OpenMax(**settings).fit(task.X, task.y)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("doc", {"text": True, "steps": 60, "batch_size": 16}),
        ("medoid-openmax", {"classifier": "text-cnn", "training": {"steps": 60, "batch_size": 16}}),
    ],
)
def test_words_are_read(name, settings, tmp_path):
    rng = np.random.default_rng(0)
    topics = {"pay": "card fee Refund charge", "post": "parcel late 包裹 box", "login": "password locked reset code"}
    topics["new"] = "zebra violin tulip comet"

    def messages(names):
        texts = [" ".join(rng.choice(f"{topics[name]} my the".split(), 6)) for name in names]
        return pd.DataFrame({"message": texts, "label": names})

    source, target = messages(np.repeat(list(topics)[:3], 40)), messages(np.repeat(list(topics), 20))
    options = {"method": name, "settings": settings, "text_column": "message", "report": False}
    model = osda.adapt(source, target[["message"]], out=tmp_path / "run", **options)
    answers = osda.load(tmp_path / "run").predict(target[["message"]])
    assert osda.evaluate(target["label"], answers["label"], model.classes_).hos > 0.75
    alone = model.method.unknown_score([target["message"][0], "word " * 1000, ""])
    assert alone[0] == pytest.approx(answers["unknown_score"][0], abs=1e-3) and np.isfinite(alone).all()
