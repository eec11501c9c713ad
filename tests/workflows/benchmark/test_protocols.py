from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from osda.core.arrays import class_means
from osda.core.errors import InputError
from osda.data.arrays import from_arrays
from osda.data.protocols import Blobs, Protocol
from osda.workflows.benchmark.config import read_config
from osda.workflows.benchmark.sampling import draw_sample

CONFIGS = Path(__file__).parents[3] / "configs"
DOMAINS = {name: from_arrays(name, np.zeros((600, 1)), np.repeat(list("abcdef"), 100)) for name in "STU"}


def sample(task="S>T", openness=None, seed=0, **keys):
    protocol = Protocol.model_validate({"name": "p", "tasks": [task], "known": ["a", "b"], **keys})
    split = protocol.split(0, DOMAINS["S"], DOMAINS["T"])
    return draw_sample(protocol, protocol.all_tasks[0], split, openness, DOMAINS, seed)


def counts(dataset):
    return dict(Counter(dataset.labels.tolist()))


def test_classes_take_their_parts_and_the_order_tells_nothing():
    drawn = sample(source_unknown=["c"], unknown=["d"])
    assert counts(drawn.source) == dict.fromkeys("abc", 100) and counts(drawn.target) == dict.fromkeys("abd", 100)
    assert set(drawn.target.labels[:20]) == set("abd")
    assert set(sample(source_unknown=["c"]).target.labels) == set("abdef")
    assert set(sample(unknown=[]).target.labels) == set("ab")


def test_source_only_classes_are_learnt_and_never_in_the_target():
    drawn = sample(source_only=["c"], source_unknown=["d"], labelled_per_class=1, openness=0.5)
    assert set(drawn.source.labels) == set("abcd") and set(drawn.target.labels) == set("abef")
    assert sorted(drawn.target.labels[drawn.is_told]) == ["a", "b"]


@pytest.mark.parametrize("part", ["known", "unknown", "source_unknown"])
def test_a_source_only_class_has_no_other_part(part):
    with pytest.raises(ValueError, match="'C' cannot be source-only"):
        sample(source_only=["C"], **{part: ["c"]})


def test_the_seed_decides_the_rows():
    first, again, other = (sample(target_rows=30, seed=seed).target.ids.tolist() for seed in (0, 0, 1))
    assert first == again and set(first) != set(other) and len(first) == 30


def test_source_caps():
    assert counts(sample(source_rows=10).source) == {"a": 5, "b": 5}
    assert counts(sample(source_rows_per_class=8).source) == {"a": 8, "b": 8}


@pytest.mark.parametrize(
    ("caps", "sizes"), [({}, [68, 266, 266]), ({"source_rows": 50, "target_rows": 100, "test_rows": 70}, [50, 100, 70])]
)
def test_a_domain_in_several_parts_shares_no_row(caps, sizes):
    drawn = sample("S>S>S", **caps)
    parts = [set(part.ids) for part in (drawn.source, drawn.target, drawn.test)]
    assert list(map(len, parts)) == sizes and len(set.union(*parts)) == sum(sizes)


@pytest.mark.parametrize(
    ("openness", "n_known", "n_unknown"), [(0, 200, 0), (0.5, 200, 200), (0.9, 44, 400), (1, 0, 400)]
)
def test_openness(openness, n_known, n_unknown):
    is_known = np.isin(sample(openness=openness).target.labels, ["a", "b"])
    assert (is_known.sum(), (~is_known).sum()) == (n_known, n_unknown)


def test_stress_cases():
    half = sample(missing=0.5)
    assert len(set(half.target.labels) & {"a", "b"}) == 1 and set(half.source.labels) == {"a", "b"}
    assert set(sample(missing=1).target.labels) == set("cdef")
    assert sorted(counts(sample(imbalance=20, unknown=["c"]).target).values()) == [5, 23, 100]
    assert set(Counter(sample(copies=3, target_rows=10).target.ids).values()) == {3}


