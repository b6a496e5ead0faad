import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shiftline import InputError
from shiftline import scenarios as s
from shiftline.scenarios import LabeledData, NormalSpec, ScenarioSpec, SegmentPlan, SegmentSpec


def draw(*plans, length=50, transition=0, effects=()):
    named = {
        str(i): p if isinstance(p, SegmentPlan) else SegmentPlan(p) for i, p in enumerate(plans)
    }
    segments = [SegmentSpec(name, length, transition * (name != "0")) for name in named]
    scenario = ScenarioSpec("test", segments, named, effects=effects)
    return s.GenericSeriesGenerator(7).generate_from_scenario(scenario)


def test_draws_equal_numpys_bit_for_bit():
    rng = np.random.default_rng(7)
    series = draw(
        NormalSpec(mean=1, std=2),
        s.UniformSpec(low=-1, high=3),
        s.ExponentialSpec(scale=2),
        s.StudentTSpec(df=3, loc=1, scale=2),
    )
    expected = [rng.normal(1, 2, 50), rng.uniform(-1, 3, 50), rng.exponential(2, 50)]
    assert_array_equal(
        series.data[:, 0], np.concatenate([*expected, rng.standard_t(3, 50) * 2 + 1])
    )
    assert (series.change_points, series.feature_names) == ((50, 100, 150), ("value",))
    assert series.segments[1].state == s.StateDescriptor(type="1")


def test_multivariate_draws_equal_numpys():
    rng, means, matrix = np.random.default_rng(7), s.frozendict(b=1, a=2), [[2, 1], [1, 3]]
    series = draw(
        s.MultivariateNormalSpec(means=means, covariance=matrix),
        s.MultivariateNormalSpec(means=means, covariance=(2, 3)),
        s.IndependentColumnsSpec(columns={"b": s.UniformSpec(), "a": NormalSpec()}),
    )
    expected = [rng.multivariate_normal([1, 2], c, 50) for c in (matrix, np.diag([2, 3]))]
    expected.append(np.column_stack([rng.uniform(size=50), rng.normal(size=50)]))
    assert_array_equal(series.data, np.concatenate(expected))
    assert_array_equal(s.build_plain_univariate_labeled_data(series, "a").data, series.data[:, 1])
    frame = s.build_pandas_labeled_data(series, name="n").to_frame()
    assert list(frame) == ["b", "a", "state", "change"]
    assert frame.index[frame.change].tolist() == [50, 100]


def test_specs_are_frozen_and_hashable():
    assert len({s.preset_scenario("3d_mean_shifts"), s.preset_scenario("3d_mean_shifts")}) == 1
    with pytest.raises(TypeError):
        s.frozendict(a=1)["a"] = 2


@pytest.mark.parametrize(("weights", "lag_one"), [(0.8, 0.8), ((0.5, 0.3), 0.5 / 0.7)])
def test_autocorrelation_keeps_the_mean_and_spread(weights, lag_one):
    x = draw(NormalSpec(mean=5, std=2), length=100_000, effects=[s.Autocorrelation(weights)]).data
    assert_allclose([x.mean(), x.std()], [5, 2], rtol=0.03)
    assert np.corrcoef(x[1:, 0], x[:-1, 0])[0, 1] == pytest.approx(lag_one, abs=0.01)


def test_autocorrelated_noise_has_no_seam_and_no_run_in():
    effect, wide = s.Autocorrelation((0.6, 0.39)), s.MultivariateNormalSpec(means=[0] * 400)
    plan = SegmentPlan(wide, effects=[effect])
    series = draw(plan, plan, length=5).data
    assert_allclose(series, draw(wide, wide, length=5, effects=[effect]).data)
    assert series[0].std() == pytest.approx(1, abs=0.1)


def test_seasons_trends_and_gradual_changes():
    flat, t = NormalSpec(std=0), np.arange(100)
    x = draw(flat, SegmentPlan(flat, effects=[s.Trend(2)]), effects=[s.Season(8, 3)]).data[:, 0]
    assert_allclose(x, 3 * np.sin(np.pi * t / 4) + 2 * np.maximum(t - 50, 0), atol=1e-12)
    x = draw(flat, NormalSpec(mean=10, std=0), transition=9).data[:, 0]
    assert_allclose(x, np.clip(t - 49, 0, 10), atol=1e-12)


