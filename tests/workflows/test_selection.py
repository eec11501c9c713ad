import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import osda
from osda.evaluation.agreement import Answers, agreement, consensus, first_alike


@osda.parameters
class Near(osda.OpenSetEstimator):
    """Rejects rows far from every class's mean. A threshold of 6 is right for the blobs."""

    fault: str | None = None

    def _fit(self, data):
        if self.fault == "raises":
            raise RuntimeError("out of memory")
        if self.fault == "warns":
            warnings.warn(f"fitted at {self.threshold}", DeprecationWarning, stacklevel=1)
        self.means_ = np.array([data.X[data.y == code].mean(axis=0) for code in range(data.n_classes)])

    def _score(self, X):
        distances = np.linalg.norm(X[:, None] - self.means_, axis=2)
        known = np.eye(len(self.means_))[distances.argmin(axis=1)] * (np.nan if self.fault == "nan" else 1)
        return osda.Scores(known, distances.min(axis=1))


def select(task, candidates, **options):
    return osda.select(candidates, task.X, task.y, X_target=task.X_target, **options)


def test_agreement_worked_by_hand():
    reference = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0.5, 0.5, 0], [0, 0, 1], [0, 0, 1]])
    os_star, unk = (1.5 / 2 + 1 / 2) / 2, 1 / 2
    assert agreement(np.array([0, 0, 1, 2, 2, 0]), reference) == pytest.approx(2 / (1 / os_star + 1 / unk))


def test_labels_that_the_reference_lacks_do_not_count():
    closed, all_new = np.eye(4)[[0, 0, 1, 1]], np.eye(4)[[3, 3, 3, 3]]
    assert agreement(np.array([0, 3, 1, 1]), closed) == pytest.approx(0.75)
    assert agreement(np.array([0, 3, 3, 3]), all_new) == pytest.approx(0.75)


def test_near_copies_count_once_in_the_consensus():
    rows = np.arange(100)
    right, wrong = rows % 2, np.zeros(100, int)
    labels = [wrong, right, np.where(rows == 1, 1, wrong), wrong, np.where(rows < 6, 0, right)]
    candidates = [Answers(codes, np.eye(3)[codes]) for codes in labels]
    assert first_alike(candidates) == [0, 1, 0, 0, 4]
    assert (consensus(candidates).argmax(axis=1) == right).mean() == 0.97


def test_the_right_setting_is_chosen_and_comes_fitted(task):
    candidates = [Near(threshold=cut) for cut in (0.0, 1e9, 1e9, 6.0)]
    chosen = select(task, candidates)
    assert (chosen.name, chosen.reference) == ("Near(threshold=6.0)", "default")
    assert osda.evaluate(task.y_true, chosen.method.predict(task.X_target), set(task.y)).hos == 1
    assert chosen.table["agreement"].iloc[3] > 0.9 > 0.1 > chosen.table["agreement"].iloc[:3].max()
    assert chosen.table["same_as"].dropna().to_dict() == {"Near(threshold=1000000000.0) #3": chosen.table.index[1]}
    assert not any(hasattr(candidate, "classes_") for candidate in candidates)


def test_the_default_is_fitted_once(task, monkeypatch):
    fits, fit = [], osda.GraphAnchors._fit
    monkeypatch.setattr(osda.GraphAnchors, "_fit", lambda self, data: fits.append(fit(self, data)))
    assert select(task, [Near(threshold=0.0), "graph-anchors"]).name == "graph-anchors" and len(fits) == 1


def test_failures_are_reported_and_only_the_choice_speaks(task):
    good, loud = (Near(threshold=cut, fault="warns") for cut in (6.0, 0.0))
    candidates = {"raises": Near(fault="raises"), "nan": Near(fault="nan"), "unfit": osda.create("osnn", threshold="a")}
    with pytest.warns((osda.OsdaWarning, DeprecationWarning)) as shown:
        chosen = select(task, candidates | {"loud": loud, "good": good})
    assert chosen.name == "good" and chosen.table["agreement"].isna().tolist() == [True] * 3 + [False] * 2
    assert chosen.table["error"]["raises"] == "RuntimeError: out of memory"
    assert [str(each.message).split(":")[0] for each in shown] == [
        *(f"{name} is left out" for name in candidates),
        "fitted at 6.0",
    ]


def test_the_consensus_stands_in_where_the_default_cannot_read_the_data(task):
    parse = FunctionTransformer(lambda texts: np.array([text.split() for text in texts], float))
    X, X_target = ([" ".join(map(str, row)) for row in rows] for rows in (task.X, task.X_target))
    candidates = {cut: osda.make_pipeline(parse, Near(threshold=cut)) for cut in (0.0, 6.0, 1e9)}
    with pytest.warns(osda.OsdaWarning, match="consensus is the reference"):
        chosen = osda.select(candidates, X, task.y, X_target=X_target)
    assert (chosen.name, chosen.reference) == ("6.0", "consensus")


def test_source_unknowns_and_an_own_unknown_label_reach_the_reference(task):
    y = np.where(task.y == "ant", "unknown", task.y)
    candidates = [Near(threshold=cut, unknown_label="new", source_unknown=["dog"]) for cut in (1e9, 6.0)]
    chosen = osda.select(candidates, task.X, y, X_target=task.X_target)
    assert chosen.reference == "default" and chosen.method.threshold == 6


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ([], {}, "at least one candidate"),
        (["sofmax"], {}, "Did you mean 'softmax'"),
        ([LogisticRegression()], {}, "A candidate is"),
        ([osda.make_pipeline(StandardScaler(), LogisticRegression())], {}, "A candidate is"),
        ([Near(), Near(source_unknown=["ant"])], {}, "differ in source_unknown"),
        (["background"], {}, "No candidate could be fitted. background: .*source_unknown"),
        (["osnn"], {"reference": "ensv"}, "'default' or 'consensus'"),
    ],
)
def test_a_mistake_is_named(task, candidates, options, message):
    with pytest.raises(osda.InputError, match=message):
        select(task, candidates, **options)
