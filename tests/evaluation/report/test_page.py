import base64
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

import osda
from osda.data.dataset import Dataset, row_numbers
from osda.data.images import ImageSet
from osda.evaluation.report import subject
from osda.evaluation.report.pictures import affordable, thumbnails
from osda.workflows.run import Run
from tests.evaluation.report.reading import read_report, rows, section, text

pytestmark = pytest.mark.filterwarnings("error:The run is saved")


@osda.parameters
class Brightness(osda.OpenSetEstimator):
    """Takes raw images, and calls the brightest unknown."""

    raw_input = "images"
    backbone: object = None
    image_size: object = None

    def _read_training_rows(self, X, X_target, rng):
        return X, X[:0]

    def _read_chunks(self, X):
        yield X

    def _fit(self, data):
        self.threshold_ = 0.8

    def _score(self, X):
        level = np.array([np.mean(X.open(row)) / 255 for row in range(len(X))])
        return osda.Scores(np.column_stack([1 - level, level]), level)


@osda.parameters
class Wary(osda.Softmax):
    """Has all that an adapter may offer the report."""

    needs_target = True

    def _fit(self, data):
        super()._fit(data)
        self.unknown_share_, self.unknown_share_interval_ = 0.31, (0.25, 0.4)
        osda.core.errors.warn("The domains share <almost> nothing.")

    def adapted_features(self, X):
        return X[:, :3]


@pytest.fixture(autouse=True)
def _own_methods(monkeypatch):
    monkeypatch.setattr(osda.contract.registry, "_registered", {"brightness": Brightness, "wary": Wary})


def report(folder, source, target, **options):
    osda.adapt(source, target, out=folder / "run", **options)
    return read_report(folder / "run"), pd.read_csv(folder / "run" / "predictions.csv", dtype={"id": str})


def run_data(page):
    return json.loads(page.find(".//script").text)


def test_the_page_agrees_with_the_predictions(task, tmp_path):
    page, predictions = report(tmp_path, (task.X, task.y), task.X_target)
    share = json.loads((tmp_path / "run" / "summary.json").read_text())["unknown_share"]
    assert text(page.find(".//h1")) == f"About {share:.0%} of the target is new"
    counts = predictions["label"].value_counts()
    shown = {text(count[0]): int(text(count[1])) for count in page.iterfind(".//div[@class='count']")}
    assert shown == counts.drop("unknown").to_dict()

    cards = section(page, "unknowns").findall(".//article")
    assert len(cards) == predictions["group"].nunique() > 0
    for card in cards:
        group, size = map(int, re.match(r"Group (\d+) (\d+) item", text(card.find("h3"))).groups())
        members = predictions[predictions["group"] == group]
        assert size == len(members) and text(card.find("p/b")) in members["nearest_class"].mode().tolist()
        assert set() < {text(cell) for cell in card.iterfind(".//td[@class='id']")} <= set(members["id"])

    review = pd.read_csv(tmp_path / "run" / "review.csv", dtype=str)
    teach = [(text(card[0]), text(card.find("p/b"))) for card in section(page, "review").iter("li")]
    assert teach == [(f"id {row.id}", row.predicted) for row in review.query("reason == 'teach'").itertuples()]
    assert [row[0] for row in rows(section(page, "audit"))[1:]] == review.query("reason == 'audit'")["id"].tolist()

    bars = section(page, "cut").iterfind(".//i[@class='unknown']")
    assert sum(int(bar.get("title").split()[0]) for bar in bars) == counts["unknown"]
    assert [text(title) for title in section(page, "map").iter("h3")] == ["Before adaptation", "After adaptation"]


@pytest.mark.filterwarnings("ignore:The domains share")
def test_a_methods_interval_warning_and_adapted_features_are_shown(task, tmp_path):
    page, _ = report(tmp_path, (task.X, task.y), task.X_target, method="wary")
    assert re.search(r"share <almost> nothing.*About 31% of the target.*25% to 40%", text(page.find(".//header")))
    assert "features that the method learned" in text(section(page, "map"))


