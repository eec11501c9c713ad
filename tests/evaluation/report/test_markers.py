from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from osda.data.dataset import Dataset, row_numbers
from osda.evaluation.report.columns import Table
from osda.evaluation.report.markers import find_markers
from osda.evaluation.report.words import word_measures


def markers(items, *groups):
    table = Table.of(Dataset("target", row_numbers(items.shape[0]), items), None)
    return find_markers(table.measures, items.shape[1], [np.array(rows) for rows in groups], items.shape[0], most=4)


def test_effect_sizes_of_a_table_worked_by_hand():
    table = pd.DataFrame(
        {
            "less": [0, 2, np.nan, 10, 12, 10, 12],
            "time": 1.7e12 + np.array([3, 5, 4, 0, 2, 0, 2]),
            "site": ["a", "a", "a", "a", "b", "b", "b"],
            "same": 0.1,
            "empty": np.nan,
        }
    )
    (found,) = markers(table, [0, 1, 2])
    assert [(each.name, each.inside, each.outside, each.effect) for each in found] == [
        ("time", 1.7e12 + 4, 1.7e12 + 1, pytest.approx(3 / np.sqrt((2 / 3 + 1) / 2))),
        ("site = a", 1, 0.25, pytest.approx(0.75 / np.sqrt(3 / 32))),
        ("less", 1, 11, pytest.approx(-10)),
    ]


def test_the_rest_keeps_its_make_up_when_it_is_sampled():
    sizes = [100, 45_000, 5_000]
    X = np.repeat([[50.0], [0], [10]], sizes, axis=0)
    small, _ = markers(X, range(100), range(100, 45_100))
    assert (small[0].name, small[0].inside, small[0].outside) == ("column 0", 50, pytest.approx(1))


def test_a_marker_among_a_million_sparse_columns():
    X = sparse.csr_array((np.ones(20), (np.arange(20), np.repeat([999_999, 5], 10))), shape=(40, 10**6))
    assert markers(X, range(10))[0][0].name == "column 999999"


def test_a_group_that_is_the_whole_target_has_no_marker():
    assert markers(np.random.default_rng(0).random((9, 3)), range(9)) == [[]]


@pytest.mark.parametrize(
    ("own", "word"), [("The REFUND, please!", "refund"), ("退款。", "退款"), ("वापसी please", "वापसी")]
)
def test_telling_words(own, word):
    texts = pd.Series([own, own, own, "please", "my card, please", "a card please", None, "please"])
    (found,) = find_markers(partial(word_measures, texts), 100, [np.arange(4)], 8, most=1)
    assert [(each.name, each.inside, each.outside) for each in found] == [(word, 0.75, 0)]
