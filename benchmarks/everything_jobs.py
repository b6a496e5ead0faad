"""What `everything.py` times. Each function takes an input, and returns the call to time."""

from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

THRESHOLD = 12.0
BUDGET = {"chains": 2, "draws": 400, "warmup": 400}
METHODS = [("mean", 0.05), ("mean_all", None)]


def detect(x):
    import shiftline

    return partial(shiftline.detect, x)


def offline(name, *settings):
    return lambda x: partial(getattr(import_module("shiftline.offline"), name)(*settings).detect, x)


def scores(name, window, **settings):
    def make(x):
        scorer = getattr(import_module("shiftline.subspace"), name)(window, **settings)
        return partial(scorer.transform, x)

    return make


def tune(x):
    from shiftline import subspace

    return partial(subspace.tune, x, budget=1)


def _alarm(name, *settings, threshold=THRESHOLD):
    from shiftline import online

    return online.OnlineResetDetector(getattr(online, name)(50, *settings), threshold=threshold)


def batch(name, *settings, **threshold):
    return lambda x: partial(_alarm(name, *settings, **threshold).detect, x)


def stream(name, *settings):
    def run(samples):
        update = _alarm(name, *settings).update
        for sample in samples:
            update(sample)

    return lambda x: partial(run, x.tolist())


def law_transform(data):
    from shiftline.laws import ALT

    def run():
        model = ALT(*data)
        model.train()
        return model.transform_set(data[0][:5] + 0.01, METHODS)

    return run


def classifier(data):
    from shiftline.sklearn import LawClassifier

    return lambda: LawClassifier().fit(*data).predict(data[0])


def latent_call(package, name, likelihood, x, **settings):
    """The call as shiftline and ergodic both take it."""
    import pandas as pd

    latent = import_module(f"{package}.latent")
    model = getattr(import_module(f"{package}.latent.likelihoods"), likelihood)()
    table = pd.DataFrame({"minute": np.arange(len(x)), "signal": x})
    data = import_module(package).timeseries(table, time="minute")
    if name == "calibrate":
        detector = latent.latent_model(model=model, **BUDGET)
        return partial(latent.calibrate, detector, data, "signal", n_controls=5)
    settings = settings or {"recover": BUDGET, "certify": {"n_null": 9}}[name]
    return partial(getattr(latent, name), data, "signal", model=model, **settings)


def latent(name, likelihood="spectral_whittle"):
    return partial(latent_call, "shiftline", name, likelihood)


def certify(x):
    import shiftline

    return partial(shiftline.certify, x, model=_alarm("PageTwoSidedCusum", 0.5), n_null=99)


def calibrate(x):
    import shiftline

    return partial(shiftline.calibrate, _alarm("PageTwoSidedCusum", 0.5), x, n_controls=99)


def scenarios(count):
    from shiftline.scenarios import preset_dataset

    return lambda: list(preset_dataset("messy_shifts", count, 7))


def compare(count):
    from shiftline import metrics

    detector, dataset = _alarm("PageTwoSidedCusum", 0.5), scenarios(count)()
    return partial(metrics.compare, detector, dataset, np.linspace(2, 30, 20), max_delay=50)


def sweep(count):
    from shiftline import metrics, online

    pairs = [pair for series in scenarios(count)() for pair in series.bisegments()]
    detector = online.NoResetOnlineDetector(online.PageTwoSidedCusum(50, 0.5))
    traces = [detector.detect(pair) for pair in pairs]
    return partial(metrics.sweep, traces, pairs, np.linspace(1, 30, 100), max_delay=50)


def agreement(count):
    from shiftline import metrics

    truth = 100 * np.arange(1, count + 1)
    found = (truth + np.random.default_rng(0).integers(-9, 10, count)).tolist()
    truth = truth.tolist()
    return lambda: (
        metrics.covering(truth, found, 100 * count + 100),
        metrics.annotated_f1(truth, found, 5),
    )


def reading(path):
    from shiftline.data.reading import read_recording

    return partial(read_recording, path)


def report(x):
    from shiftline import Detection
    from shiftline.report import write_report

    found = Detection(tuple(range(700, len(x), 700)), 1.0)
    return partial(write_report, found, "report.html", x)


class Peer(NamedTuple):
    """A function of `everything_peers.py`, its environment, and its sizes if not the job's."""

    label: str
    environment: str | None
    function: str
    sizes: tuple[int, ...] = ()


class Job(NamedTuple):
    """`work` is a function from above, or a command in which {} stands for the input."""

    feature: str
    label: str
    work: Any
    input: str  # A name in `everything_inputs.py`; with ".csv", its file.
    sizes: tuple[int, int]
    peer: Peer | None = None


