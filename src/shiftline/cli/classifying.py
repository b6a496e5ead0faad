"""The two steps of `classify`."""

import argparse
import json
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.cli.examples import Examples, label_key, read_examples
from shiftline.cli.terminal import note, print_table
from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.types import Ints
from shiftline.core.wording import printable
from shiftline.data.recording import Recording
from shiftline.data.table import listing
from shiftline.data.writing import write_table
from shiftline.laws.batch import Batch, label_text
from shiftline.laws.classifier import SHORTEST_WINDOW, Classifier, fit_classifier, load_classifier
from shiftline.laws.rates import rates
from shiftline.laws.screening import Use, screen, screen_named
from shiftline.laws.stretches import (
    choose_window,
    label_stretches,
    runs,
    training_windows,
)

_PACE_TOLERANCE = 1.1
_REMARKS = {
    Use.COUNTER: "left out {}: a counter, which only tells the time",
    Use.DRIFT: "left out {}: drifts with time, and does not step when the label changes",
    Use.SPARE: "left out {}: does not clearly follow the labels, which other signals tell apart",
    Use.CHANGES: "reading only the changes of {}: the level drifts with time",
    Use.DOUBTFUL: "kept {}, since the other signals are not enough, but it may only tell the "
    "time; label more stretches of each class",
}


def train(args: argparse.Namespace) -> None:
    if args.window is not None and (args.rows or args.by):
        raise InputError("--window is for one recording; series are judged whole, so leave it out")
    examples = read_examples(args)
    batch, labels, layout, unit = examples.batch, examples.labels, examples.layout, "series"
    if examples.recording is not None:
        starts, lengths = runs(labels)
        batch, labels, unit = Batch(batch.values, starts, lengths), labels[starts], "stretches"
    batch, labels = batch.take(labels != ""), labels[labels != ""]
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise InputError(f"column {layout['label']} holds fewer than two labels; label more data")
    fractions = (pd.to_numeric(pd.Series(classes), errors="coerce") % 1 > 0).any()
    if len(classes) > max(3 if fractions else 20, 0.8 * len(labels)):
        raise InputError(
            f"column {layout['label']} has {len(classes)} different values in {len(labels)} "
            f"{unit}, so it hardly holds classes; name the labels with --label"
        )
    summary = f"Trained on {len(labels)} {unit}"
    uses = np.full(batch.channels, Use.WHOLE)
    if examples.recording is not None:
        _require_stretches(batch, labels, args)
        window = choose_window(batch.lengths, labels) if args.window is None else args.window
        layout["window"] = whole("--window", window, SHORTEST_WINDOW)
        layout["step"] = _step(examples.recording)
        longest = min(batch.lengths[labels == label].max() for label in classes)
        if window > longest:
            raise InputError(f"one label lasts {longest} rows at most; lower --window to that")
        uses = _screen(batch, labels, window, layout["columns"], named=bool(args.columns))
        # The model keeps a place for every signal, so that it also takes a file's full set.
        layout["columns"] = np.array(layout["columns"])[uses < Use.COUNTER].tolist()
        layout["left_out"] = np.flatnonzero(uses >= Use.COUNTER).tolist()
        batch = _as_used(batch, uses)
        batch, labels = training_windows(batch, labels, window)
        summary += f", in windows of {window} samples"
        if lost := sorted(set(classes) - set(labels)):
            raise InputError(f"the stretches labelled {lost[0]} are mostly gaps; label others")
    model = fit_classifier(batch, labels, seed=args.seed, device=args.device)
    replace(model, rated=np.flatnonzero(uses == Use.CHANGES)).save(args.model, layout)
    print(printable(f"{summary}. The model is in {args.model}."))
    print_table(["label", unit], zip(classes, counts, strict=True))


def _screen(
    stretches: Batch, labels: NDArray[Any], window: int, names: list[str], named: bool
) -> Ints:
    """How to read each signal, with a note on each that is not read as it stands."""
    if named:
        uses, followed = screen_named(stretches, labels, window), True
    else:
        uses, followed = screen(stretches, labels, window)
    for use, remark in _REMARKS.items():
        if use in uses:
            note(remark.format(listing(np.array(names)[uses == use].tolist(), len(names))))
    if not followed:
        note("no signal clearly follows the labels; check the model on another labelled file")
    return uses


def _as_used(stretches: Batch, uses: Ints) -> Batch:
    values = np.where(uses[:, None] < Use.COUNTER, stretches.values, np.nan)
    for channel in np.flatnonzero(uses == Use.CHANGES):
        values[channel] = rates(values[channel])
    return replace(stretches, values=values)


