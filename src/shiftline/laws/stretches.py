"""From labelled stretches of a recording to training series, and from scores back to stretches."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.laws.batch import Batch
from shiftline.laws.classifier import SHORTEST_WINDOW, Classifier
from shiftline.laws.cuts import sharpen
from shiftline.laws.rates import with_rates

_LONGEST_WINDOW = 256
_OVERLAP = 4
_TRAINING_WINDOWS = 3000
# In score, where a sure window is worth 1: a stretch must be about a window long to pay for two.
_SWITCH_COST = 1.0


def runs(labels: NDArray[Any]) -> tuple[Ints, Ints]:
    """The starts and lengths of the runs of equal labels."""
    starts = np.flatnonzero(np.concatenate([[True], labels[1:] != labels[:-1]]))
    return starts, np.diff(starts, append=len(labels))


def typical_length(lengths: Ints, labels: NDArray[Any]) -> int:
    """Of a stretch, in the class whose stretches are shortest."""
    typical = []
    for label in np.unique(labels):
        own = np.sort(lengths[labels == label])
        typical.append(own[np.searchsorted(own.cumsum(), own.sum() / 2)])
    return int(min(typical))


def choose_window(lengths: Ints, labels: NDArray[Any]) -> int:
    return int(np.clip(typical_length(lengths, labels) // 3, SHORTEST_WINDOW, _LONGEST_WINDOW))


def training_windows(
    stretches: Batch, labels: NDArray[Any], window: int
) -> tuple[Batch, NDArray[Any]]:
    """Windows inside the stretches. A class with much data is sampled more thinly."""
    classes, codes = np.unique(labels, return_inverse=True)
    share = max(_TRAINING_WINDOWS // len(classes), 20)
    hops = np.maximum(np.bincount(codes, stretches.lengths) // share, _hop(window)).astype(np.int64)
    windows, owners = cut_windows(stretches, window, hops[codes])
    return windows, labels[owners]


def cut_windows(stretches: Batch, window: int, hops: Ints | None = None) -> tuple[Batch, Ints]:
    """Windows spread evenly over each stretch, and whose each is. A short stretch is one window.

    Windows that are mostly gaps, or too short to judge, are left out.
    """
    lengths = np.minimum(stretches.lengths, window)
    room = stretches.lengths - lengths
    steps = -(-room // (_hop(window) if hops is None else hops))
    owners = np.repeat(np.arange(len(stretches)), steps + 1)
    index = np.arange(len(owners)) - np.searchsorted(owners, owners)
    starts = stretches.starts[owners] + index * room[owners] // np.maximum(steps[owners], 1)
    windows = Batch(stretches.values, starts, lengths[owners])
    kept = (2 * windows.present() >= windows.lengths) & (windows.lengths >= SHORTEST_WINDOW)
    return windows.take(kept), owners[kept]


def _hop(window: int) -> int:
    return max(window // _OVERLAP, 1)


def label_stretches(
    model: Classifier, recording: Batch, window: int, cuts: list[int] | None, device: Any
) -> tuple[Ints, NDArray[np.str_], Floats]:
    """The stretches' edges, their labels, and the share of each one's windows that agree.

    With no `cuts`, they are found. A stretch that is too short or all gaps has the label "".
    """
    # Rates come from the whole recording, since a window may lie between two readings.
    recording, model = with_rates(recording, model.rated), replace(model, rated=model.rated[:0])
    # A channel that no law reads can neither fill a gap nor place a cut.
    read = model.bank.mixes.any(axis=0, keepdims=True).T
    recording = replace(recording, values=np.where(read, recording.values, np.nan))
    breaks = _gap_edges(recording, window) if cuts is None else cuts
    edges = np.unique([0, *breaks, recording.lengths[0]])
    windows, owners = cut_windows(Batch(recording.values, edges[:-1], np.diff(edges)), window)
    if not len(windows):
        raise InputError(
            f"no stretch has {SHORTEST_WINDOW} samples of which half are present; "
            "pass a longer recording, or fill its gaps"
        )
    scores = model.scores(windows, device)
    if cuts is None:
        signals, found = recording.values[np.flatnonzero(read)], []
        for first, count in zip(*runs(owners), strict=True):
            rows, (start, end) = slice(first, first + count), edges[owners[first] :][:2]
            rough = _find_cuts(windows.take(rows), scores[rows])
            found += sharpen(signals, start, rough, end, window)
        edges = np.unique([*edges, *found])
        # Where a cut was dropped, two stretches of one class may meet.
        best = _vote(windows, scores, edges)[0]
        edges = np.setdiff1d(edges, np.intersect1d(found, edges[1:-1][best[1:] == best[:-1]]))
    best, agreement = _vote(windows, scores, edges)
    return edges, np.where(best >= 0, model.classes[best].astype(str), ""), agreement


def _vote(windows: Batch, scores: Floats, edges: Ints) -> tuple[Ints, Floats]:
    """Each stretch's class or -1, and the share of its windows that agree.

    A window that crosses an edge votes only for a stretch that holds none whole.
    """
    owners = np.searchsorted(edges, windows.starts + windows.lengths // 2, side="right") - 1
    ends = windows.starts + windows.lengths
    inside = (edges[owners] <= windows.starts) & (ends <= edges[owners + 1])
    voting = inside | ~np.isin(owners, owners[inside])
    owners, scores = owners[voting], scores[voting]
    totals = np.zeros((len(edges) - 1, scores.shape[1]))
    np.add.at(totals, owners, scores)
    best, counts = totals.argmax(axis=1), np.bincount(owners, minlength=len(totals))
    agreeing = np.bincount(owners, scores.argmax(axis=1) == best[owners], len(totals))
    return np.where(counts > 0, best, -1), agreeing / np.maximum(counts, 1)


def _gap_edges(recording: Batch, window: int) -> list[int]:
    """Where every signal stops for a window or more, and where one resumes."""
    missing = np.isnan(recording.values).all(axis=0)
    starts, lengths = runs(missing)
    long = missing[starts] & (lengths >= window)
    return [*starts[long], *(starts + lengths)[long]]


def _find_cuts(windows: Batch, scores: Floats) -> list[int]:
    """Where the class changes, on the path with the best total score less a cost per change."""
    best, sources = np.zeros(scores.shape[1]), np.empty(scores.shape, np.int64)
    classes = np.arange(scores.shape[1])
    for index, row in enumerate(scores):
        leader = best.argmax()
        sources[index] = np.where(best >= best[leader] - _SWITCH_COST, classes, leader)
        best = np.maximum(best, best[leader] - _SWITCH_COST) + row
    path = [int(best.argmax())]
    for row in sources[:0:-1]:
        path.append(int(row[path[-1]]))
    path.reverse()
    centres, cuts = (windows.starts + windows.lengths // 2).tolist(), []
    for index in np.flatnonzero(np.diff(path)).tolist():
        # Between the two windows' centres, where the new class's lead passes through zero.
        before, after = (
            scores[index : index + 2, path[index + 1]] - scores[index : index + 2, path[index]]
        )
        share = before / (before - after) if before < 0 < after else 0.5
        cuts.append(centres[index] + math.ceil(share * (centres[index + 1] - centres[index])))
    return cuts
