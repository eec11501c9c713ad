import shutil

import pandas as pd
import pytest

import osda
from tests.workflows.labels.conftest import pumps
from tests.workflows.labels.test_review import fill


@pytest.fixture
def months(truth):
    """Two batches with no ids, so that both are numbered from 0, each with its run and a filled review."""
    for seed, (source, month) in enumerate((("source.csv", "january"), ("january", "february"))):
        batch = pumps(4, 200, seed + 5).sample(frac=1, random_state=seed).assign(id=list(map(str, range(200))))
        batch.drop(columns=["id", "label"]).to_csv(f"{month}.csv", index=False)
        osda.adapt(source, f"{month}.csv", out=month, report=False)
        fill(f"{month}/review.csv", batch)


def test_a_review_teaches_its_own_batch_alone(months):
    shutil.copy("january/review.csv", "moved.csv")
    for source, labels in (("january", "moved.csv"), ("source.csv", "january/review.csv")):
        with pytest.raises(osda.InputError, match=r"review of january\.csv, and in february\.csv its ids are other"):
            osda.adapt(source, "february.csv", target_labels=labels)

    shutil.copy("january.csv", "renamed.csv")
    for target, labels in (("february.csv", "february/review.csv"), ("renamed.csv", "january/review.csv")):
        assert "leak" in osda.adapt("january", target, target_labels=labels).classes_


def test_a_third_round_is_told_of_the_labels_that_it_leaves_out(adapt, truth, run_osda):
    truth[["id", "label"]].head(30).to_csv("few.csv", index=False)
    adapt("--target-labels", "few.csv")
    fill("run/review.csv", truth)
    assert "run was given 30 label(s) that are not in" in adapt("--target-labels", "run/review.csv", out="less").err
    both = adapt("--target-labels", "few.csv", "--target-labels", "run/review.csv", out="both")
    remembered = run_osda(
        "adapt", "run", "target.csv", "--target-labels", "run/review.csv", "--out", "on", "--no-report"
    )
    assert (both.code, remembered.code) == (0, 0) and "was given" not in both.err + remembered.err


def test_a_category_that_is_new_and_common_is_pointed_out(adapt, truth, run_osda):
    for name in ("source.csv", "target.csv"):
        table = pd.read_csv(name)
        table.assign(shift=["day" if row % 5 else "night" for row in table.index]).to_csv(name, index=False)
    assert "none of the source's categories" not in adapt().err
    table.assign(shift=["weekend"] * 50 + [""] * 100 + ["day"] * 50).to_csv("later.csv", index=False)
    assert "50 rows have 'weekend' under 'shift'" in run_osda("predict", "run", "later.csv", "--out", "answers.csv").err


def test_marking_more_than_can_be_new_is_pointed_out(truth, run_osda):
    def printed(*options):
        return run_osda("adapt", "source.csv", "target.csv", "--out", "run", "--no-report", *options).out

    assert "More than that is marked unknown (100.0%)" in printed("--threshold", "0")
    assert "More than that" not in printed("--threshold", "0.9")


@pytest.mark.parametrize("kind", [str, int])
def test_a_new_number_takes_the_type_of_the_sources_classes(task, tmp_path, kind):
    codes = pd.factorize(task.y)[0]
    (tmp_path / "labels.csv").write_text("id,label\n0,9\n1,9\n")
    source = task.X, [kind(code) for code in codes]
    model = osda.adapt(source, task.X_target, method="osnn", target_labels=tmp_path / "labels.csv")
    assert model.classes_.tolist() == [kind(code) for code in (0, 1, 2, 3, 9)]
