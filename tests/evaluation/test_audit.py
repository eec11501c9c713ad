import numpy as np
import pytest
from scipy import stats

import osda
from osda.evaluation.audit import share_interval


def test_intervals_of_a_share():
    assert share_interval(3, 10, 10) == (0.3, 0.3)
    # Two draws from five: with three marked, neither is drawn one time in ten; with four, one always is.
    assert share_interval(0, 2, 5) == (0, 0.6)
    exact = stats.binomtest(45, 60).proportion_ci(0.9)
    assert share_interval(45, 60, 10**6) == pytest.approx(tuple(exact), abs=1e-4)


@pytest.mark.parametrize(("n_drawn", "n_population"), [(7, 9), (11, 37), (60, 500)])
def test_the_interval_of_a_share_holds_the_totals_that_scipy_finds_plausible(n_drawn, n_population):
    totals = np.arange(n_population + 1)
    law = stats.hypergeom(n_population, totals, n_drawn)
    for found in (0, 1, n_drawn // 2, n_drawn):
        plausible = totals[(law.sf(found - 1) > 0.05) & (law.cdf(found) > 0.05)] / n_population
        assert share_interval(found, n_drawn, n_population) == (plausible[0], plausible[-1])


def test_the_interval_of_hos_covers_when_most_classes_are_seen_once_or_never():
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(1500) < 0.3, -1, rng.integers(30, size=1500))
    predicted = np.where(rng.random(1500) < rng.beta(2, 1, 31)[truth], truth, 0)
    hos, intervals = osda.evaluate(truth, predicted, range(30)).hos, []
    for rows in (rng.choice(1500, 60, replace=False) for _ in range(100)):
        intervals.append(osda.Audit.of(osda.evaluate(truth[rows], predicted[rows], range(30)), 1500).hos_interval)
    low, high = np.transpose(intervals)
    assert np.mean((low <= hos) & (hos <= high)) >= 0.85 and np.mean(high - low) < 0.3
