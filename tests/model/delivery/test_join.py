import codecs
import json
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl.chart import BarChart, Reference
from pyarrow import parquet
from scipy import sparse

import osda
from osda.data.predictions import read_predictions
from osda.data.writing import workbooks

pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")

ADDED = ["osda_label", "osda_confidence", "osda_unknown_score", "osda_nearest_class", "osda_group"]
FORMATS = {".csv": b"", ".tsv": b"", ".parquet": b"PAR1", ".xlsx": b"PK", ".h5ad": b"\x89HDF", ".jsonl": b"{"}
LABELS = ["=left", "007", "=left"]
TARGET = pd.DataFrame(
    {
        "id": ["001", "002", "-a"],
        "a": [-5.0, 5.0, -4.123456789012345],
        "b": [0.25, 0.5, 0.1 + 0.2],
        "serial": [1234567890123456789, 2, 3],
        "note": ["=1+1", 'two\n"lines", é', None],
        "label": ["mine", "NA", "mine"],
    }
)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    return table.assign(a=table["a"] + np.tile([-5, 5], 30), label=["=left", "007"] * 30)


@pytest.fixture
def model(source):
    return osda.train(source, threshold=1, out="m.osda")


def saved(suffix):
    writers = {
        ".csv": lambda path: TARGET.to_csv(path, index=False),
        ".tsv": lambda path: TARGET.to_csv(path, index=False, sep="\t"),
        ".parquet": TARGET.to_parquet,
        ".jsonl": lambda path: TARGET.to_json(path, orient="records", lines=True),
        ".xlsx": lambda path: TARGET.astype({"serial": str}).replace("=1+1", "x").to_excel(path, index=False),
    }
    writers[suffix](f"t{suffix}")
    return f"t{suffix}"


@pytest.mark.parametrize("suffix", FORMATS)
def test_predictions_are_of_the_format_named_and_are_read_back(model, suffix):
    predicted = model.predict(TARGET, out=f"p{suffix}")
    assert Path(f"p{suffix}").read_bytes().startswith(FORMATS[suffix])
    read = read_predictions(Path(f"p{suffix}"))
    assert read["id"].tolist() == ["001", "002", "-a"] and read["label"].tolist() == LABELS
    np.testing.assert_allclose(read["confidence"], predicted["confidence"], rtol=1e-9)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("own", [".csv", ".tsv", ".parquet", ".xlsx", ".jsonl"])
def test_any_table_is_joined_in_any_format_and_can_be_scored(model, own, suffix):
    before = Path(saved(own)).read_bytes()
    model.predict(f"t{own}", out=f"j{suffix}", join=True)
    read = read_predictions(Path(f"j{suffix}"))
    assert read["id"].tolist() == ["001", "002", "-a"] and read["label"].tolist() == LABELS
    assert Path(f"t{own}").read_bytes() == before
    joined = {
        ".csv": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
        ".tsv": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False, sep="\t"),
        ".xlsx": lambda path: pd.read_excel(path, dtype=str, keep_default_na=False),
        ".parquet": pd.read_parquet,
        ".jsonl": lambda path: pd.DataFrame(map(json.loads, Path(path).read_bytes().splitlines())),
        ".h5ad": lambda path: anndata.read_h5ad(path).obs,
    }[suffix](f"j{suffix}")
    assert list(joined) == [*TARGET, *ADDED] and joined["label"].tolist() == ["mine", "NA", "mine"]
    assert str(joined["serial"].iloc[0]) == "1234567890123456789" and joined["note"].iloc[1] == 'two\n"lines", é'
    assert own == ".jsonl" or float(joined["a"].iloc[2]) == -4.123456789012345