def test_only_known_classes_are_labelled():
    drawn = sample(labelled_per_class=3)
    assert sorted(drawn.target.labels[drawn.is_told]) == list("aaabbb")


def test_random_splits_are_fixed_and_differ():
    keys = {"name": "p", "domains": ["S", "T"], "random_splits": {"count": 2, "known": 3, "source_unknown": 1}}
    first, again, second = (Protocol(**keys).split(number, DOMAINS["S"], DOMAINS["T"]) for number in (0, 0, 1))
    assert first == again != second
    assert sorted(first.known + first.source_unknown + first.unknown) == list("abcdef") and len(first.known) == 3


def test_random_splits_may_have_source_only_classes():
    keys = {"name": "p", "domains": ["S", "T"], "random_splits": {"count": 1, "known": 2, "source_only": 3}}
    split = Protocol(**keys).split(0, DOMAINS["S"], DOMAINS["T"])
    assert len(split.source_only) == 3 and sorted(split.known + split.source_only + split.unknown) == list("abcdef")


@pytest.mark.parametrize("part", ["known", "unknown", "source_unknown", "source_only"])
def test_a_class_that_the_data_lacks_is_refused(part):
    with pytest.raises(InputError, match="has no class 'z'"):
        sample(**{part: ["z"]})


def test_blobs_lie_as_far_apart_as_asked():
    source, target = Blobs(rows_per_class=2000, shift=2).draw(0).values()
    before, after = (class_means(part.items, part.labels, 5) for part in (source, target))
    assert pdist(before).min() > 9.8
    assert np.linalg.norm(after - before, axis=1) == pytest.approx(2, abs=0.15)


def test_the_shipped_configs_have_the_published_splits():
    configs = {path.stem: read_config(path) for path in CONFIGS.glob("*.yaml")}
    sizes = {
        protocol.name: (len(protocol.all_tasks), len(split.known), len(split.source_unknown), len(split.unknown or []))
        for name in ("office31", "office-home", "visda", "digits")
        for protocol in configs[name].protocols
        for split in protocol.splits
    }
    assert sizes == {
        "office31-standard": (6, 10, 0, 11),
        "office31-busto": (6, 10, 10, 11),
        "office31-20-11": (6, 20, 0, 11),
        "office-home": (12, 25, 0, 0),
        "visda": (1, 6, 0, 6),
        "digits": (2, 5, 0, 5),
    }


@pytest.mark.parametrize(
    ("data", "n_tasks", "sizes", "last_shared"),
    [
        ("office31", 6, [(10, 10, 11), (10, 0, 11), (10, 21, 0), (31, 0, 0)], "projector"),
        ("office-home", 12, [(10, 5, 50), (25, 0, 40), (25, 40, 0), (65, 0, 0)], "Candles"),
        ("visda", 1, [(6, 3, 3), (6, 0, 6), (6, 6, 0), (12, 0, 0)], "knife"),
        ("domainnet", 6, [(150, 50, 145), (150, 0, 195), (150, 195, 0), (345, 0, 0)], "hot_air_balloon"),
    ],
)
def test_the_four_settings_of_universal_adaptation(data, n_tasks, sizes, last_shared):
    by_name = {protocol.name: protocol for protocol in read_config(CONFIGS / "universal.yaml").protocols}
    protocols = [by_name[f"{data}-{setting}"] for setting in ("open-partial", "open-set", "partial", "closed")]
    splits = [split for protocol in protocols for split in protocol.splits]
    assert [(len(set(s.known)), len(set(s.source_only)), len(set(s.unknown))) for s in splits] == sizes
    assert {len(protocol.all_tasks) for protocol in protocols} == {n_tasks}
    assert not any(split.source_unknown for split in splits) and splits[0].known[-1] == last_shared
    assert all({*split.in_source, *split.unknown} <= set(splits[-1].known) for split in splits)
