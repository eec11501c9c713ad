import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from torch import nn

import osda
from osda.backbones.supplied import Supplied
from osda.data.class_names import read_classes

CLASSES = ["ant", "bee", "cat", "dog"]


def hos(model, data, y_true):
    return osda.evaluate(y_true, model.predict(data)["label"], model.classes_).hos


def linear_layer(X, y):
    fitted = LogisticRegression().fit(X, y)
    layer = nn.Linear(*fitted.coef_.T.shape)
    layer.load_state_dict({"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)})
    return layer


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        SVC(kernel="linear"),
        OneVsRestClassifier(LinearSVC()),
        make_pipeline(StandardScaler(with_std=False), RidgeClassifier()),
        make_pipeline(SelectKBest(k=15), PCA(14), LogisticRegression()),
    ],
    ids=["logistic", "libsvm", "one-vs-rest", "scaled", "projected"],
)
def test_a_scikit_learn_model_is_adapted_and_then_not_needed(classifier, task, tmp_path):
    osda.adapt(classifier.fit(task.X, task.y), task.X_target).save(tmp_path / "model.osda")
    model = osda.load(tmp_path / "model.osda")
    assert hos(model, task.X_target, task.y_true) > 0.85
    if hasattr(classifier, "steps"):
        np.testing.assert_allclose(model.encoder.mapping(task.X), classifier[:-1].transform(task.X), atol=1e-9)


FOREST = RandomForestClassifier(30, random_state=0)
TREES = HistGradientBoostingClassifier(max_iter=20, max_features=0.3, min_samples_leaf=5, random_state=0)


@pytest.mark.parametrize(
    "classifier",
    [FOREST, TREES, make_pipeline(Normalizer(), MLPClassifier(32, solver="lbfgs", alpha=0.1, random_state=0))],
    ids=["forest", "boosted trees", "MLP pipeline"],
)
def test_a_classifier_that_is_not_linear_is_adapted_and_then_not_needed(classifier, task, tmp_path):
    osda.adapt(classifier.fit(task.X, task.y), task.X_target).save(tmp_path / "model.osda")
    assert hos(osda.load(tmp_path / "model.osda"), task.X_target, task.y_true) > 0.85


@pytest.mark.parametrize("kind", ["encoded by the pipeline", "read by the trees"])
@pytest.mark.parametrize("is_file", [False, True])
def test_trees_on_a_table_with_categories_and_gaps(kind, is_file, task, tmp_path):
    source, target = (
        pd.DataFrame(X).add_prefix("x").assign(site=pd.Categorical(np.resize(["north", "south"], len(X))))
        for X in (task.X, task.X_target)
    )
    source.loc[::9, "x7"], target.loc[::9, "x7"] = np.nan, np.nan
    columns = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    classifier = (TREES if kind == "read by the trees" else make_pipeline(columns, FOREST)).fit(source, task.y)
    target = target.iloc[:, ::-1].assign(unused=np.random.default_rng(0).normal(size=len(target)))
    if is_file:
        target.to_csv(target := tmp_path / "target.csv", index=False)
    osda.adapt(classifier, target, out=tmp_path / "run", report=False)
    model = osda.load(tmp_path / "run")
    assert hos(model, target, task.y_true) > 0.85 and "unused" not in model.encoder.columns


def test_other_steps_are_passed_again_and_columns_match_by_name(task, tmp_path):
    source, target = (pd.DataFrame(rows).add_prefix("x") for rows in (task.X, task.X_target))
    pipeline = make_pipeline(Normalizer(), LogisticRegression()).fit(source, task.y)
    osda.adapt(pipeline, target.iloc[:, ::-1], out=tmp_path / "run", report=False)
    assert hos(osda.load(tmp_path / "run", backbone=pipeline), target, task.y_true) > 0.9
    with pytest.raises(osda.InputError, match="your own Pipeline"):
        osda.load(tmp_path / "run")
    with pytest.raises(osda.InputError, match="lacks the feature columns 'x3'"):
        osda.adapt(pipeline, target.drop(columns="x3"))


@pytest.mark.parametrize(
    "change",
    [
        lambda pipeline: pipeline.set_params(normalizer=Normalizer("l1")),
        lambda pipeline: pipeline.set_params(standardscaler="passthrough"),
        lambda pipeline: np.negative(pipeline[0].mean_, out=pipeline[0].mean_),
        lambda pipeline: np.negative(pipeline[-1].coef_, out=pipeline[-1].coef_),
    ],
)
def test_a_pipeline_with_any_other_step_or_weight_is_refused(change, task, tmp_path):
    pipeline = make_pipeline(StandardScaler(), Normalizer(), LogisticRegression()).fit(task.X, task.y)
    osda.adapt(pipeline, task.X_target).save(tmp_path / "model.osda")
    assert hos(osda.load(tmp_path, backbone=pickle.loads(pickle.dumps(pipeline))), task.X_target, task.y_true) > 0.9
    change(pipeline)
    with pytest.raises(osda.InputError, match="other weights or steps"):
        osda.load(tmp_path, backbone=pipeline)