def test_a_spreadsheets_csv_keeps_every_character_and_a_second_join_replaces_the_answers(model):
    lines = ["Bericht für Mai", "", "id;a;b;Datum", '007;-5,50;1,0;"01.05.2024"', "", "008;5,00;0,5", "Total;-0,5;1,5;"]
    Path("t.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    model.predict("t.csv", out="j.csv", join=True)
    assert Path("j.csv").read_bytes().startswith(codecs.BOM_UTF8)
    joined = Path("j.csv").read_bytes().decode("utf-8-sig").split("\r\n")
    assert joined[:3] == [*lines[:2], ";".join([lines[2], *ADDED])] and joined[4] == ""
    assert joined[3].startswith(f"{lines[3]};'=left;0,9") and joined[5].startswith(f"{lines[5]};;007;0,9")
    assert joined[6].strip() == f"{lines[6]};;;;;"
    with pytest.warns(osda.OsdaWarning, match="already has 'osda_label'"):
        model.predict("j.csv", out="again.csv", join=True)
    assert Path("again.csv").read_bytes() == Path("j.csv").read_bytes()
    typed = model.predict("t.csv", join=True)
    assert typed.iloc[0, :4].tolist() == ["007", -5.5, 1.0, "01.05.2024"]


def test_a_header_from_r_and_columns_after_old_answers_stay_in_line(model):
    Path("r.tsv").write_text("a\tb\nx\t-5.5\t0.5\ny\t5.5\t0.5\n")
    model.predict("r.tsv", out="r-joined.tsv", join=True)
    assert pd.read_csv("r-joined.tsv", sep="\t").loc["y", ["a", "osda_label"]].tolist() == [5.5, "007"]
    Path("t.csv").write_text("id,a,b,osda_label,checked\nx,5.5,0.5,old,yes\n")
    model.predict("t.csv", out="j.csv", join=True)
    assert Path("j.csv").read_text().startswith(f"id,a,b,checked,{','.join(ADDED)}\nx,5.5,0.5,yes,007,")


def test_ids_that_a_reader_would_not_find_get_a_column(model):
    model.predict(TARGET.assign(pump=["p", "q", "r"]), id_column="pump", out="j.csv", join=True)
    assert read_predictions(Path("j.csv"))["id"].tolist() == ["p", "q", "r"]


def test_a_workbook_keeps_its_sheets_charts_formats_and_computed_values(model):
    book = openpyxl.Workbook()
    book.active["A1"], sheet = "cover", book.create_sheet("data")
    for row in (["May"], [], ["id", "a", "b", "day"], ["007", -5, "=1/2", date(2024, 5, 1)], [], ["008", 5, 0.5]):
        sheet.append(row)
    sheet["B4"].number_format, chart = "0.00", BarChart()
    chart.add_data(Reference(sheet, 2, 4, 2, 6))
    sheet.add_chart(chart)
    book.save("uncomputed.xlsx")
    with zipfile.ZipFile("uncomputed.xlsx") as old, zipfile.ZipFile("t.xlsx", "w") as new:
        parts = {
            name: old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v></v>", b"<v>0.5</v>")
            for name in old.namelist()
        }
        for name, content in parts.items():
            new.writestr(name, content)
    model.predict("t.xlsx", out="once.xlsx", join=True)
    model.predict("once.xlsx", out="j.xlsx", join=True)
    with zipfile.ZipFile("j.xlsx") as joined:
        assert [name for name in parts if joined.read(name) != parts[name]] == ["xl/worksheets/sheet2.xml"]
    sheet = openpyxl.load_workbook("j.xlsx", data_only=True)["data"]
    assert [cell.value for cell in sheet[3]] == ["id", "a", "b", "day", *ADDED] and sheet["E6"].value == "007"
    assert [cell.value for cell in sheet[4][:5]] == ["007", -5, 0.5, datetime(2024, 5, 1), "=left"]
    assert sheet["B4"].number_format == "0.00" and sheet["E4"].data_type == "s"
    assert openpyxl.load_workbook("j.xlsx")["data"]["C4"].value == "=1/2"


def test_text_and_dates_in_a_new_workbook(model):
    days = pd.to_datetime(["2024-05-01 12:30", "1850-01-01 00:00", None])
    model.predict(TARGET.assign(day=days, zoned=days.tz_localize("UTC"), odd="\x07<&"), out="j.xlsx", join=True)
    sheet = openpyxl.load_workbook("j.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2][3:5]] == [("1234567890123456789", "s"), ("=1+1", "s")]
    assert [cell.value for cell in sheet["G"][1:]] == [datetime(2024, 5, 1, 12, 30), "1850-01-01 00:00:00", None]
    assert sheet["H2"].value == "2024-05-01 12:30:00+00:00" and sheet["C4"].value == 0.1 + 0.2
    assert sheet["I2"].value == "_x0007_<&"
    model.predict(TARGET, out="j.csv", join=True)
    assert ",'=1+1," in Path("j.csv").read_text(encoding="utf-8")


def test_parquet_keeps_its_types_and_metadata(model):
    table = pa.table(
        {
            "a": pa.array([-5, 5], pa.float32()),
            "b": pa.array([0, 1], pa.int8()),
            "big": [2**62 + 1, None],
            "price": [Decimal("1.10"), None],
            "blob": [b"\xff", b""],
        },
        metadata={"origin": "lab"},
    )
    parquet.write_table(table, "t.parquet")
    model.predict("t.parquet", out="once.parquet", join=True)
    model.predict("once.parquet", out="j.parquet", join=True)
    joined = parquet.read_table("j.parquet")
    assert joined.column_names[5:] == ADDED and joined.select(range(5)).equals(table, check_metadata=True)
    with pytest.raises(osda.InputError, match="bytes in the column 'blob'"):
        model.predict("t.parquet", out="j.csv", join=True)


def test_a_data_frame_is_joined_by_position_and_left_as_it_was(model):
    frame = TARGET.astype({"label": "category"}).set_axis([7, 7, 2])
    joined = model.predict(frame, join=True)
    pd.testing.assert_frame_equal(joined.drop(columns=ADDED), frame)
    assert joined["osda_label"].tolist() == LABELS and list(frame) == list(TARGET)


def test_anndata_keeps_all_that_it_holds(source, run_osda):
    def cells(table, **obs):
        X, obs = sparse.csr_matrix(table[["a", "b"]].to_numpy(np.float32)), pd.DataFrame(obs).rename(index="c{}".format)
        return anndata.AnnData(X, obs, layers={"spliced": 2 * X}, obsm={"X_umap": X.toarray()}, uns={"lab": "A"})

    target = cells(TARGET, donor=["01", "01", "02"], age=np.int8([1, 2, 3]))
    anndata.io.write_h5ad("t.h5ad", target.copy())
    model = osda.adapt(
        cells(source, label=source["label"]), "t.h5ad", method="softmax", threshold=1, out="run", join=True
    )
    assert run_osda("predict", "run", "run/predictions-joined.h5ad", "--out", "j.h5ad", "--join").code == 0
    model.predict(target, out="memory.h5ad", join=True)
    for joined in (anndata.read_h5ad("j.h5ad"), anndata.read_h5ad("memory.h5ad"), model.predict(target, join=True)):
        assert list(joined.obs) == ["donor", "age", *ADDED] and joined.obs["osda_label"].tolist() == LABELS
        assert joined.obs["age"].dtype == np.int8 and joined.uns == {"lab": "A"} and "X_umap" in joined.obsm
        assert (joined.layers["spliced"] != 2 * target.X).nnz == (joined.X != target.X).nnz == 0
    assert list(target.obs) == ["donor", "age"] and anndata.read_h5ad("memory.h5ad").obs["donor"].dtype == object
    model.predict("t.h5ad", out="obs.csv", join=True)
    assert (
        read_predictions(Path("obs.csv"))["id"].tolist()
        == read_predictions(Path("j.h5ad"))["id"].tolist()
        == ["c0", "c1", "c2"]
    )


def test_adapt_joins_in_the_targets_format_and_a_rerun_leaves_no_stale_copy(source, run_osda):
    source.to_csv("s.csv", index=False)
    command = "adapt", "s.csv", saved(".tsv"), "--method", "softmax", "--threshold", "1", "--no-report", "--out", "run"
    assert "predictions-joined.tsv" in run_osda(*command, "--join").out
    Path("truth.csv").write_text("id,label\n-a,=left\n002,007\n001,007\n")
    scored = run_osda("evaluate", "run/predictions-joined.tsv", "truth.csv", "--json")
    assert json.loads(scored.out)["os_star"] == 0.75
    assert run_osda(*command).code == 0 and not list(Path("run").glob("*joined*"))


def test_an_unreadable_image_keeps_its_row(image_folders, source):
    model = osda.train(image_folders[0], backbone="pixels", threshold=1)
    Path("target/cat/cat00.png").write_bytes(b"broken")
    Path("t.csv").write_text("file,shelf\ntarget/cat/cat00.png,01\ntarget/dog/dog00.png,02\n")
    for suffix in FORMATS:
        model.predict("t.csv", out=f"j{suffix}", join=True)
        assert read_predictions(Path(f"j{suffix}"))["label"].fillna("").tolist() == ["", "dog"]
    assert Path("j.csv").read_text().splitlines()[1] == "target/cat/cat00.png,01,,,,,"


def test_what_cannot_be_written_is_refused_before_any_work(model, npz_files, image_folders, run_osda, monkeypatch):
    monkeypatch.setattr(type(model.encoder), "encode", None)
    for target in (npz_files[1], image_folders[1]):
        refused = run_osda("adapt", "absent", target, "--out", "run", "--join")
        assert refused.code == 2 and "--join adds columns to a table" in refused.err
    with pytest.raises(osda.InputError, match="a cell of 32,768 characters"):
        model.predict(TARGET.assign(note="x" * 32_768), out="j.xlsx", join=True)
    monkeypatch.setattr(workbooks, "MOST_ROWS", 3)
    for join in (True, False):
        with pytest.raises(osda.InputError, match="would have 4 rows"):
            model.predict(TARGET, out="j.xlsx", join=join)
    assert "also an input" in run_osda("predict", "m.osda", saved(".csv"), "--out", "t.csv", "--join").err
    assert not list(Path().glob("j.*")) and not Path("run").exists()


def test_a_table_that_changes_during_the_fit_is_not_joined(source, monkeypatch):
    fit = osda.Softmax._fit
    monkeypatch.setattr(osda.Softmax, "_fit", lambda *given: (TARGET[1:].to_csv("t.csv"), fit(*given)))
    with pytest.warns(osda.OsdaWarning, match="has changed since it was read"):
        osda.adapt(source, saved(".csv"), method="softmax", out="run", join=True, report=False)
    assert Path("run/model.osda").exists() and not list(Path("run").glob("*joined*"))
