import pytest

import osda
from tests.evaluation.report.reading import read_report, rows, section


def test_adaptation_beats_the_source_only_baseline(tmp_path):
    scores = osda.demo(tmp_path)
    assert scores["adapted"].hos > max(0.75, scores["source only"].hos + 0.1)
    assert sorted(path.name for path in (tmp_path / "source").iterdir()) == list("012345")
    hos = rows(section(read_report(tmp_path / "run"), "scores"))[1]
    assert hos[1:3] == [f"{100 * scores[name].hos:.1f}" for name in ("adapted", "source only")]

    for name in ("truth.csv", "target/0007.png", "run/predictions.csv"):
        written = (tmp_path / name).read_bytes()
        (tmp_path / name).write_text("mine")
        with pytest.raises(osda.InputError, match=name):
            osda.demo(tmp_path)
        (tmp_path / name).write_bytes(written)


def test_the_demo_leaves_other_peoples_folders_alone(tmp_path):
    (tmp_path / "source").mkdir()
    with pytest.raises(osda.InputError, match="not from an earlier demo"):
        osda.demo(tmp_path)
