import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import osda
from osda.data.dataset import ReadOptions
from osda.data.truth import labels_for

pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")

KNOWN = ["sound", "bent shaft", "loose bolt"]


def taught(adapt, *texts):
    options = []
    for number, text in enumerate(texts):
        Path(f"labels{number}.csv").write_text(text)
        options += ["--target-labels", f"labels{number}.csv"]
    return adapt(*options)


def answers():
    return pd.read_csv("run/predictions.csv", dtype=str)["label"].tolist()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["007", "008", "010"], ["7", "10"]),
        (["7", "8", "10"], ["7.00", "10,0"]),
        (["1.10", "1.2", "1e5"], ["1.1", "1.00E+05"]),
        (["ab", "cd", "true"], ["AB", "TRUE"]),
        (["=a", "b", "-c"], ["'=a", "'-c"]),
        (["x/caf\xe9.jpg", "x/b.jpg", "x/c.JPG"], ["x\\cafe\u0301.jpg", "C:\\photos\\x\\c.jpg"]),
        (["a1", "A1", "b"], ["a1", "B"]),
    ],
)
def test_ids_that_a_spreadsheet_changed_still_match(ours, theirs):
    table = pd.DataFrame({"id": theirs, "label": ["cat", "dog"]})
    assert labels_for(np.array(ours, dtype=object), table, ReadOptions()).tolist() == ["cat", None, "dog"]


def test_an_id_that_could_be_two_items_is_refused():
    with pytest.raises(osda.InputError, match="'7' could each be several"):
        labels_for(np.array(["007", "7", "008"]), pd.DataFrame({"id": [7, 8], "label": ["a", "b"]}), ReadOptions())


def test_an_id_that_no_item_has_is_named(adapt):
    result = taught(adapt, "id;label\nU0;leak\nV9;sound\n1,23457E+17;sound\nW1;\n")
    assert "'V9', '1,23457E+17'" in result.err and "as text" in result.err and "W1" not in result.err
    assert answers()[0] == "leak" and "V9" in json.loads(Path("run/summary.json").read_text())["warnings"][0]


def test_several_files_teach_together_unless_they_disagree(adapt):
    taught(adapt, "id,label\nU0,leak\nU1,Unknown\n", "id,label\nU1,-1\nU2,sound\nU0,Leak\n")
    assert [label.lower() for label in answers()[:3]] == ["leak", "unknown", "sound"]
    refusal = taught(adapt, "id,label\nU0,leak\n", "id,label\nU0,sound\n")
    assert refusal.code == 2 and "labels0.csv and labels1.csv give the ids 'U0'" in refusal.err


def test_a_slip_is_refused_and_its_mend_works(adapt):
    refusal = taught(adapt, "id,label\nU0,sound\nU3,round\nU7,round\n")
    assert refusal.code == 2 and all(part in refusal.err for part in ("labels0.csv", "'U3'", "'new: round'"))
    assert taught(adapt, "id,label\nU0,sound\nU3,new: round\nU7,round\n").code == 0
    assert answers()[3] == answers()[7] == "round"


def test_a_wholly_labelled_target_keeps_its_unknowns(adapt, truth, run_osda):
    given = truth["label"].replace({"sound": "unknown", "leak": "sound"})
    assert taught(adapt, truth[["id"]].assign(label=given).to_csv(index=False)).code == 0
    assert answers() == given.tolist() and pd.read_csv("run/review.csv").empty
    assert "none is left to score" in run_osda("evaluate", "run", "labels0.csv").err


def test_true_labels_that_nearly_name_a_class(adapt, truth, run_osda):
    adapt()
    clean = osda.evaluate_run("run", truth).hos
    assert osda.evaluate_run("run", truth.replace("bent shaft", "Bent_Shaft")).hos == clean
    with pytest.warns(osda.OsdaWarning, match="'sonud' is nearly 'sound', but counts as unknown"):
        osda.evaluate_run("run", truth.replace("sound", "sonud"))
    pd.read_csv("run/review.csv").assign(label="sonud").to_csv("review.csv", index=False)
    assert run_osda("evaluate", "run", "review.csv").code == 2


REORDERINGS = {
    "confidence": lambda table: table.sort_values("confidence"),
    "label": lambda table: table.sort_values(["label", "id"]),
    "id as text": lambda table: table.sort_values("id", key=lambda ids: ids.astype(str)),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("reorder", REORDERINGS.values(), ids=REORDERINGS)
@pytest.mark.parametrize("ids", ["numbers", "names"])
def test_reordered_predictions_are_matched_by_id_or_refused(adapt, truth, reorder, ids):
    if ids == "numbers":
        truth.drop(columns=["id", "label"]).to_csv("target.csv", index=False)
    adapt()
    labels = truth["label"].to_numpy()
    hos, table = osda.evaluate_run("run", labels).hos, pd.read_csv("run/predictions.csv")
    table.to_csv("copy.csv", index=False)
    assert osda.evaluate_run("copy.csv", labels, known=KNOWN).hos == hos > 0.7
    reorder(table).to_csv("run/predictions.csv", index=False)
    if ids == "numbers":
        assert osda.evaluate_run("run", labels).hos == hos
    else:
        assert osda.evaluate_run("run", truth).hos == hos
        with pytest.raises(osda.InputError, match="sorted or shuffled"):
            osda.evaluate_run("run", labels)


def test_a_targets_own_shuffled_numbers_are_not_taken_for_row_numbers(adapt, truth):
    truth["id"] = np.random.default_rng(0).permutation(200)
    truth.drop(columns="label").to_csv("target.csv", index=False)
    adapt()
    assert osda.evaluate_run("run", truth["label"].to_numpy()).hos == osda.evaluate_run("run", truth).hos > 0.7


def test_filtered_predictions_need_ids_in_the_truth(adapt, truth):
    adapt()
    pd.read_csv("run/predictions.csv")[50:].to_csv("some.csv", index=False)
    with pytest.warns(osda.OsdaWarning, match="50 label"):
        assert osda.evaluate_run("some.csv", truth, known=KNOWN).n_items == 150
    with pytest.raises(osda.InputError, match="no ids"):
        osda.evaluate_run("some.csv", truth["label"].to_numpy(), known=KNOWN)
