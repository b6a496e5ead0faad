"""Each kind of file that shiftline saves: how to write one, and how to put one to use.

`python tests/saved_files.py` adds to `fixtures/` a file of today's version for each that lacks
one, with what it gave. Run it when a format's version rises. It never replaces a fixture.
"""

import io
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from contract_subjects import ALARMS
from online_naive import Drift

from shiftline import InputError, online, subspace
from shiftline.cli.main import main
from shiftline.laws import ALT
from shiftline.sklearn import LawClassifier

FIXTURES = Path(__file__).parent / "fixtures"
# Three signals that change at row 320. Streams stop just before, so that lost state would show.
SIGNALS, PAUSE = FIXTURES / "signals.csv", 300
LABELS = ["slow"] * 10 + ["fast"] * 10


class Saved(NamedTuple):
    """`use(path)` returns JSON types, and leaves the file as it is."""

    write: Callable[[Path], None]
    use: Callable[[Path], object]


@cache
def _table():
    return pd.read_csv(SIGNALS)


def _column(names):
    return _table()[names].to_numpy(float)


def _series():
    return _column("rhythm").reshape(20, 32)


def command(*arguments):
    """What a command prints, or its error raised again."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(list(map(str, arguments)))
    if status:
        raise InputError(err.getvalue().splitlines()[-1])
    return out.getvalue()


def version_of(path):
    if not zipfile.is_zipfile(path):
        return json.loads(path.read_text())["version"]
    with np.load(path) as archive:
        return json.loads(archive["shiftline"].tobytes())["version"]


def _write_transform(path):
    model = ALT(_series()[::5], LABELS[::5], L=[3, 4], K=2)
    model.train()
    model.save(path)


def _use_transform(path):
    model = ALT.load(path)
    return [model.feature_names(), model.transform_set(_series()[[1, 18]]).tolist()]


def _write_classifier(path):
    LawClassifier(n_laws=128).fit(_series()[::2], LABELS[::2]).save(path)


def _use_classifier(path):
    model, unseen = LawClassifier.load(path), _series()[1::4]
    return [model.predict(unseen).tolist(), model.predict_proba(unseen).tolist()]


def _write_command_model(path):
    from shiftline.laws.classifier import fit_classifier

    with mock.patch(
        "shiftline.cli.classifying.fit_classifier", partial(fit_classifier, budget=128)
    ):
        command("classify", "train", SIGNALS, "--label", "state", "--columns", "rhythm", "-m", path)


def _use_command_model(path):
    found = json.loads(command("classify", "predict", SIGNALS, "-m", path, "--at", 320, "--json"))
    return [[row["start"], row["time"], row["label"]] for row in found]


def _use_tuning(path):
    detector = subspace.load_detector(path)
    scorer, points = detector.scorer, detector.detect(_column("rhythm")).change_points
    settings = [scorer.method, scorer.window_length, scorer.n_windows, scorer.lag, scorer.rank]
    return [type(scorer).__name__, *settings, detector.threshold, list(points)]


def _stream(build, columns="level", built_in=True, exact=True, **settings):
    """Alarms of a detector that is saved in mid-stream. Only `exact` statistics are compared."""

    def write(path):
        detector = online.OnlineResetDetector(build(), **settings)
        detector.feed(_column(columns)[:PAUSE])
        detector.save(path)

    def use(path):
        detector = online.OnlineResetDetector.load(path, None if built_in else build())
        alarms = detector.feed(_column(columns)[PAUSE:])
        return [[a.sample, a.statistic if exact else None, a.forced] for a in alarms]

    return Saved(write, use)


def _watch(rows, *options):
    """`watch` on a file that has only so many `rows` when it first stops."""

    def write(path):
        with tempfile.TemporaryDirectory() as folder:
            part = Path(folder, "signals.csv")
            part.write_bytes(b"".join(SIGNALS.read_bytes().splitlines(True)[: 1 + rows]))
            command("watch", part, "--once", "--state", path, "--columns", "level,spread", *options)

    def use(path):
        with tempfile.TemporaryDirectory() as folder:
            state = shutil.copy(path, folder)
            alarms = map(
                json.loads, command("watch", SIGNALS, "--once", "--state", state).splitlines()
            )
        return [[a["index"], a["line"], a["time"], a["statistic"], a["values"]] for a in alarms]

    return Saved(write, use)


def _streams():
    columns = {"variance": "spread", "crosier": ["level", "spread"]}
    columns["per-channel"] = columns["crosier"]
    for name, (build, threshold) in ALARMS.items():
        ours = name != "scorer"
        yield name, _stream(build, columns.get(name, "level"), ours, ours, threshold=threshold)
    page = ALARMS["page"][0]
    yield "windowed", _stream(lambda: online.AutoregressiveCUSUM(50, 1, 2, 80), threshold=10)
    yield "calibrated", _stream(page, run_length=2000)
    yield "skipping", _stream(page, threshold=10, skip_period=9, max_runlength=295)
    yield (
        "batched",
        _stream(lambda: online.Batching(online.EWMA(9), 7), "level", False, threshold=9),
    )
    yield "own", _stream(Drift, built_in=False, threshold=400)


# By the name that its fixtures have, with "-v1" and so on before the suffix.
SAVED = {
    "law-transform.npz": Saved(_write_transform, _use_transform),
    "law-classifier.npz": Saved(_write_classifier, _use_classifier),
    "law-classifier-command.npz": Saved(_write_command_model, _use_command_model),
    "tuned.json": Saved(
        lambda path: subspace.tune(_table()[["rhythm"]], windows=[24], budget=0.02).save(path),
        _use_tuning,
    ),
    **{f"online-detector-{name}.npz": saved for name, saved in _streams()},
    "watch-state.npz": _watch(PAUSE),
    "watch-state-waiting.npz": _watch(2, "--algorithm", "page:delta=1", "--threshold", "12"),
}


def fixture(name, version):
    return FIXTURES / name.replace(".", f"-v{version}.")


def recorded():
    """What each fixture gave when it was written, by its file's name."""
    return json.loads((FIXTURES / "results.json").read_text())


def alike(found, expected):
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(alike, found, expected))
    return found == (pytest.approx(expected, rel=1e-5) if type(expected) is float else expected)


def check(file, path, expected):
    """Use `path` as the fixture named `file` is used. If `expected` is None, any result will do."""
    found = SAVED[re.sub(r"-v\d+\.", ".", file)].use(path)
    assert expected is None or alike(found, expected), (found, expected)


def _add_fixtures():
    results = recorded()
    for name, saved in SAVED.items():
        with tempfile.TemporaryDirectory() as folder:
            saved.write(fresh := Path(folder, name))
            if not (path := fixture(name, version_of(fresh))).exists():
                results[path.name] = saved.use(shutil.copy(fresh, path))
    lines = [f"{json.dumps(name)}: {json.dumps(result)}" for name, result in results.items()]
    (FIXTURES / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    _add_fixtures()