def _require_stretches(stretches: Batch, labels: NDArray[Any], args: argparse.Namespace) -> None:
    """Series in rows, read as a recording, would give a model of nonsense without a word."""
    typical = np.median(np.repeat(stretches.lengths, stretches.lengths))
    if typical < SHORTEST_WINDOW or (stretches.channels > typical / 2 and not args.columns):
        raise InputError(
            f"the labelled stretches are about {typical:.0f} rows long, across "
            f"{stretches.channels} signals; add --rows if each row is a whole series, "
            "or else label longer stretches or name the signals with --columns"
        )
    if brief := set(labels) - set(labels[stretches.lengths >= SHORTEST_WINDOW]):
        label = min(brief)
        raise InputError(
            f"the label {str(label)!r}, first at sample {stretches.starts[labels == label][0]}, "
            f"never lasts {SHORTEST_WINDOW} rows; correct it, or empty those cells"
        )


def _step(recording: Recording) -> float | None:
    """The usual seconds between samples, if the recording has a steady clock."""
    if recording.clock is None:
        return None
    steps = recording.clock.to_series().diff().dt.total_seconds()
    usual = float(steps.median())
    return usual if ((steps - usual).abs() < usual / 2).mean() > 0.8 else None


def _require_pace(recording: Recording, trained: float | None) -> None:
    """Laws count in samples, so at another rate one regime passes for another."""
    step = _step(recording)
    if step and trained and max(step / trained, trained / step) > _PACE_TOLERANCE:
        raise InputError(
            f"the model was trained on a sample every {trained:g} s, but this file has one every "
            f"{step:g} s; resample it, or add --time none if the clock does not matter"
        )


def predict(args: argparse.Namespace) -> None:
    model, layout = load_classifier(args.model)
    if args.by and "window" in layout:
        raise InputError("this model is for one recording at a time; leave out --by")
    if args.at is not None and "window" not in layout:
        raise InputError("this model labels whole series, which are not cut; leave out --at")
    examples = read_examples(args, layout)
    kept = ~np.isin(np.arange(len(model.bank.centres)), layout.get("left_out", []))
    if examples.batch.channels == kept.sum() < len(kept):
        values = np.full((len(kept), examples.batch.values.shape[1]), np.nan)
        values[kept] = examples.batch.values
        examples = replace(examples, batch=replace(examples.batch, values=values))
    if examples.batch.channels != len(model.bank.centres):
        raise InputError(
            f"the model needs {kept.sum()} signals, not {examples.batch.channels}; "
            "name them with --columns, in the order of training, and each series with --by"
        )
    if examples.recording is None:
        chances = model.probabilities(model.scores(examples.batch, args.device))
        found = model.classes[chances.argmax(axis=1)]
        columns = {"series": examples.names, "label": found, "probability": chances.max(axis=1)}
    else:
        _require_pace(examples.recording, layout.get("step"))
        columns = _stretches(model, examples, layout["window"], args)
        found = np.repeat(columns["label"], columns["end"] - columns["start"])
    _note_accuracy(found, examples)
    result = pd.DataFrame(columns).round(3)
    if args.output:
        write_table([result], args.output)
    if args.json:
        print(json.dumps(result.to_dict("records"), indent=2))
    elif not args.output:
        print_table(list(result.columns), result.itertuples(index=False))


def _stretches(
    model: Classifier, examples: Examples, window: int, args: argparse.Namespace
) -> dict[str, Any]:
    recording, length = examples.recording, int(examples.batch.lengths[0])
    cuts = None
    if args.at is not None:
        cells = [cell.strip() for cell in args.at.split(",") if cell.strip()]
        if not all(cell.isdecimal() and 0 < int(cell) < length for cell in cells):
            raise InputError(f"--at takes sample numbers from 1 to {length - 1}, as in 120,480")
        cuts = sorted(set(map(int, cells)))
    edges, labels, agreement = label_stretches(model, examples.batch, window, cuts, args.device)
    columns: dict[str, Any] = {"start": edges[:-1], "end": edges[1:]}
    assert recording is not None
    if recording.clock is not None:
        columns["time"] = _times(recording.clock[edges[:-1]])
    rows = [recording.row_at(start) for start in edges[:-1]]
    return columns | {"label": labels, "agreement": agreement, "row": rows}


def _times(clock: pd.DatetimeIndex) -> list[str | None]:
    """ISO 8601 with the same digits throughout, since readers of CSV expect one format."""
    known = clock.dropna()
    digits: Any = "microseconds" if known.microsecond.any() else "seconds"
    digits = "nanoseconds" if known.nanosecond.any() else digits
    return [None if pd.isna(time) else time.isoformat(timespec=digits) for time in clock]


def _note_accuracy(found: NDArray[Any], examples: Examples) -> None:
    known = examples.labels != ""
    if known.any():
        pairs = Counter(zip(found[known].tolist(), examples.labels[known].tolist(), strict=True))
        right = sum(n for (a, b), n in pairs.items() if label_key(label_text(a)) == label_key(b))
        unit = "series" if examples.recording is None else "samples"
        note(f"accuracy {right / known.sum():.3f}: {right} of {known.sum()} labelled {unit}")
