import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

import osda
import osda.core.arrays
from osda.testing import check_method, make_task
from osda_adapters.ati import least_squares_update
from osda_adapters.one_vs_one import OneVsOneSVMs


def turned_task(angle=0.72, n_features=64):
    """Four known classes and one of unknowns. In the target, each has turned by ``angle`` towards the next."""
    rng = np.random.default_rng(0)
    centres = 8 * np.linalg.qr(rng.normal(size=(n_features, 5)))[0].T
    turned = np.cos(angle) * centres + np.sin(angle) * np.roll(centres, 1, axis=0)
    y = np.repeat(np.arange(5), 60)
    return rng.normal(centres[y], 0.6), y, rng.normal(turned[y], 0.6)


def score(method, X, y, X_target, truth, **labels):
    method.fit(X, y, X_target=X_target, **labels)
    return osda.evaluate(truth, method.predict(X_target), method.classes_, **labels)


def test_the_transform_undoes_a_shift_that_the_svm_alone_cannot():
    X, y, X_target = turned_task()
    adapted, plain = (score(osda.ATI(source_unknown=[4], rounds=n), X, y, X_target, y).os for n in (4, 0))
    assert adapted > 0.97 and plain < 0.85


def test_the_rounds_go_on_while_rows_change_class_and_the_residual_falls():
    X, y, X_target = turned_task()

    def updates(**settings):
        return osda.ATI(source_unknown=[4], **settings).fit(X, y, X_target=X_target).n_updates_

    assert updates() >= 2 and updates(tolerance=1.0) == 1


def test_rows_of_new_classes_are_outliers_however_long_the_rows():
    task, lengths = make_task(n_features=80), np.random.default_rng(0).lognormal(0, 0.3, (180, 1))
    method = osda.ATI().fit(task.X[:120], task.y[:120], X_target=lengths * task.X_target)
    assert method.outlier_share_ == pytest.approx(1 / 3, abs=0.05)


def test_a_few_labels_undo_a_shift_that_misleads_the_assignment():
    X, y, X_target = turned_task(angle=1.1)
    told = np.where(np.arange(len(y)) % 60 < 3, y, None)
    method = osda.ATI(source_unknown=[4])
    assert score(method, X, y, X_target, y).os < 0.3
    assert score(method, X, y, X_target, y, y_target=told).os > 0.9


def test_target_labels_may_name_a_new_class():
    task = make_task()
    told = np.where((task.y_true == "new1") & (np.arange(180) % 30 < 10), "new1", None)
    method = osda.ATI(source_unknown=task.source_unknown)
    assert score(method, task.X, task.y, task.X_target, task.y_true, y_target=told).per_class_recall["new1"] > 0.8


def test_the_update_is_the_limit_of_gradient_descent_from_the_identity():
    rng = np.random.default_rng(0)
    means, target, choice = rng.normal(size=(4, 6)), rng.normal(size=(9, 6)), np.array([0, 0, 0, 0, 1, 1, 3, 3, 3])
    S, W = means[choice], np.eye(6)
    for _ in range(3000):
        W -= S.T @ (S @ W - target) / np.linalg.norm(S, 2) ** 2
    assert_allclose(np.eye(6) + np.matmul(*least_squares_update(means, target, choice)), W, atol=1e-6)


def test_outliers_have_no_say_in_the_map():
    rng = np.random.default_rng(0)
    source, y = np.repeat([[1.0, 0, 0], [0, 1, 0]], 5, axis=0), np.repeat([0, 1], 5)
    target = rng.normal(np.vstack([source, [[1, 0, 5]]]), 0.01)

    def drift(method):
        return np.abs(method._transformed(source, y, target, np.full(11, -1))[:, 2]).max()

    assert drift(with_outliers := osda.ATI()) < 0.02 and drift(osda.ATI(rho=None)) > 0.5
    assert with_outliers.outlier_share_ == 1 / 11


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_svms_vote_as_libsvm_does(n_classes):
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(size=(60, 4)), np.arange(60) % n_classes, rng.normal(size=(300, 4))
    theirs = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    scores = OneVsOneSVMs.fit(X, y, 1.0, rng).scores(rows, n_classes)
    first, second = np.triu_indices(n_classes, 1)
    decisions = theirs.decision_function(rows).reshape(300, -1) * (-1 if n_classes == 2 else 1)
    votes = (np.where(decisions > 0, first, second)[..., None] == np.arange(n_classes)).sum(axis=1)
    assert_array_equal(votes[np.arange(300), scores.known.argmax(axis=1)], votes.max(axis=1))
    assert scores.unknown.max() < 0


@pytest.mark.parametrize(
    "settings", [{"neighbours": 1}, {"classifier": "softmax"}, {"classifier": osda.create("softmax", keep=0.9)}]
)
def test_variants_keep_the_contract(settings):
    check_method(osda.ATI(**settings))


def test_without_source_unknowns_it_ends_in_the_open_set_svm(task):
    method = osda.ATI()
    assert score(method, task.X, task.y, task.X_target, task.y_true).hos > 0.85
    assert osda.contract.registry.name_of(method.classifier_) == "one-vs-set"


def test_a_misspelt_classifier_is_refused(task):
    with pytest.raises(osda.InputError, match="Did you mean 'softmax'"):
        osda.ATI(classifier="sofmax").fit(task.X, task.y, X_target=task.X_target)


@pytest.mark.parametrize(
    "change", [osda.core.arrays.unit, lambda X: 1e4 * X, np.exp], ids=["unit", "large", "positive"]
)
def test_the_scale_and_sign_of_the_features_do_not_matter(change):
    task = make_task(n_features=80)
    X, X_target = change(task.X / 4), change(task.X_target / 4)
    result = score(osda.ATI(source_unknown=task.source_unknown), X, task.y, X_target, task.y_true)
    assert result.os_star > 0.95 and result.unk > 0.5