def test_without_groups_the_unknowns_go_by_nearest_class(task, tmp_path):
    page, predictions = report(tmp_path, (task.X, task.y), task.X_target, method="softmax")
    sizes = predictions.query("label == 'unknown'")["nearest_class"].value_counts()
    titles = [text(title).split(" item")[0] for title in section(page, "unknowns").iter("h3")]
    assert sorted(titles) == sorted(f"Nearest to {name} {size}" for name, size in sizes.items())
    assert "marked unknown" in text(page.find(".//h1")) and len(section(page, "map").findall(".//figure")) == 1


def test_contact_sheets_show_the_right_target_images_and_no_source_image(image_folders, tmp_path):
    source, target = image_folders
    (target / "cat" / "cat00.png").write_bytes(b"")
    with pytest.warns(osda.OsdaWarning, match="cannot be read"):
        page, _ = report(tmp_path, source, target, backbone="pixels")
    assert "cat/cat00.png" in text(page.find(".//aside"))
    assert {image.get("alt")[:3] for image in section(page, "unknowns").iter("img")} == {"ant"}
    for image in page.iter("img"):
        shown = Image.open(io.BytesIO(base64.b64decode(image.get("src").partition(",")[2])))
        assert np.array_equal(shown.convert("L"), Image.open(target / image.get("alt")))


def test_a_method_that_takes_raw_images(tmp_path):
    images = np.repeat([10, 180, 250], 8).astype(np.uint8)[:, None, None] * np.ones((4, 4), np.uint8)
    page, _ = report(tmp_path, (images[:16], np.repeat(["dark", "light"], 8)), images, method="brightness")
    audit = pd.read_csv(tmp_path / "run" / "review.csv").query("reason == 'audit'")["id"]
    assert {int(image.get("alt")) for image in section(page, "unknowns").iter("img")} == set(range(16, 24)) - set(audit)
    assert "probabilities" in text(section(page, "map"))
    assert osda.evaluate_run(tmp_path / "run", (images, np.repeat(["dark", "light", "white"], 8))).hos == 1
    assert "no source-only baseline" in text(section(read_report(tmp_path / "run"), "scores"))
    with pytest.raises(osda.InputError, match="reads images itself, and keeps no class statistics"):
        osda.adapt(tmp_path / "run", images)


def test_large_photos_get_fewer_thumbnails_and_are_decoded_small(tmp_path, monkeypatch):
    Image.new("RGB", (4000, 3000), "red").save(photo := tmp_path / "photo.jpg")
    assert affordable(ImageSet([photo] * 5)) == 400
    with photo.open("ab") as file:
        file.truncate(4_000_000)
    assert affordable(ImageSet([photo] * 5)) == 130
    sizes, shrink = [], Image.Image.thumbnail
    monkeypatch.setattr(Image.Image, "thumbnail", lambda image, size: sizes.append(image.size) or shrink(image, size))
    made = thumbnails(ImageSet([photo, tmp_path / "gone.jpg"]), np.array([0, 1, 0]))
    assert sizes == [(500, 375)] and len(made[0].address) < 3000 and made[1] is None


def test_even_thumbnails_of_pure_noise_stay_under_the_size_limit():
    noise = ImageSet([255 * np.random.default_rng(0).integers(2, size=(144, 144), dtype=np.uint8)])
    assert affordable(noise) * len(thumbnails(noise, np.array([0]))[0].address) < 9e6


def test_a_tables_groups_show_the_columns_that_set_them_apart(tmp_path):
    rng = np.random.default_rng(0)
    marks = np.repeat([0, 1, 2, 9], 40)
    table = pd.DataFrame(rng.normal(scale=0.3, size=(160, 12)) + 6 * np.eye(12)[marks]).add_prefix("gene")
    page, _ = report(tmp_path, table[:120].assign(label=[f"type{mark}" for mark in marks[:120]]), table)
    card = section(page, "unknowns").find(".//article")
    (_, marker, *_), (head, first, *_, usual) = map(rows, card.iter("table"))
    assert marker[0] == head[1] == "gene9" and float(marker[3]) > 10
    assert [float(mean) for mean in marker[1:3]] == pytest.approx([6, 0], abs=0.2)
    assert float(first[1]) == pytest.approx(table["gene9"][int(first[0])], abs=0.01)
    assert float(usual[head.index(f"gene{text(card.find('p/b'))[-1]}")]) == pytest.approx(6, abs=0.3)