def test_outliers_and_gaps_come_at_their_rates():
    x = draw(NormalSpec(), length=200_000, effects=[s.Outliers(0.02, 20), s.Gaps(0.1, 5)]).data
    assert np.isnan(x).mean() == pytest.approx(0.1, rel=0.05)
    assert (abs(x[~np.isnan(x)]) > 10).mean() == pytest.approx(0.02, rel=0.1)
    edges = np.flatnonzero(np.diff(np.isnan(x[:, 0]), prepend=False, append=False))
    assert np.diff(edges)[:-2:2].min() == 5


@pytest.mark.parametrize("preset", s.PRESETS)
def test_presets_repeat_with_their_seed(preset):
    first, second = s.preset_dataset(preset, 2, 5)
    assert_array_equal(first.data, s.preset_dataset(preset, 1, 5)[0].data)
    assert not np.array_equal(first.data, second.data, equal_nan=True)
    assert first.change_points == (() if preset == "no_shifts" else (400, 800))
    assert s.preset_dataset(preset, 1, 5, 100, 4, 2)[0].data.shape == (100, 4)


YAML = """
name: pump
segments: [{plan_name: idle, length: 30}, {plan_name: busy, length: 20, transition: 5}]
plans:
  idle: {distribution: {kind: normal, std: 1e-3}}
  busy:
    distribution: {kind: student_t, loc: 2}
    state: {load: high}
    effects: [{kind: autocorrelation, coefficients: [0.5]}]
"""


def test_yaml_gives_the_same_scenario_as_code(tmp_path):
    (path := tmp_path / "one.yaml").write_text(YAML)
    busy = SegmentPlan(s.StudentTSpec(loc=2), {"load": "high"}, effects=[s.Autocorrelation(0.5)])
    plans = {"idle": SegmentPlan(NormalSpec(std=0.001)), "busy": busy}
    expected = ScenarioSpec("pump", [SegmentSpec("idle", 30), SegmentSpec("busy", 20, 5)], plans)
    assert s.scenario_from_yaml(path) == expected
    body = YAML.replace("name: pump", "").replace("\n", "\n    ")
    path.write_text(f"scenarios:\n  pump:{body}\n  fan:{body}")
    named = s.scenarios_from_yaml(path)
    assert (list(named), named["pump"]) == (["pump", "fan"], expected)
    assert [len(x) for x in s.ScenarioDatasetGenerator(named, 0).generate("fan", 2)] == [50, 50]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("plan_name: busy", "plan_name: bussy", "no plan 'bussy'; its plans are 'idle', 'busy'"),
        ("length: 30", "length: 0", r"segments\[0\].*at least 1"),
        ("length: 30", "length: 30000000000", "at most"),
        (", length: 30", "", "lacks `length`"),
        ("std:", "sd:", "'mean', 'std', not 'sd'"),
        ("kind: normal", "kind: gauss", "idle.distribution.kind"),
        ("kind: normal, std: 1e-3", "kind: multivariate_normal, means: [0, 1]", "features"),
        ("[0.5]", "[1.5]", "never settles"),
        ("name: pump", "version: 2", "upgrade"),
        ("name: pump", "name: [", "not valid YAML"),
        (YAML, "", "must be a mapping"),
    ],
)
def test_a_faulty_file_names_the_place(tmp_path, old, new, message):
    (path := tmp_path / "bad.yaml").write_text(YAML.replace(old, new))
    with pytest.raises(InputError, match=message):
        s.scenario_from_yaml(path)


def test_labelled_data_cuts_and_joins():
    frame = pd.DataFrame({"flow": np.arange(8.0)})
    series = LabeledData.from_labels(frame, ["a", None, "b", "b", "b", "a", "a", "c"])
    frame.iloc[0] = 99
    assert (series.change_points, series.feature_names) == ((2, 5, 7), ("flow",))
    second = series.bisegments()[1]
    assert (list(second), second.change_points, second.states) == (
        [2, 3, 4, 5, 6],
        (3,),
        ("b", "a"),
    )
    assert list(series.only("a")) == [0, 1, 5, 6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NormalSpec(0.0, 1.0), "keywords"),
        (lambda: s.MultivariateNormalSpec(means=[0, 0], covariance=[1, 2, 3]), "2 by 2"),
        (lambda: s.MultivariateNormalSpec(means=[0, 0], covariance=[[1, 2], [2, 1]]), "definite"),
        (lambda: ScenarioSpec("empty", [], {}), "at least one segment"),
        (lambda: s.preset_dataset("mean"), "'mean_shifts'"),
        (lambda: LabeledData([1, 2], [2]), "beyond"),
        (lambda: LabeledData.from_labels([1, 2], "abc"), "3 labels for 2"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
