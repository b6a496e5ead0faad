from itertools import combinations

import numpy as np
import pytest
from offline_definitions import COSTS, example, least_by_number, segment_cost, total

from shiftline import InputError
from shiftline.offline import Autoregressive, Mean, Pelt, SeededBinseg, by_number, gates
from shiftline.offline.partition import partition


def check_against_every_partition(name, cost, x, min_size, order=1):
    gaps = np.isnan(x)
    usable = np.flatnonzero(~gaps.any(axis=1) if name == "kernel" else ~gaps.all(axis=1))
    usable = usable[order:] if name == "autoregressive" else usable
    n, edges, whole = len(usable), [*usable, len(x)], segment_cost(name, x, order)

    def definition(start, stop):
        return whole(edges[start], edges[stop])

    least = least_by_number(definition, n, min_size)
    for penalty in (0, 0.3, 2, 8, 30):
        found = Pelt(cost, penalty=penalty, min_size=min_size).detect(x)
        points = [edges.index(point) for point in found.change_points]
        assert np.diff([0, *points, n]).min() >= min_size
        totals = least + penalty * np.arange(len(least))
        reached = total(definition, points, n) + penalty * len(points)
        assert reached == pytest.approx(totals.min(), abs=1e-5)
        rival = totals[1:].min() if points else totals[1]
        assert found.statistic == pytest.approx(least[0] - rival + penalty, abs=1e-5)
    for changes in {*range(min(7, len(least))), len(least) - 1}:
        found = Pelt(cost, n_changes=changes, min_size=min_size).detect(x)
        points = [edges.index(point) for point in found.change_points]
        assert len(points) == changes
        assert np.diff([0, *points, n]).min() >= min_size
        assert total(definition, points, n) == pytest.approx(least[changes], abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", COSTS)
def test_finds_the_least_total(name, seed):
    rng = np.random.default_rng(seed)
    x, _ = example(name, rng, rng.integers(45, 75), 1 + seed % 2, seed % 4, rng.uniform(0.5, 3))
    if seed % 4 == 1:
        x[rng.random(len(x)) < 0.15, 1] = np.nan
    if seed in (2, 7) and name != "autoregressive":
        x = x.round()
    check_against_every_partition(name, COSTS[name], x, int(rng.choice([1, 1, 2, 3, 7])))


def test_higher_autoregressive_order():
    x, _ = example("autoregressive", np.random.default_rng(0), 70)
    check_against_every_partition("autoregressive", Autoregressive(3), x, 8, order=3)


def test_pruning_respects_the_minimum_length():
    x = np.array([4, 5, 3, 5, 5, 1, 5, 5, 4, 2, 5, 5.0])
    cost = segment_cost("mean", x)
    allowed = [
        points
        for count in range(4)
        for points in combinations(range(3, 10), count)
        if np.diff([0, *points, 12]).min() >= 3
    ]
    assert min(allowed, key=lambda points: total(cost, points, 12) + len(points)) == ()
    for data, scale in (x, 1), (np.c_[x, x], 2**0.5):
        assert Pelt(Mean(scale), penalty=1, min_size=3).detect(data).change_points == ()


def test_a_huge_value_does_not_derail_the_search_by_number(monkeypatch):
    monkeypatch.setattr(by_number, "_MOST_UPDATES", 1)  # Only tuning the penalty can succeed.
    x = np.random.default_rng(0).normal(size=400) + np.repeat([0, 20, 24, 21], 100)
    x[50] = 1e12
    assert Pelt(n_changes=3).detect(x).change_points == (50, 51, 100)


def unpruned(problem, penalty, min_size):
    best = np.r_[-penalty, np.full(len(problem), np.inf)]
    for start in range(len(problem) - min_size + 1):
        totals = best[start] + penalty + problem.running_loss(start, len(problem) - start)[0]
        best[start + min_size :] = np.minimum(best[start + min_size :], totals[min_size:])
    return best


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", COSTS)
def test_long_series_match_the_unpruned_recursion_at_every_sample(name, seed):
    rng = np.random.default_rng(seed)
    n, columns = (700, 1) if name == "kernel" else (2500, 1 + seed % 2)
    x, _ = example(name, rng, n, columns, [0, 2, 30][seed % 3], rng.choice([0.15, 0.4, 2]))
    problem = COSTS[name].prepare(x, np.arange(n))
    penalty, min_size = problem.penalty * rng.choice([0.4, 1, 3]), rng.choice([1, 5, 60])
    best, _ = partition(problem, float(penalty), int(min_size))
    np.testing.assert_allclose(best, unpruned(problem, penalty, min_size), atol=1e-6)


def unpruned_by_number(problem, changes, min_size):
    """The least loss of any segmentation that has a change at each place."""
    n = len(problem)
    table = np.full((n + 1, n + 1), np.inf)
    for start in range(n - min_size + 1):
        table[start, start + min_size :] = problem.running_loss(start, n - start)[0, min_size:]
    heads, tails = [table[0]], [table[:, n]]
    for _ in range(changes - 1):
        heads.append((heads[-1][:, None] + table).min(axis=0))
        tails.append((table + tails[-1]).min(axis=1))
    return (np.array(heads) + tails[::-1]).min(axis=0)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", COSTS)
def test_every_route_by_number_matches_the_unpruned_recursion(name, seed, monkeypatch):
    monkeypatch.setattr(by_number, "_FIRST_GATES", 4)
    monkeypatch.setattr(by_number, "_UPDATES_PER_SAMPLE", seed % 2 * 30)
    rng = np.random.default_rng(seed)
    n, columns = (500, 1) if name == "kernel" else (600, 1 + seed % 2)
    x, _ = example(name, rng, n, columns, [0, 6, 11][seed % 3], rng.choice([1, 3, 8]))
    problem = COSTS[name].prepare(x, np.arange(n))
    for changes in 2, 5, 8:
        min_size = int(rng.choice([1, 5, 40]))
        through = unpruned_by_number(problem, changes, min_size)
        points, gain = by_number.best_with_changes(problem, changes, min_size)
        assert len(points) == changes and np.diff([0, *points, len(problem)]).min() >= min_size
        for loss in by_number._loss(problem, points), problem.total_loss - gain:
            assert loss == pytest.approx(through.min(), abs=1e-6)
        lows = np.unique([1, *rng.integers(1, len(problem), rng.choice([5, 40, 400]))])
        runs = np.c_[lows, np.r_[lows[1:], len(problem)] - 1]
        prefixes, _ = partition(problem, problem.penalty, 1)
        bounds = gates.lower_bounds(problem, runs, prefixes, changes, min_size)
        assert (bounds <= np.minimum.reduceat(through, lows) + 1e-6).all()


def test_a_few_of_many_changes_need_no_high_penalty(monkeypatch):
    monkeypatch.setattr(by_number, "_tune", None)
    x = np.random.default_rng(0).normal(size=50_000) * np.repeat([1, 2, 30, 15, 1], 10_000)
    points = Pelt("variance", n_changes=2).detect(x).change_points
    np.testing.assert_allclose(points, [20_000, 40_000], atol=5)


def test_too_many_rivals_name_a_penalty(monkeypatch):
    monkeypatch.setattr(by_number, "_MOST_UPDATES", 1)
    x = np.repeat([0.0, 9, 0, 9, 0], [50, 5, 50, 4, 50])
    with pytest.raises(InputError, match=r"penalty=.*SeededBinseg"):
        Pelt(n_changes=3).detect(x)


@pytest.mark.parametrize("seed", range(40))
def test_screening_keeps_the_optimum(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.geometric(rng.choice([0.01, 0.1, 0.3]), 300)
    x = np.repeat(rng.normal(0, rng.choice([0.3, 1, 4]), 300), lengths)[:3000]
    x = x + [rng.normal(size=len(x)), rng.standard_t(2, len(x)), 0][seed % 3]
    x = x.round() if seed % 4 == 0 else x
    penalty = rng.choice([0.5, 4, 15, 80])
    points = Pelt(Mean(1), penalty=penalty).detect(x).change_points
    best, _ = partition(Mean(1).prepare(x[:, None], np.arange(len(x))), float(penalty), 1)
    reached = total(segment_cost("mean", x), points, len(x)) + penalty * len(points)
    assert reached == pytest.approx(best[-1])


@pytest.mark.parametrize("name", COSTS)
def test_both_searches_agree_on_one_change(name):
    x, _ = example(name, np.random.default_rng(1), 300, 2, changes=1)
    exact, seeded = (search(name, n_changes=1).detect(x) for search in (Pelt, SeededBinseg))
    assert exact.change_points == seeded.change_points
