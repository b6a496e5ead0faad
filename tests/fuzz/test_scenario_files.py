"""Scenario files that are damaged, hold odd values, or are small but stand for something huge."""

import copy

import fuzz_inputs
import yaml
from fuzzing import REFUSED, RIGHT, damage_tree, damaged_bytes, draws

EFFECTS = [
    {"kind": "autocorrelation", "coefficients": [0.5, 0.2]},
    {"kind": "season", "period": 8, "amplitude": 2, "phase": 1},
    {"kind": "trend", "slope": 0.1},
    {"kind": "outliers", "rate": 0.1, "size": 5},
    {"kind": "gaps", "rate": 0.1, "length": 2},
]
COLUMNS = {
    "a": {"kind": "normal", "mean": 1, "std": 2},
    "b": {"kind": "uniform", "low": 0, "high": 2},
    "c": {"kind": "exponential", "scale": 2},
    "d": {"kind": "student_t", "df": 4, "loc": 1, "scale": 2},
}
JOINT = {"means": dict.fromkeys(COLUMNS, 1), "covariance": [1, 2, 3, 4]}
SCENARIO = {
    "version": 1,
    "name": "pump",
    "segments": [
        {"plan_name": "x", "length": 30},
        {"plan_name": "y", "length": 30, "transition": 5},
    ],
    "plans": {
        "x": {"distribution": {"kind": "independent_columns", "columns": COLUMNS}, "state": "idle"},
        "y": {"distribution": {"kind": "multivariate_normal", **JOINT}, "effects": EFFECTS},
    },
    "metadata": {"site": "north"},
}
SMALL = "segments: [{plan_name: x, length: 9}]\nplans: {x: {distribution: {kind: normal}}}\n"


def written(tree):
    return yaml.safe_dump(tree, default_flow_style=None, sort_keys=False).encode()


def run(fuzzer, cases):
    cases = ((label, content, None) for label, content in cases)
    return fuzzer.run(fuzz_inputs.scenarios, (written(SCENARIO), None), cases)


def test_odd_values(fuzzer):
    def case(rng):
        tree = copy.deepcopy(SCENARIO)
        return damage_tree(tree, rng), written(tree)

    assert run(fuzzer, map(case, draws(300))).keys() == {RIGHT, REFUSED}


def test_damaged_bytes(fuzzer):
    content = written(SCENARIO)
    assert run(fuzzer, (("bytes", damaged_bytes(content, rng)) for rng in draws(100)))[REFUSED]


def doubling(first, later):
    """Forty lines of metadata, each twice the one before."""
    lines = [f"  k{n}: &a{n} {later.replace('*', f'*a{n - 1}')}\n" for n in range(1, 40)]
    return f"{SMALL}metadata:\n  k0: &a0 {first}\n{''.join(lines)}"


def test_files_that_stand_for_too_much_or_for_nothing(fuzzer):
    def normal_as(distribution):
        return SMALL.replace("kind: normal", distribution)

    many = f"[{', '.join(['0'] * 3000)}]"
    cases = {
        "aliases": doubling("[1]", "[*, *]") + "name: *a39",
        "merges": doubling("{a: 1}", "{<<: [*, *]}"),
        "within itself": SMALL + "metadata: &m {m: *m}",
        "deep": SMALL + "metadata: " + "[" * 700,
        "too long a file": SMALL + "#" * 2**22,
        "length": SMALL.replace("9", "500000001"),
        "length past 64 bits": SMALL.replace("9", "9" * 30),
        "endless number": SMALL.replace("9", "0x" + "f" * 10_000),
        "features": normal_as(f"kind: multivariate_normal, means: {many}"),
        "lags": f"{SMALL}effects: [{{kind: autocorrelation, coefficients: {many}}}]",
        "overflow": normal_as("kind: normal, mean: 1.79e308, std: 1e308"),
        "wide": normal_as("kind: uniform, low: -1e308, high: 1e308"),
        "no date": SMALL + "name: 2024-13-45",
        "no number": SMALL + "name: !!int x",
        "no truth": SMALL + "name: !!bool x",
        "a class": SMALL + "name: !!python/object/apply:builtins.len [[]]",
        "a key twice": SMALL + SMALL,
        "empty": "",
    }
    counts = run(fuzzer, ((label, text.encode()) for label, text in cases.items()))
    assert counts == {REFUSED: len(cases)}


def test_aliases_and_merges_in_moderation_work(fuzzer):
    text = "segments: [&s {plan_name: x, length: 9}, *s, {<<: *s, length: 5}]\n"
    assert run(fuzzer, [("aliases", (text + SMALL.splitlines()[1]).encode())]) == {RIGHT: 1}


def test_presets_past_every_limit(fuzzer):
    sizes = [{"series_length": 10**n} for n in (9, 19, 30)] + [{"n_features": 10**5}]
    sizes += [{"series_length": 10**8, "num_segments": 10**8}]
    cases = ((str(size), b"", size) for size in sizes)
    assert fuzzer.run(fuzz_inputs.preset, (b"", {}), cases) == {REFUSED: len(sizes)}
