import pytest

import osda


def test_adaptation_beats_the_source_only_baseline(tmp_path):
    scores = osda.demo(tmp_path)
    assert scores["adapted"].hos > max(0.75, scores["source only"].hos + 0.1)
    assert sorted(path.name for path in (tmp_path / "source").iterdir()) == list("012345")


def test_the_demo_leaves_other_peoples_folders_alone(tmp_path):
    (tmp_path / "source").mkdir()
    with pytest.raises(osda.InputError, match="not from an earlier demo"):
        osda.demo(tmp_path)
