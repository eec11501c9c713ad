"""The jobs that a reader does on the page, in a real browser, and what the saved file then does."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import osda
from osda.core.typed_names import TypedNames

RUN = Path("run")
REFUSE_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('denied'); }})"


def adapt(out=RUN, **options):
    osda.adapt("source.csv", "target.csv", label_column="state", out=out, **options)


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).set_index("id")


def save(page):
    with page.expect_download() as download:
        page.locator("#save").click()
    download.value.save_as(name := download.value.suggested_filename)
    return table(name)


def command(page, name):
    return shlex.split(page.locator(f"[data-command={name}] pre").text_content())[1:]


def shown_id(page):
    return page.locator("#picker .id").text_content().removeprefix("id ")


def type_label(page, label):
    page.keyboard.insert_text(label)
    page.keyboard.press("Enter")


def card_of(page, truth, name):
    """The first card of a group that holds this class, and the ids on it."""
    cards = ((card, card.locator("td.id").all_text_contents()) for card in page.locator(".group").all())
    return next((card, ids) for card, ids in cards if set(truth[ids]) == {name})


def test_a_review_drives_evaluate_and_two_more_rounds(open_report, pumps, run_osda):
    truth = pumps()
    adapt(seed=3)
    page, asked = open_report(RUN), table("run/review.csv")
    teach, audit = (asked.index[asked["reason"] == reason] for reason in ("teach", "audit"))
    assert page.locator("#save").is_disabled()

    card, ids = card_of(page, truth, "cavitation")
    card.locator("input").fill("cavitation")
    stray = next(name for name in ids if name not in teach)
    card.get_by_label(f"item {stray}").click()
    page.get_by_role("button", name="Leave out").click()

    # By keyboard alone: Enter accepts the first, and typing corrects the second.
    page.locator("#review .start").press("Enter")
    page.keyboard.press("Enter")
    type_label(page, "worn" if asked["predicted"][teach[1]] != "worn bearing" else "heal")
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "Continue"
    page.locator(".accept").nth(2).click()

    page.locator("#audit .start").click()
    for name in audit[:12]:
        assert shown_id(page) == name
        type_label(page, truth[name])
    page.keyboard.press("Escape")
    assert page.locator("#audit .done").text_content() == "12 of 60 answered"

    saved = save(page)
    assert list(saved.columns) == list(asked.columns)
    assert saved.loc[asked.index, ["predicted", "reason"]].equals(asked[["predicted", "reason"]])
    is_right = saved["label"][teach[:3]] == truth[teach[:3]].replace("leak", "unknown")
    assert is_right.tolist() == [True, False, True]
    assert saved["label"][audit].tolist() == [*truth[audit[:12]], *[""] * 48] and stray not in saved.index
    assert {saved["label"][name] for name in ids if name not in (stray, *teach[:3])} == {"cavitation"}

    scores = json.loads(run_osda(*command(page, "evaluate"), "--json").out)
    right = truth[audit[:12]].replace(["cavitation", "leak"], "unknown") == asked["predicted"][audit[:12]]
    assert (scores["n_items"], scores["accuracy"]) == (12, pytest.approx(right.mean()))

    assert run_osda(*command(page, "adapt")).code == 0
    given, answers = saved["label"][saved["label"] != ""], table("run-round2/predictions.csv")["label"]
    assert answers[given.index].equals(given) and (answers[truth == "cavitation"] == "cavitation").mean() > 0.8
    assert json.loads(Path("run-round2/summary.json").read_text())["settings"]["random_state"] == 3

    # The next page starts clean but for those labels, and one of them can be put right.
    page = open_report(Path("run-round2"))
    assert page.locator("#audit .done").text_content() == "0 of 60 answered"
    page.get_by_text("that this run was given").first.click()
    page.get_by_label(f"item {teach[1]}").click()
    type_label(page, "blocked")
    given[teach[1]] = "blocked"
    assert save(page).query("label != ''")["label"].to_dict() == given.to_dict()
    assert run_osda(*command(page, "adapt")).code == 0
    assert table("run-round3/predictions.csv")["label"][given.index].equals(given)


def test_groups_merge_and_a_near_miss_is_caught_or_kept_for_good(open_report, pumps, run_osda):
    truth = pumps()
    adapt()
    page = open_report(RUN)
    (first, first_ids), (second, second_ids) = (card_of(page, truth, name) for name in ("cavitation", "leak"))
    first.locator("input").press_sequentially("helthy")
    assert "very like “healthy”" in first.locator(".status").text_content()
    first.get_by_role("button", name="Use “healthy”").click()
    assert first.locator("input").input_value() == "healthy"
    first.locator("input").fill("Worn_Bearing")
    assert first.locator(".status").text_content() == "Known class “worn bearing”: 6 items labelled."

    first.locator("input").fill("locked")
    save(page)
    assert "'locked' is nearly 'blocked'" in run_osda(*command(page, "adapt")).err
    first.get_by_role("button", name="Keep mine").click()
    second.locator("select").focus()
    second.locator("select").select_option(first.get_attribute("data-group"))
    assert "New class “locked”, merged with Group" in second.locator(".status").text_content()
    for folder in ("run-round2", "run-round3"):
        save(page)
        assert run_osda(*command(page, "adapt")).code == 0
        assert set(table(f"{folder}/predictions.csv")["label"][first_ids + second_ids]) == {"locked"}
        page = open_report(Path(folder))


def test_an_accepted_unknown_takes_the_name_of_its_group(open_report, pumps):
    truth = pumps()
    adapt()
    page, teach = open_report(RUN), table("run/review.csv").query("reason == 'teach'").index
    for button in page.locator(".accept").all():
        button.dispatch_event("click")
    assert {"leak", "cavitation"} < set(truth[teach])
    card_of(page, truth, "leak")[0].locator("input").fill("leak")
    expected = truth[teach].replace("cavitation", "unknown").tolist()
    assert save(page)["label"][teach].tolist() == page.locator(".teach .tag").all_text_contents() == expected


def test_the_page_warns_of_every_slip_that_adapt_refuses(open_report, pumps):
    pumps(classes := ("cat", "CD4 T cell", "größe_2", "x", "y"))
    adapt(method="softmax", threshold=-1)
    card = open_report(RUN).locator(".group").first
    slips = ["cats", "ca", "act", "CD4 T cel", "CD4 T ce1l", "größen_2", "grße_2", "unkown"]
    for typed in [*slips, "dog", "CD8 T cell", "größe_3", "cd4-t-cell"]:
        card.locator("input").fill(typed)
        is_refused = TypedNames.of(np.array([typed], dtype=object), classes[:3]).slips()
        assert ("very like" in card.locator(".status").text_content()) == (typed in slips), typed
        assert typed in slips or not is_refused


def test_the_audit_by_touch_never_shows_the_models_answer(open_report, pumps, run_osda):
    truth = pumps(names=(10, 2, 3, 4, 5)).replace(["4", "5"], "unknown")
    adapt()
    page = open_report(RUN, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    audit = table("run/review.csv").query("reason == 'audit'")
    assert not set(page.locator(".group td.id").all_text_contents()) & set(audit.index)
    page.locator("#audit .start").tap()
    for name in audit.index[:6]:
        assert page.get_by_role("option").all_text_contents()[-4:] == ["unknown", "2", "3", "10"]
        assert not page.locator("#picker :is([aria-selected=true], .tag, input:focus)").count()
        page.locator("#options").get_by_text(truth[name], exact=True).tap()
    assert page.locator(".tally").text_content() == ""
    page.evaluate("[...Array(54)].forEach(() => document.querySelector('#options li').click())")
    answers = [*truth[audit.index[:6]], *["unknown"] * 54]
    agreed = np.sum(audit["predicted"].replace("-1", "unknown") == answers)
    assert f"on {agreed} of 60" in page.locator(".tally").text_content() and page.locator("#picker").is_hidden()
    assert save(page)["label"][audit.index].tolist() == answers
    assert json.loads(run_osda(*command(page, "evaluate"), "--json").out)["accuracy"] == pytest.approx(agreed / 60)


def test_the_thresholds_counts_are_those_of_its_commands(open_report, pumps, run_osda):
    pumps()
    adapt(method="softmax")
    page = open_report(RUN)

    def shown():
        lines = (line.locator("td").all_text_contents() for line in page.locator(".counts tbody tr").all())
        return {name: int(count) for name, count, _ in lines if name != "a known class"}

    before = shown()
    assert before == table("run/predictions.csv")["label"].value_counts().to_dict()
    page.get_by_role("slider").press("End")
    for _ in range(4):
        page.keyboard.press("PageDown")
    assert 0 < shown()["unknown"] < before["unknown"]
    for name, file in (("predict", "run/rethresholded.csv"), ("adapt", "run-round2/predictions.csv")):
        assert run_osda(*command(page, name)).code == 0
        assert shown() == table(file)["label"].value_counts().to_dict()
    page.get_by_role("button", name="Reset").click()
    assert shown() == before and "--threshold" not in command(page, "adapt")


def test_work_survives_a_reload_and_stays_with_its_run(open_report, pumps):
    pumps()
    adapt()
    adapt("other")
    page = open_report(RUN)
    page.locator(".naming input").first.fill("noise")
    page.locator(".accept").first.click()
    page.get_by_role("slider").press("ArrowLeft")
    saved, line = save(page), command(page, "adapt")
    page.reload()
    assert page.locator(".naming input").first.input_value() == "noise" and "--threshold" in line
    assert "Saved" in page.locator("#save").text_content() and command(page, "adapt") == line
    assert save(page).equals(saved)
    assert open_report(Path("other")).locator("#save").is_disabled()

    second_tab = open_report(RUN)
    second_tab.locator(".accept").nth(1).click()
    page.locator("#review .done", has_text="2 of 20").wait_for()
    assert command(page, "adapt") != line
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Start over").click()
    page.reload()
    assert page.locator("#save").is_disabled()

    page = open_report(RUN, before=REFUSE_STORAGE)
    page.locator(".accept").first.click()
    assert page.locator(".unstored").is_visible() and (save(page)["label"] != "").sum() == 1


def test_users_text_stays_text_from_the_page_to_the_next_round(open_report, pumps, run_osda):
    markup = "</script><img src=x onerror=alert(1)>"
    truth = pumps(names=(markup, "__proto__", "+1 a", "x", "y"), prefix='=A1;"é",')
    target = Path("target.csv").rename("-$(it's) `new` $&.csv")
    osda.adapt("source.csv", target, label_column="state", out="my run")
    page = open_report(Path("my run"))
    typed = ['=HYPERLINK("a", "b")', "'@x", "NA", "猫, <b>犬</b>", markup, "__proto__", "+1 a"]
    page.locator("#review .start").click()
    given = {}
    for label in typed:
        given[shown_id(page)] = label
        type_label(page, label)
    page.keyboard.press("Escape")
    assert not page.locator("img").count() and set(given) <= set(truth.index)

    saved = save(page).reset_index()
    assert not any(cell.startswith(("=", "+", "@")) for cell in saved.to_numpy().ravel())
    assert (result := run_osda(*command(page, "adapt"))).code == 0, result.err
    answers = osda.data.predictions.read_predictions(Path("my run-round2/predictions.csv")).set_index("id")
    assert answers["label"][list(given)].tolist() == typed
