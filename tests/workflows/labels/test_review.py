import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import osda

pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def fill(path, truth, reasons=("teach", "audit")):
    review = read(path)
    review["label"] = review["id"].map(truth.set_index("id")["label"]).where(review["reason"].isin(reasons), "")
    review.to_csv(path, index=False)
    return review


def test_a_run_asks_for_rows_to_teach_and_to_audit(adapt, truth):
    truth[["id", "label"]].head(30).to_csv("few.csv", index=False)
    adapt("--target-labels", "few.csv")
    review, answers = read("run/review.csv"), read("run/predictions.csv").set_index("id")
    assert list(review) == ["id", "label", "predicted", "reason"] and set(review["label"]) == {""}
    assert (review["reason"] == "audit").sum() == 60 and 15 <= (review["reason"] == "teach").sum() <= 20
    assert review["id"].is_unique and not review["id"].isin(truth["id"][:30]).any()
    assert review["predicted"].tolist() == answers["label"][review["id"]].tolist()


def test_the_audit_sample_does_not_depend_on_what_is_suggested(adapt, monkeypatch):
    for out, rows in (("first", np.arange(200)), ("last", np.arange(200)[::-1])):
        monkeypatch.setattr(osda.OSNN, "suggest", lambda self, X, n, rows=rows: rows[:n])
        adapt(out=out)
    first, last = (dict(list(read(f"{out}/review.csv").groupby("reason")["id"])) for out in ("first", "last"))
    assert first["audit"].tolist() == last["audit"].tolist() and not set(first["teach"]) & set(last["teach"])


def test_only_audit_rows_are_scored(adapt, truth, run_osda):
    adapt()
    review = fill("run/review.csv", truth)
    audit = review[review["reason"] == "audit"]
    scores = json.loads(run_osda("evaluate", "run", "run/review.csv", "--json").out)
    assert scores["accuracy"] == pytest.approx(np.mean(audit["label"].replace("leak", "unknown") == audit["predicted"]))
    assert scores["unknown_share"] == pytest.approx(np.mean(audit["label"] == "leak"))
    assert (scores["n_items"], scores["n_population"]) == (60, 200)
    for name in ("hos", "accuracy", "unknown_share"):
        low, high = scores[f"{name}_interval"]
        assert low <= scores[name] <= high and 0.02 < high - low < 0.5
    assert list(osda.evaluate_run("run", pd.read_csv("run/review.csv")).hos_interval) == scores["hos_interval"]
    assert f"{100 * scores['accuracy_interval'][0]:.1f} to" in run_osda("evaluate", "run", "run/review.csv").out


def test_rows_that_taught_never_count(adapt, truth, run_osda):
    adapt()
    assert "reason is audit" in run_osda("evaluate", "run", "run/review.csv").err
    assert "no labels filled in" in adapt("--target-labels", "run/review.csv", out="none").err
    fill("run/review.csv", truth).head(-25).to_csv("most.csv", index=False)
    adapt("--target-labels", "most.csv", out="most")
    assert osda.evaluate_run("most", "run/review.csv").n_items == 25
    adapt("--target-labels", "run/review.csv", out="all")
    refusal = run_osda("evaluate", "all", "run/review.csv")
    assert refusal.code == 2 and str(Path("all/review.csv")) in refusal.err
    run_osda("predict", "all/model.osda", "target.csv", "--out", "again.csv")
    assert "Score the run folder" in run_osda("evaluate", "again.csv", "run/review.csv").err


@pytest.mark.parametrize("options", [(), ("--force",), ("--target-labels", "run/review.csv")])
def test_no_run_replaces_a_filled_review(adapt, truth, options):
    adapt()
    fill("run/review.csv", truth, ["teach"])
    filled = Path("run/review.csv").read_bytes()
    for _ in range(2):
        assert "review-2.csv" in adapt(*options).err
    assert Path("run/review.csv").read_bytes() == filled and set(read("run/review-2.csv")["label"]) == {""}
    assert sorted(path.name for path in Path("run").glob("review*")) == ["review-2.csv", "review.csv"]


def test_a_review_is_read_back_whatever_its_text(adapt, truth):
    truth["id"] = [f"{'=+-@é'[number % 5]}U({number})" for number in range(200)]
    truth.drop(columns="label").to_csv("target.csv", index=False)
    source = pd.read_csv("source.csv").replace("sound", "=ok")
    source.rename(columns={"label": "reason"}).to_csv("source.csv", index=False)
    adapt("--label-column", "reason")
    review = read("run/review.csv")
    assert not review.stack().str.match("[-=+@]").any() and "'=ok" in set(review["predicted"])
    assert Path("run/review.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    review.assign(label=review["predicted"]).to_excel("review.xlsx", index=False)
    assert osda.evaluate_run("run", "review.xlsx").accuracy == 1
    assert "Warning" not in adapt("--label-column", "reason", "--target-labels", "review.xlsx", out="next").err
    summary = json.loads(Path("next/summary.json").read_text())
    assert len(summary["target"]["labelled_ids"]) == len(review) and len(summary["known_classes"]) == 3


def test_an_audit_without_unknowns_has_no_hos(adapt, truth, run_osda):
    adapt()
    fill("run/review.csv", truth[truth["label"] != "leak"])
    audit = osda.evaluate_run("run", "run/review.csv")
    assert audit.hos is audit.hos_interval is None and audit.unknown_share_interval[0] == 0
    printed = run_osda("evaluate", "run", "run/review.csv")
    assert "no unknown items" in printed.out and "have no label" in printed.err


def test_a_review_of_another_target_is_refused(adapt, truth, run_osda):
    adapt()
    fill("run/review.csv", truth)
    adapt("--method", "softmax")
    assert run_osda("evaluate", "run", "run/review.csv").code == 0
    truth.sample(frac=1, random_state=0).assign(id=truth["id"].to_numpy()).to_csv("target.csv", index=False)
    adapt()
    assert "another target" in run_osda("evaluate", "run", "run/review.csv").err