def test_a_text_pipelines_fingerprint_follows_its_weights_and_not_its_use():
    texts = ["red ant", "small ant", "busy bee", "small bee"]
    pipeline = make_pipeline(TfidfVectorizer(stop_words=["the"]), LogisticRegression()).fit(texts, [0, 0, 1, 1])
    used = pickle.loads(pickle.dumps(pipeline))
    used.predict(texts)
    assert Supplied.of(used).fingerprint == Supplied.of(pipeline).fingerprint
    used[0].idf_ = used[0].idf_[::-1]
    assert Supplied.of(used).fingerprint != Supplied.of(pipeline).fingerprint


def test_a_targets_labels_and_ids_are_never_inputs(task):
    target = pd.DataFrame(task.X_target).add_prefix("x")
    layer, labelled = linear_layer(task.X, task.y), target.assign(id=np.arange(180) * 2, label=np.arange(180) % 6)
    answers = [osda.adapt(layer, table, classes=CLASSES).predict_proba(table) for table in (target, labelled)]
    np.testing.assert_array_equal(*answers)


@pytest.mark.parametrize("last", [LogisticRegression(), FOREST], ids=["linear", "forest"])
def test_a_text_pipeline_reads_a_list_or_a_column(last):
    rng = np.random.default_rng(0)
    topics = np.repeat(["cards", "loans", "fraud"], 40)
    subjects = [[topic] * 12 + [rng.choice(topics)] for topic in topics]
    texts = [" ".join(f"{subject}{rng.integers(8)}" for subject in each) for each in subjects]
    pipeline = make_pipeline(TfidfVectorizer(), last).fit(texts[:80], topics[:80])
    model = osda.adapt(pipeline, pd.DataFrame({"message": texts, "intent": topics}))
    assert hos(model, texts, topics) > 0.9


def test_classes_rename_outputs_but_never_reorder_a_models_own_names(task):
    numbered = LogisticRegression().fit(task.X, np.unique(task.y, return_inverse=True)[1])
    assert osda.adapt(numbered, task.X_target).labels_.tolist() == [0, 1, 2, 3, -1]
    assert hos(osda.adapt(numbered, task.X_target, classes=CLASSES), task.X_target, task.y_true) > 0.9
    named = LogisticRegression().fit(task.X, task.y)
    assert hos(osda.adapt(named, task.X_target, classes=CLASSES[::-1]), task.X_target, task.y_true) > 0.9


def test_one_logit_is_two_classes(task):
    two, seen = np.isin(task.y, ["ant", "bee"]), np.isin(task.y_true, ["ant", "bee"])
    model = osda.adapt(linear_layer(task.X[two], task.y[two]), task.X_target, classes=["ant", "bee"])
    assert (model.predict(task.X_target)["nearest_class"] == task.y_true)[seen].mean() > 0.95


def test_a_network_takes_tensors_as_they_are_and_comes_back_with_one_more_output(task):
    order = [2, 0, 3, 1]
    layer = linear_layer(task.X, np.argsort(order)[np.unique(task.y, return_inverse=True)[1]])
    network, target = (
        nn.Sequential(nn.Flatten(), layer, nn.LogSoftmax(1)),
        torch.tensor(task.X_target).reshape(-1, 2, 8),
    )
    model = osda.adapt(network, target, classes=[CLASSES[code] for code in order])
    assert hos(model, target, task.y_true) > 0.9
    module = model.as_module()
    assert module.labels == [*CLASSES, "unknown"]
    np.testing.assert_allclose(module(target.float()), model.predict_proba(target), atol=1e-4)


def test_mistakes_are_named(task):
    layer, X = linear_layer(task.X, task.y), task.X_target
    forest = RandomForestClassifier(2).fit(task.X, task.y)
    for arguments, options, message in [
        ((layer, X), {}, "does not know its classes' names"),
        ((layer, X), {"classes": CLASSES[:3]}, "tells 4 classes apart, but classes .* names 3"),
        ((layer, X), {"classes": ["a", "b", "c", "A"]}, "'a' more than once"),
        ((layer, X[:, :5]), {"classes": CLASSES}, r"fails on a batch of shape \(2, 5\)"),
        ((layer, X[:1]), {"classes": CLASSES}, "at least"),
        ((nn.Sequential(layer, nn.ReLU()), X), {"classes": CLASSES}, "does not end in a torch.nn.Linear"),
        ((SVC().fit(task.X, task.y), X), {}, "not linear and has no predict_proba"),
        ((forest, X[:, :5]), {}, "cannot read these items: X has 5 features"),
        ((forest, X), {"classes": CLASSES[:3]}, "tells 4 classes apart"),
        ((RandomForestClassifier(2).fit(task.X, np.c_[task.y, task.y]), X), {}, "gives each item one class"),
        ((LogisticRegression(), X), {}, "not a fitted classifier"),
        ((LogisticRegression().fit(task.X, task.y), X[:, :5]), {}, "has 5 feature columns, but your model reads 16"),
    ]:
        with pytest.raises(osda.InputError, match=message):
            osda.adapt(*arguments, **options)


@pytest.mark.parametrize("content", [["dog", "cat"], {"cat": 1, "dog": 0}, {"1": "cat", "0": "dog"}])
def test_class_names_in_json(content, tmp_path):
    (tmp_path / "classes.json").write_text(json.dumps(content))
    assert read_classes(tmp_path / "classes.json").tolist() == ["dog", "cat"]