K, M = 1000, 1_000_000
_RECOVER = latent("recover")
# The jobs of an engine share a Numba cache, so the first of each pays for the most compiling.
# fmt: off
ENGINES = {
    "detect": [
        Job("detect", "shiftline detect", "detect {}", "steps.csv", (2 * K, 200 * K)),
        Job("detect", "`detect`, levels", detect, "steps", (2 * K, 200 * K)),
        Job("detect", "`detect`, waveforms", detect, "phases", (2 * K, 200 * K),
            Peer("claspy", "claspy", "claspy", (2 * K, 10 * K))),
        Job("report", "shiftline detect --report", "detect {} --report report.html", "steps.csv",
            (2 * K, 200 * K)),
        Job("report", "`write_report`", report, "steps", (2 * K, M)),
        Job("reading", "`read_recording`", reading, "steps.csv", (2 * K, M),
            Peer("pandas, told the format", None, "read_csv")),
    ],
    "offline": [
        Job("offline", "`Pelt`, mean", offline("Pelt"), "steps", (2 * K, M),
            Peer("skchange `FPOP`", "offline", "fpop")),
        Job("offline", "`Pelt`, variance", offline("Pelt", "variance"), "steps", (2 * K, M),
            Peer("ruptures `Pelt`", "offline", "pelt", (2 * K, 10 * K))),
    ],
    "subspace": [
        Job("subspace", "shiftline score", "score {} --window 80 -o scores.csv", "shaft.csv",
            (2 * K, 50 * K)),
        Job("subspace", "`SST(80)`", scores("SST", 80), "shaft", (2 * K, 50 * K),
            Peer("changepoynt", "changepoynt", "sst", (2 * K, 10 * K))),
        Job("subspace", "`ESST(80)`", scores("ESST", 80), "shaft", (2 * K, 50 * K),
            Peer("changepoynt", "changepoynt", "esst", (2 * K,))),
        Job("tune", "shiftline tune --budget 1", "tune {} --budget 1", "shaft.csv",
            (2 * K, 200 * K)),
        Job("tune", "`tune`, budget 1 s", tune, "shaft", (2 * K, 200 * K)),
    ],
    "online": [
        Job("online", "shiftline watch --once", "watch {} --once", "steps.csv", (2 * K, M)),
        Job("online", "Page's CUSUM, `detect`", batch("PageTwoSidedCusum", 0.5), "steps",
            (2 * K, M), Peer("river `PageHinkley`", "online", "page_hinkley")),
        Job("online", "Page's CUSUM, `update`", stream("PageTwoSidedCusum", 0.5), "steps",
            (2 * K, 200 * K), Peer("river `PageHinkley`", "online", "page_hinkley")),
        Job("online", "FOCuS, `detect`", batch("FOCuS"), "steps", (2 * K, M),
            Peer("changepoint-online", "online", "focus", (2 * K, 50 * K))),
        Job("certify", "`certify`, CUSUM, 99 worlds", certify, "steps", (2 * K, 100 * K)),
        Job("calibrate", "`calibrate`, CUSUM, 99 worlds", calibrate, "steps", (2 * K, 100 * K)),
        Job("metrics", "shiftline evaluate, series", "evaluate messy_shifts --series {}", "count",
            (10, 200)),
        Job("metrics", "`compare`, series", compare, "count", (10, K)),
        Job("metrics", "`sweep`, series", sweep, "count", (10, K)),
        Job("metrics", "`covering` and F1, changes", agreement, "count", (10, 10 * K)),
        Job("scenarios", "shiftline simulate", "simulate messy_shifts --length {} -o made.csv",
            "count", (2 * K, M)),
        Job("scenarios", "`preset_dataset`, series", scenarios, "count", (10, K)),
    ],
    "laws": [
        Job("laws", "`ALT`, training series", law_transform, "clips", (10, K),
            Peer("NumPy definition", None, "law_definition")),
        Job("classifier", "shiftline classify train", "classify train {} --label gear -m model",
            "shaft.csv", (2 * K, 100 * K)),
        Job("classifier", "shiftline classify predict", "classify predict {} -m model",
            "shaft.csv", (2 * K, 100 * K)),
        Job("classifier", "`LawClassifier`, series", classifier, "clips", (30, 600),
            Peer("aeon MiniRocket", "classifiers", "minirocket")),
    ],
    "latent": [
        Job("regimes", "shiftline regimes", "regimes {}", "valve.csv", (1500, 100 * K)),
        Job("regimes", "`recover`, spectral", _RECOVER, "valve", (1500, 200 * K),
            Peer("ergodic", "ergodic", "recover", (1500,))),
        Job("regimes", "`recover`, with a tone", _RECOVER, "hum", (1500, 200 * K)),
        Job("regimes", "`recover`, AR", latent("recover", "switching_ar"), "valve", (1500, 20 * K)),
        Job("certify", "`certify`, spectral, 9 worlds", latent("certify"), "valve", (1500, 50 * K),
            Peer("ergodic", "ergodic", "certify", (1500,))),
        Job("calibrate", "`calibrate`, spectral, 5 worlds", latent("calibrate"), "valve",
            (1500, 50 * K), Peer("ergodic", "ergodic", "calibrate", (1500,))),
    ],
}
# fmt: on
JOBS = {job.label: job for jobs in ENGINES.values() for job in jobs}
