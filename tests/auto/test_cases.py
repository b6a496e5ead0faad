"""Series whose right answer is known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.signal import lfilter

from shiftline import detect


@pytest.fixture
def n():
    return np.random.default_rng(0).normal


def width(change):
    return change.interval[1] - change.interval[0]


@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9), (-1e200, 0), (1e-200, 0)]
)
def test_unit_and_offset_do_not_matter(n, scale, offset):
    x = 1e3 * (n(size=600) + np.repeat([0, 4, 0], 200))
    found = detect(x * scale + offset)
    assert found.change_points == (200, 400)
    assert found.regimes == ("A", "B", "A")
    assert np.log(found.p_values) == approx(np.log(detect(x).p_values), rel=1e-3)
    assert (found.changes[0].after - offset) / scale == approx(x[200:400].mean(), rel=1e-3)


def test_noise_has_no_change(n):
    found = detect(n(size=300))
    assert (found.changes, found.drift, found.events, found.seasons) == ((), (), (), {})
    assert found.p_value > 0.05


def test_a_small_change_after_a_large_one_has_a_wider_interval(n):
    large, small = detect(n(size=600) + np.repeat([0, 5, 5.6], 200)).changes
    assert (large.index, width(large)) == (200, 0)
    assert small.interval[0] <= 400 <= small.interval[1]
    assert 10 < width(small) < 100


def test_a_gap_is_reported_and_moves_no_index(n):
    x = n(size=1000) + 5 * (np.arange(1000) >= 500)
    x[200] = np.nan
    found = detect(x)
    assert found.change_points == (500,)
    assert [(gap.start, gap.stop) for gap in found.gaps] == [(200, 201)]


def test_a_step_without_noise_is_exact():
    (change,) = detect(np.repeat([0.0, 9], [23, 27])).changes
    assert (change.index, change.interval, change.before) == (23, (23, 23), 0)
    assert change.after == approx(9)


def test_a_bend_is_one_change_of_slope(n):
    (change,) = detect(abs(np.arange(200.0) - 120) + n(size=200)).changes
    assert (change.index, change.kind) == (approx(120, abs=2), "slope")
    assert (change.before, change.after) == approx((-1, 1), abs=0.02)


def test_a_stuck_sensor(n):
    found = detect(np.r_[n(size=100), np.zeros(100), n(size=100)])
    assert [(c.index, c.kind) for c in found.changes] == [
        (100, "stuck sensor"),
        (200, "stuck sensor"),
    ]
    assert found.regimes == ("A", "B", "A")


def test_a_trend_on_an_uneven_clock_is_no_change(n):
    t = np.r_[0:500:10, 500:600]
    x = 0.1 * t + n(size=150)
    for found in (
        detect(x, time=t),
        detect(pd.Series(x, t)),
        detect(pd.DataFrame({"t": t, "x": x})),
    ):
        assert (found.changes, found.drift, found.gaps) == ((), (), ())
    assert detect(x).change_points == approx((50,), abs=3)  # Without its clock, it bends.


def test_a_returning_rhythm_is_one_regime(n):
    found = detect(
        np.sin(np.cumsum(np.repeat([0.3, 0.9, 0.3, 0.9, 0.3], 200))) + 0.05 * n(size=1000)
    )
    assert found.change_points == approx((200, 400, 600, 800), abs=2)
    assert found.regimes == tuple("ABABA")
    assert not found.events
    first = found.changes[0]
    assert (first.kind, first.measure) == ("rhythm", "period in samples")
    assert (first.before, first.after) == approx((2 * np.pi / 0.3, 2 * np.pi / 0.9), rel=0.02)


def test_a_last_wild_value_is_an_outlier(n):
    found = detect(np.r_[n(size=200), 1e3])
    assert not found.changes
    assert [(e.start, e.stop, e.kind, e.value) for e in found.events] == [
        (200, 201, "outlier", approx(1e3))
    ]


@pytest.mark.parametrize(("cycles", "changes"), [(2, 3), (3, 5), (4, 7), (5, 0), (6, 0), (12, 0)])
def test_switches_are_a_season_from_five_cycles(n, cycles, changes):
    x = np.tile(np.repeat([0, 4], 60), cycles) + n(size=120 * cycles)
    assert len(detect(x).changes) == changes


def test_irregular_switches_are_changes(n):
    lengths = [60, 150, 40, 90, 200, 55, 120, 70, 45, 170, 80, 110]
    found = detect(np.repeat([0, 4] * 6, lengths) + n(size=sum(lengths)))
    assert found.change_points == approx(np.cumsum(lengths)[:-1], abs=2)
    assert found.regimes == tuple("AB" * 6)


@pytest.mark.parametrize(
    "curve", [lambda u: np.sin(8 * np.pi * u), lambda u: (2 * u - 1) ** 2, lambda u: np.exp(3 * u)]
)
@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
def test_a_smooth_cycle_or_curve_is_no_change(n, curve, noise):
    assert not detect(curve(np.arange(1000) / 1000) + noise * n(size=1000)).changes


def test_spread_is_given_in_the_users_unit(n):
    (change,) = detect(50 + n(size=1000) * np.repeat([3, 9], 500)).changes
    assert (change.index, change.kind) == (approx(500, abs=10), "spread")
    assert (change.before, change.after) == approx((3, 9), rel=0.1)


def test_a_waveform_changes_shape(n):
    saw = np.arange(1000) % 25 / 8 - 1.5
    (change,) = detect(saw * np.repeat([1, -1], 500) + 0.2 * n(size=1000)).changes
    assert (change.index, change.kind) == (approx(500, abs=15), "shape")


def test_a_brief_departure_is_an_event(n):
    x = n(size=2000) + 3 * (np.arange(2000) >= 1500)
    x[600:630] += 4
    x[1000:1020] = x[1000]
    found = detect(x)
    assert found.change_points == approx((1500,), abs=2)
    bump, stuck = found.events
    assert (bump.kind, bump.start, bump.stop) == (
        "excursion",
        approx(600, abs=2),
        approx(630, abs=2),
    )
    assert (stuck.kind, stuck.start, stuck.stop) == ("stuck sensor", 1000, 1020)
    assert [item.rank for item in (*found.changes, bump, stuck)] == [1, 2, 3]


def test_each_change_names_its_own_columns(n):
    frame = pd.DataFrame(n(size=(900, 5)), columns=list("abcde")).assign(note="ok", dead=7.0)
    frame.loc[300:, "b"] += 3
    frame.loc[300:, "d"] -= 1
    frame.loc[650:, "e"] *= 4
    first, second = detect(frame).changes
    assert (first.index, first.columns) == (approx(300, abs=2), ("b", "d"))
    assert [effect.after - effect.before for effect in first.effects] == approx([3, -1], abs=0.3)
    assert (second.index, second.columns, second.kind) == (approx(650, abs=5), ("e",), "spread")


def test_held_readings_are_not_steps(n):
    x = (n(size=120) + 4 * (np.arange(120) >= 70)).repeat(10)
    assert detect(x).change_points == (700,)


def test_a_walk_across_an_outage_is_no_jump(n):
    t = np.r_[0:400, 3000:3400]
    found = detect(n(size=3400).cumsum()[t], time=t)
    assert not found.changes
    assert [(gap.start, gap.stop, gap.time, gap.end_time) for gap in found.gaps] == [
        (400, 400, 399, 3000)
    ]


def test_ten_samples_are_enough(n):
    assert detect(np.repeat([0, 50], 5) + n(size=10)).change_points == (5,)


def test_rare_counts_are_not_outliers():
    x = np.random.default_rng(0).poisson(0.05, 1000)
    x[700] = 9
    assert [event.start for event in detect(x).events] == [700]


@pytest.mark.parametrize(("steps", "size"), [(6, 3), (10, -5)])
def test_an_even_staircase_is_no_season(n, steps, size):
    found = detect(size * np.arange(steps).repeat(100) + n(size=100 * steps))
    assert found.change_points == approx(range(100, 100 * steps, 100), abs=2)


@pytest.mark.parametrize("seed", [5, 26, 37, 59, 85, 138, 196, 197, 210, 217])
def test_louder_noise_is_no_change_of_level(seed):
    x = np.random.default_rng(seed).normal(size=600) * np.repeat([1, 4], 300)
    assert [(c.index, c.kind) for c in detect(x).changes] == [(approx(300, abs=5), "spread")]


def test_a_step_in_a_loud_stretch_is_kept(n):
    x = n(size=900) * np.repeat([1, 4, 4], 300) + np.repeat([0, 0, 6], 300)
    assert [change.kind for change in detect(x).changes] == ["spread", "level"]


def test_a_change_in_a_gap_may_lie_anywhere_in_it(n):
    x = n(size=400) + np.repeat([0, 8], 200)
    x[180:230] = np.nan
    (change,) = detect(x).changes
    assert (change.index, change.interval) == (230, (180, 230))


def test_noise_has_no_season_of_two_samples_but_an_alternation_has(n):
    periods = [p for _ in range(200) for p in detect(n(size=300)).seasons.get("0", ())]
    assert not [period for period in periods if period < 2.2]
    assert detect(n(size=300) + np.arange(300) % 2 * 2).seasons == {"0": (2,)}


def test_a_short_loud_ending_is_a_change_of_spread(n):
    series = [n(size=300) * np.repeat([1, 4], [260, 40]) for _ in range(60)]
    kinds = [change.kind for x in series for change in detect(x).changes]
    assert kinds.count("spread") >= 55
    assert kinds.count("level") <= 2


def test_a_step_that_comes_with_louder_noise_is_a_change_of_level(n):
    (change,) = detect(n(size=600) * np.repeat([1, 3], 300) + np.repeat([0, 4], 300)).changes
    assert (change.kind, change.after) == ("level", approx(4, abs=0.6))


def test_random_levels_of_equal_length_are_no_cycle(n):
    assert len(detect(n(size=9000) + np.repeat(n(0, 4, 30), 300)).changes) >= 22


def test_a_column_that_only_drifts_does_not_hide_a_returning_regime(n):
    x = np.c_[n(size=900) + np.repeat([0, 3, 0], 300), n(size=900) + np.linspace(0, 30, 900)]
    assert detect(x).regimes == ("A", "B", "A")


def test_a_drop_to_zero_is_stuck_although_zero_is_the_lowest_value(n):
    x = 30 + n(size=600)
    x[300:320] = 0
    assert [(e.kind, e.start, e.stop) for e in detect(x).events] == [("stuck sensor", 300, 320)]


def test_where_waveforms_meet_is_one_change(n):
    t = np.arange(2000)
    saw = (t % 25 / 25 - 0.5) * np.where(t < 1000, 1, -1)
    assert sum(len(detect(saw + n(0, 0.05, 2000)).changes) == 1 for _ in range(20)) >= 18


def test_white_noise_that_dies_to_zero_is_stuck():
    x = np.random.default_rng(0).exponential(size=400)
    x[200:235] = 0
    found = detect(x)
    assert found.change_points == (200, 235)
    assert found.changes[0].kind == "stuck sensor"


def test_a_set_point_without_noise_has_every_step():
    lengths = [40, 70, 30, 55, 90, 45, 60]
    assert detect(np.repeat(np.arange(7.0), lengths)).change_points == tuple(
        np.cumsum(lengths)[:-1]
    )


def test_intervals_cover_a_change_of_a_slow_period(n):
    covered = []
    for at in range(300, 700, 10):
        periods = np.where(np.arange(1000) >= at, 70, 100)
        changes = detect(np.sin(np.cumsum(2 * np.pi / periods)) + n(0, 0.3, 1000)).changes
        covered += [low <= at <= high for low, high in (c.interval for c in changes[:1])]
    assert len(covered) >= 30
    assert np.mean(covered) >= 0.85


def test_a_short_series_shows_a_small_step(n):
    assert sum(bool(detect(n(size=200) + np.repeat([0, 1], 100)).changes) for _ in range(50)) >= 35


@pytest.mark.parametrize("seed", [3, 5, 9])
def test_a_growing_season_is_one_season_though_an_overtone_leads(seed):
    r, length = np.random.default_rng(seed), 10_000
    pattern = 1 + 0.2 * np.sin(2 * np.pi * 5 * np.arange(12) / 12) + r.normal(0, 0.03, 12)
    growth = np.exp(np.linspace(0, 1.5, length))
    found = detect(growth * np.resize(pattern, length) * r.normal(1, 0.03, length))
    assert found.seasons["0"][0] == approx(12, rel=1e-3)
    assert found.change_points == ()


@pytest.mark.parametrize(("first", "second", "noise"), [(50, 60, 0.3), (40, 20, 1), (100, 70, 0.3)])
def test_one_tone_gives_way_to_another(n, first, second, noise):
    results, t = [], np.arange(1000)
    for at in range(350, 650, 10):
        tones = np.sin(2 * np.pi * t / np.where(t >= at, second, first))
        results += [(c, at) for c in detect(tones + n(0, noise, 1000)).changes]
    hits = [c for c, at in results if abs(c.index - at) <= 25]
    assert 27 <= len(hits) <= len(results) <= 31
    assert np.median([(c.before, c.after) for c in hits], axis=0) == approx([first, second], 0.03)


def test_a_waveform_whose_phase_wanders_against_the_sampling_is_no_change(n):
    turns = np.cumsum(n(1, 0.02, 60_000) / 25)
    x = np.where(np.arange(60_000) < 30_000, turns % 1, np.sin(4 * np.pi * turns) * (turns % 1))
    assert detect(x + n(0, 0.05, 60_000)).change_points == approx([30_000], abs=50)


def test_readings_filled_forward_at_any_pace_hide_no_step_and_make_none():
    r, steps = np.random.default_rng(0), np.repeat([0, 2.5], 300)

    def filled(x):
        return pd.Series(x).where(r.random(len(x)) < 0.25).ffill()

    assert sum(bool(detect(filled(r.normal(size=100))).changes) for _ in range(200)) <= 10
    found = [detect(filled(steps + r.normal(size=600))).change_points for _ in range(20)]
    assert sum(points == approx([300], abs=20) for points in found) >= 18


@pytest.mark.parametrize(("period", "size"), [(17.01, 4), (160, 2)])
def test_a_sharp_season_on_a_slow_swell_is_no_change(n, period, size):
    t = np.arange(2000)
    quiet = size * (1 - 2 * (t / period % 1)) + 5 * np.sin(t / 200)
    assert sum(bool(detect(quiet + n(size=2000)).changes) for _ in range(20)) <= 1


def test_a_tone_that_comes_back_gives_two_changes(n):
    periods = np.repeat([40, 60, 40], [300, 400, 300])
    found = [detect(np.sin(np.cumsum(2 * np.pi / periods)) + n(0, 0.5, 1000)) for _ in range(20)]
    assert sum(f.change_points == approx([300, 700], abs=40) for f in found) >= 17


@pytest.mark.parametrize("first", [50, 145])
def test_a_burst_of_samples_within_one_step_is_no_change(n, first):
    times = np.r_[np.arange(first) * 1e-3, 1.5 + np.arange(200)]
    x = np.cos(2 * np.pi * times / 5) + n(0, 0.1, len(times))
    assert "rhythm" not in [change.kind for change in detect(x, time=times).changes]
    x[20:] = np.nan
    assert detect(x, time=times).change_points == ()


def test_a_shift_shows_under_a_strong_season_of_a_fractional_period(n):
    t = np.arange(1000)
    x = 20 * np.sin(2 * np.pi * t / 6.3) + (t >= 450)
    found = [detect(x + n(size=1000)).change_points for _ in range(60)]
    assert sum(points == approx([450], abs=20) for points in found) >= 54


def test_a_change_of_memory_under_a_season_is_one_of_rhythm(n):
    season, kinds = 3 * np.sin(2 * np.pi * np.arange(1000) / 24), []
    for _ in range(20):
        noise = np.r_[n(size=450), lfilter([1], [1, -0.6], n(size=550))]
        kinds += [(c.kind, round(c.before), c.after > 0.4) for c in detect(season + noise).changes]
    assert kinds.count(("rhythm", 0, True)) >= 17


def test_readings_filled_forward_can_be_stuck(n):
    fresh = np.random.default_rng(1).random(1000) < 0.4
    fresh[[0, 450, 550]], fresh[451:550] = True, False
    assert detect(pd.Series(n(size=1000)).where(fresh).ffill()).change_points == (450, 550)


def test_brief_set_points_are_no_filled_readings():
    levels = np.r_[10, np.random.default_rng(0).uniform(0, 100, 12), 50]
    assert detect(levels.repeat([400, *[5] * 12, 400])).changes


def test_periods_count_the_missing_samples_too(n):
    x = np.sin(np.cumsum(2 * np.pi / np.repeat([50, 70], 1000))) + n(0, 0.2, 2000)
    x[np.random.default_rng(1).random(2000) < 0.3] = np.nan
    (change,) = detect(x).changes
    assert (change.before, change.after) == approx((50, 70), rel=0.02)


def test_a_slow_rounded_ramp_is_no_stuck_sensor(n):
    ramp = np.arange(1000) / 200
    assert sum(bool(detect(np.round(ramp + n(0, 0.2, 1000))).changes) for _ in range(30)) <= 2


@pytest.mark.parametrize("noise", [0.01, 0.1, 0.5])
@pytest.mark.parametrize("course", [lambda u: u.clip(0, 1), lambda u: 1 - np.exp(-3 * u.clip(0))])
def test_a_quick_move_to_a_new_level_is_one_change(n, course, noise):
    level = 4 * course((np.arange(900) - 400) / 15)
    (change,) = detect(level + n(0, noise, 900)).changes
    assert (change.kind, change.index) == ("level", approx(407, abs=8))
    assert (change.before, change.after) == approx((0, 4), abs=noise / 4)


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_set_points_that_are_followed_with_a_lag(n, noise):
    wanted = np.repeat([0, 10, 5, 20, 0], [180, 250, 170, 220, 180])
    found = detect(lfilter([0.2], [1, -0.8], wanted) + n(0, noise, 1000))
    assert found.change_points == approx([183, 433, 603, 823], abs=3)
    assert [change.after for change in found.changes] == approx([10, 5, 20, 0], abs=0.1)


def test_cleanings_end_a_curved_decline(n):
    since = np.concatenate([np.arange(length) for length in (230, 290, 180, 300)])
    assert detect(20 * np.exp(-since / 120) + n(0, 0.1, 1000)).change_points == (230, 520, 700)


def test_a_fast_flicker_can_stick(n):
    x = np.round(n(0.5, 0.2, 1000))
    x[400:700] = x[400]
    assert [change.kind for change in detect(x).changes] == ["stuck sensor"] * 2


def test_the_interval_of_a_step_covers_the_reading_held_over_it(n):
    fresh = np.random.default_rng(1).random(1000) < 0.2
    fresh[[0, 395, 410]], fresh[396:410] = True, False
    x = pd.Series(n(size=1000) + np.repeat([0, 8], [400, 600])).where(fresh).ffill()
    assert detect(x).changes[0].interval == (396, 410)


def test_a_faint_second_tone_changes_under_a_strong_one(n):
    second = 0.6 * np.sin(np.cumsum(2 * np.pi / np.repeat([22, 29], [300, 700])))
    x = np.sin(2 * np.pi * np.arange(1000) / 15.4) + second + n(0, 0.3, 1000)
    assert detect(x).change_points == approx([300], abs=40)


def test_each_rate_of_a_running_total_is_a_slope():
    total = np.random.default_rng(0).poisson(np.repeat([2, 4, 3, 6], 500)).cumsum()
    found = detect(total)
    assert found.change_points == approx([500, 1000, 1500], abs=25)
    assert [change.after for change in found.changes] == approx([4, 3, 6], rel=0.07)
    assert found.events == ()
    assert detect(-total).change_points == found.change_points


def test_a_smooth_climb_is_no_change_but_is_named(n):
    climb = 5 + 30 * np.linspace(0, 1, 800) ** 2 + n(size=800)
    found = detect(pd.DataFrame({"climb": climb, "flat": n(size=800)}))
    assert found.changes == ()
    assert found.trends == {"climb": approx((5, 35), abs=1)}
    assert "climb: level rose from about" in str(found)
    assert list(found.to_dict()["trends"]) == ["climb"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("at", [400, 1500, 1800])
def test_a_machine_that_starts_has_one_change(seed, at):
    noise, on = np.random.default_rng(seed).normal(size=2000), np.arange(2000) >= at
    (change,) = detect(np.where(on, 30 + noise, 0.02 * noise)).changes
    assert (change.index, change.kind) == (at, "level")
    assert (change.before, change.after) == approx((0, 30), abs=0.5)


@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize(
    ("spreads", "lengths"),
    [([1, 20], [1800, 200]), ([30, 1], [400, 1600]), ([1, 15, 1], [900, 250, 850])],
)
def test_a_leap_in_the_noise_leaves_the_quiet_side_alone(seed, spreads, lengths):
    found = detect(np.random.default_rng(seed).normal(0, np.repeat(spreads, lengths)))
    assert found.change_points == approx(np.cumsum(lengths[:-1]).tolist(), abs=4)
    assert {change.kind for change in found.changes} == {"spread"}
    assert found.trends == {}


def test_the_level_of_a_machine_while_it_runs():
    rng = np.random.default_rng(0)
    on = np.repeat(np.arange(300) % 2, rng.integers(4, 20, 300))[:2000]
    load = rng.normal(30, 1, 2000)
    assert detect(on * load).changes == ()
    (change,) = detect(on * (load + np.repeat([0, 4], [1200, 800]))).changes
    assert change.interval[0] <= 1200 <= change.interval[1] < change.interval[0] + 100
    assert (change.kind, change.measure) == ("level", "level while running")
    assert (change.before, change.after) == approx((30, 34), abs=0.2)


def test_a_new_duty_cycle_is_one_change(n):
    t = np.arange(2000)
    found = detect(30 * (t % 20 < np.where(t < 1200, 6, 12)) + n(0, 0.5, 2000))
    assert found.change_points == approx([1200], abs=10)
    assert found.seasons["0"][0] == 20


def test_a_dip_is_an_event_and_no_drift(n):
    found = detect(n(20, 0.2, 2000) - np.repeat([0, 10, 0], [1000, 30, 970]))
    assert [(event.start, event.stop) for event in found.events] == [(1000, 1030)]
    assert found.changes == found.drift == ()


def test_a_warm_up_is_named_from_its_first_reading(n):
    found = detect(80 - 60 * np.exp(-np.arange(2000) / 30) + n(0, 0.2, 2000))
    assert found.trends["0"] == approx((20, 80), abs=1.5)


def test_a_step_on_the_quiet_side_of_a_leap(n):
    level, spread = np.repeat([0, 1], [500, 1500]), np.repeat([0.1, 5], [1200, 800])
    assert detect(n(level, spread)).change_points == approx([500, 1200], abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_runs_of_zero_counts_are_no_changes(seed):
    counts = np.random.default_rng(seed).poisson(np.repeat([0.02, 8], [900, 600]))
    assert detect(counts).change_points == (900,)


@pytest.mark.parametrize("seed", range(4))
def test_noise_that_grows_with_a_curve_is_no_change(seed):
    noise = np.random.default_rng(seed).lognormal(0, 0.1, 1000)
    assert detect(np.exp(np.arange(1000) / 200) * noise).changes == ()


@pytest.mark.parametrize("seed", range(3))
def test_a_tenfold_latency_is_a_level(seed):
    latency = np.random.default_rng(seed).lognormal(0, 0.5, 1000) * np.repeat([50, 500], [600, 400])
    assert [change.kind for change in detect(latency).changes] == ["level"]


@pytest.mark.parametrize("seed", range(3))
def test_a_soft_start_is_placed_halfway(seed):
    speed = np.clip((np.arange(2000) - 790) / 20, 0, 1)
    x = np.random.default_rng(seed).normal(50 * speed, 0.05 + 2 * speed)
    assert detect(x).change_points == approx([800], abs=3)


def test_the_habitual_switching_of_a_clean_machine_is_no_change():
    rng = np.random.default_rng(0)
    on = np.repeat(np.arange(600) % 2, rng.integers(5, 15, 600))[:3000]
    assert detect(rng.normal(10 * on, 0.2)).changes == ()


@pytest.mark.parametrize("code", [-9999, 9999])
def test_an_error_code_hides_no_step(code):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1000) < 0.03, code, rng.normal(np.repeat([20, 25], [600, 400])))
    found = detect(x)
    assert found.change_points == approx([600], abs=2)
    assert (found.changes[0].before, found.changes[0].after) == approx((20, 25), abs=0.5)
    assert {round(event.value) for event in found.events} == {code}


@pytest.mark.parametrize("seed", range(3))
def test_several_jumps_in_a_walk_are_not_its_heavy_tail(seed):
    noise = np.random.default_rng(seed).normal(size=(2, 1440))
    x = 0.2 * noise[0].cumsum() + lfilter([0.7], [1, -0.7], noise[1])
    x += np.repeat([0, 15] * 3, [200, 310, 170, 290, 250, 220])
    assert detect(x).change_points == (200, 510, 680, 970, 1220)


def test_a_step_at_the_very_start_of_a_quiet_side():
    level, spread = np.repeat([3, 0, 30], [6, 1194, 800]), np.repeat([0.05, 2], [1200, 800])
    assert detect(np.random.default_rng(3).normal(level, spread)).change_points == (6, 1200)