@pytest.mark.filterwarnings("ignore::osda.OsdaWarning", "error:The run is saved")
@pytest.mark.parametrize(
    ("n_target", "threshold", "phrase"),
    [(1, None, ": 1 item"), (180, 2.0, "No item is marked unknown"), (180, -1e9, "4 of the 4 got no item")],
)
def test_one_row_no_unknowns_and_only_unknowns(task, tmp_path, n_target, threshold, phrase):
    page, _ = report(tmp_path, (task.X, task.y), task.X_target[:n_target], threshold=threshold)
    assert phrase in text(page.find(".//main"))
    osda.evaluate_run(tmp_path / "run", (task.X_target[:n_target], task.y_true[:n_target]))
    html = (tmp_path / "run" / "report.html").read_text()
    assert "Scores against the truth" in html and not re.search(r"\bnan\b|inf%|[:\"]-\d[\d.]*%", html)


def test_a_tables_categories_count_and_its_unused_columns_are_not_shown(task, tmp_path):
    source, target = (pd.DataFrame(X).add_prefix("x") for X in (task.X, task.X_target))
    is_new = np.char.startswith(task.y_true, "new")
    source = source.assign(label=task.y, site=np.resize(["north", "north", "south"], len(source)))
    target = target.assign(site=np.where(is_new, "south", "north"), patient=np.where(is_new, "Noor", "Bob"))
    page, _ = report(tmp_path, source, target)
    markers = rows(section(page, "unknowns").find(".//table"))
    assert ["site = south", "100%"] in [marker[:2] for marker in markers] and "Noor" not in text(page)


def test_genes_of_a_sparse_matrix_are_shown_by_name(tmp_path):
    marks = np.repeat([0, 1, 2, 9], 40)
    X = sparse.csr_array(np.random.default_rng(0).random((160, 12)) + 6 * np.eye(12)[marks])
    cells = Dataset("cells", row_numbers(160), X, marks, columns=np.array([f"gene{n}" for n in range(12)], object))
    page, _ = report(tmp_path, cells.take(np.arange(120)), cells)
    assert rows(section(page, "unknowns").find(".//article"))[1][0] == "gene9"


def test_a_run_from_a_source_model_says_that_its_source_was_synthetic(task, tmp_path):
    osda.train((task.X, task.y), out=tmp_path / "source.osda")
    report(tmp_path, tmp_path / "source.osda", task.X_target)
    osda.evaluate_run(tmp_path / "run", (task.X_target, task.y_true))
    page = read_report(tmp_path / "run")
    assert all("synthetic source samples" in text(section(page, name)).lower() for name in ("map", "scores"))


def test_wide_sparse_input(task, tmp_path):
    X, X_target = (sparse.hstack([rows, sparse.csr_array((len(rows), 3000))]) for rows in (task.X, task.X_target))
    page, _ = report(tmp_path, (X, task.y), X_target)
    ids = section(page, "unknowns").iterfind(".//td[@class='id']")
    assert {task.y_true[int(cell.text)][:3] for cell in ids} == {"new"}


def test_many_classes_and_rows_give_a_small_page_that_says_what_it_sampled(tmp_path):
    rng = np.random.default_rng(0)
    centres, truth = rng.normal(size=(170, 16)), rng.integers(170, size=21_000)
    y = np.repeat(np.arange(150), 3)
    X, X_target = (centres[codes] + 0.1 * rng.normal(size=(len(codes), 16)) for codes in (y, truth))
    with pytest.warns(osda.OsdaWarning):
        page, _ = report(tmp_path, (X, y), X_target, method="wary")
    assert len(page.findall(".//div[@class='count']")) == 150
    osda.evaluate_run(tmp_path / "run", (X_target, truth))
    scores = section(read_report(tmp_path / "run"), "scores")
    assert "scored on a sample of 19," in text(scores) and scores.find(".//img[@class='heat']") is not None
    assert (tmp_path / "run" / "report.html").stat().st_size < 600_000


def test_users_text_stays_text(task, tmp_path):
    markup = '"><script>x</script><!--/scores-->{{ 7*7 }}'
    source, target = (pd.DataFrame(X).add_prefix(markup) for X in (task.X, task.X_target))
    ids = [f"{markup}{row}" for row in range(len(target))]
    report(tmp_path, source.assign(label=np.char.add(markup, task.y)), target.assign(id=ids))
    osda.evaluate_run(tmp_path / "run", pd.DataFrame({"id": ids, "label": np.char.add(markup, task.y_true)}))
    page = read_report(tmp_path / "run")
    assert [script.get("type") for script in page.iter("script")] == ["application/json", "module"]
    assert all(name.startswith(markup) for name in run_data(page)["classes"])
    for name in ("scores", "unknowns", "classes", "review", "map"):
        assert markup in text(section(page, name))


def test_the_verdict_opens_the_page_of_a_method_that_has_one(task, tmp_path):
    page, _ = report(tmp_path, (task.X, task.y), task.X_target[:25])
    trust = json.loads((tmp_path / "run" / "summary.json").read_text())["trust"]
    assert page.find(".//header")[1] is section(page, "verdict")
    assert [text(part) for part in section(page, "verdict").iter() if part.tag in ("h2", "li", "p")] == [
        f"{trust['level'].capitalize()} trust",
        *trust["reasons"],
        trust["advice"],
    ]
    page, _ = report(tmp_path, (task.X, task.y), task.X_target, method="softmax")
    assert section(page, "verdict") is None and section(page, "batches") is None


def test_the_shares_over_the_batches(task, tmp_path, monkeypatch):
    batches = [
        {"name": "may.csv", "n_items": 1000, "shares": {"a": 0.9, "unknown": 0.1}, "groups": {"0": 0.1}},
        {"name": "june", "n_items": 50, "shares": {"a": 0.5, "b": 0.1, "unknown": 0.4}, "groups": {"3": 0.4}},
    ]
    summary = Run.summary
    monkeypatch.setattr(Run, "summary", lambda run: summary(run) | {"batches": batches})
    shown = section(report(tmp_path, (task.X, task.y), task.X_target, method="softmax")[0], "batches")
    assert rows(shown) == [
        ["Batch", "1 may.csv", "2 june"],
        ["Items", "1,000", "50"],
        ["unknown", "10%", "40%"],
        ["Group 3", "0%", "40%"],
        ["Group 0", "10%", "0%"],
        ["a", "90%", "50%"],
        ["b", "\N{EN DASH}", "10%"],
    ]
    assert [bar.get("style") for bar in shown.iter("i")] == ["height:20.00%", "height:80.00%"]


def test_labels_too_many_for_the_page_stay_in_the_command_and_hold_at_any_threshold(pumps, tmp_path, monkeypatch):
    monkeypatch.setattr(subject, "_MOST_GIVEN_CHARACTERS", 100)
    pumps()[:50].replace(["cavitation", "leak"], "unknown").rename("label").to_csv("many.csv")
    page, _ = report(tmp_path, "source.csv", "target.csv", label_column="state", target_labels="many.csv")
    data = run_data(page)
    assert data["given"] == [] and "--target-labels many.csv --target-labels" in data["commands"]["adapt"]
    assert 20 <= min(data["slider"]["unknown"]) < max(data["slider"]["unknown"]) <= 270


@pytest.mark.filterwarnings("ignore::osda.OsdaWarning", "error:The run is saved")
def test_items_that_share_an_id_are_shown_but_cannot_be_labelled(task, tmp_path):
    source, target = (pd.DataFrame(X).add_prefix("x") for X in (task.X, task.X_target))
    ids = np.where(np.char.startswith(task.y_true, "new"), "twin", target.index.astype(str))
    page, _ = report(tmp_path, source.assign(label=task.y), target.assign(id=ids))
    assert "twin" in text(section(page, "unknowns"))
    assert "twin" not in {item["id"] for item in run_data(page)["items"].values()}


def test_a_fault_in_the_report_does_not_cost_the_run(task, tmp_path, monkeypatch):
    monkeypatch.setattr(Wary, "adapted_features", lambda self, X: 1 / 0)
    with pytest.warns(osda.OsdaWarning) as given:
        osda.adapt((task.X, task.y), task.X_target, method="wary", out=tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["files"] == ["model.osda", "predictions.csv", "review.csv", "summary.json"]
    assert "report is missing: ZeroDivisionError" in summary["warnings"][-1] == str(given[-1].message)
