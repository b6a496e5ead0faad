"""The classifier behind `LawClassifier` and `shiftline classify`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from shiftline.core.archives import load_archive, save_archive, unpacking
from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.core.parallel import one_blas_thread
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.backend import backend_for
from shiftline.laws.bank import GROUP, LONGEST_LAW, VIEWS, Bank, Block, columns_of, draw_bank
from shiftline.laws.batch import Batch
from shiftline.laws.rates import with_rates
from shiftline.laws.ridge import fit_ridge
from shiftline.laws.scaling import feature_scales, standardise

BUDGET = 2048
SHORTEST_WINDOW = 8
_KIND, _VERSION = "law classifier", 3
_INTERCEPT = 3.0


@dataclass(frozen=True, eq=False)
class Classifier:
    """A bank of laws, and a linear rule on their summaries.

    Attributes:
        means, gains: What standardises each summary.
        weights: `(features + 1, classes)`, the intercept last.
        sharpness: What turns scores into log-probabilities.
        rated: The channels that are read by their rate of change. Files have it from version 3.
    """

    bank: Bank
    classes: NDArray[Any]
    means: Singles
    gains: Singles
    weights: Floats
    sharpness: float
    rated: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def scores(self, batch: Batch, device: Any = "cpu") -> Floats:
        """`(series, classes)`: near 1 for a series' class, and near 0 for the others."""
        batch.require_channels(len(self.bank.centres))
        _require_samples(batch)
        backend, bank = backend_for(device), self.bank
        standard, blocks = bank.standard(with_rates(batch, self.rated)), bank.blocks(batch, backend)

        def score(block: Block) -> Floats:
            summaries, columns = bank.summaries(standard, block, backend), columns_of(block[1])
            features = summaries.reshape(len(summaries), -1)
            standardise(features, self.means[columns], self.gains[columns], bank.width)
            with one_blas_thread():
                return features @ self.weights[columns]

        scores = np.tile(_INTERCEPT * self.weights[-1], (len(batch), 1))
        for (rows, _), part in zip(blocks, backend.map(score, blocks, "Classifying"), strict=True):
            scores[rows] += part
        return scores

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(softmax(self.sharpness * scores, axis=1))

    def save(self, path: FilePath, notes: Mapping[str, Any]) -> None:
        """`notes` are for the caller: how its files are laid out, say."""
        arrays = {part.name: getattr(self.bank, part.name) for part in fields(Bank)}
        arrays |= {part.name: getattr(self, part.name) for part in fields(self)[1:]}
        save_archive(path, _KIND, _VERSION, notes, arrays)


def fit_classifier(
    batch: Batch, labels: NDArray[Any], budget: int = BUDGET, seed: int = 0, device: Any = "cpu"
) -> Classifier:
    backend, rng = backend_for(device), np.random.default_rng(whole("seed", seed, 0))
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError("the labels hold only one class; add examples of another")
    _require_samples(batch)
    bank, owners = draw_bank(batch, whole("n_laws", budget, GROUP * len(VIEWS)), rng)
    standard, table = bank.standard(batch), np.empty((len(batch), bank.width + 1), np.float32)
    starts, ends = batch.starts, batch.starts + batch.lengths

    def summarise(block: Block) -> None:
        rows, groups = block
        summaries, donors = bank.summaries(standard, block, backend), owners[groups]
        # Windows of one recording overlap, so a law is the own of all that share its samples.
        own = (starts[rows, None, None] < ends[donors]) & (starts[donors] < ends[rows, None, None])
        series, group, law = np.unravel_index(np.flatnonzero(own & (donors >= 0)), own.shape)
        summaries[series, group, :, law] = np.nan
        table[rows, columns_of(groups)] = summaries.reshape(len(summaries), -1)

    backend.map(summarise, bank.blocks(batch, backend), "Training")
    means, gains = feature_scales(table, bank.width)
    standardise(table, means, gains, bank.width)
    table[:, -1] = _INTERCEPT
    return Classifier(bank, classes, means, gains, *fit_ridge(table, codes, rng))


def load_classifier(path: FilePath) -> tuple[Classifier, dict[str, Any]]:
    """A saved classifier and its notes."""
    notes, arrays = load_archive(path, _KIND, _VERSION)
    with unpacking(path, "train and save the model again"):
        bank = Bank(**{part.name: arrays.pop(part.name) for part in fields(Bank)})
        model = Classifier(bank, sharpness=float(arrays.pop("sharpness")), **arrays)
        sound = (fits(notes[name]) for name, fits in _NOTES.items() if name in notes)
        if not (_is_whole(model) and all(sound)):
            raise ValueError
    return model, notes


def _is_whole(model: Classifier) -> bool:
    """The kernels do not check bounds, so a file's shapes are checked here."""
    bank, classes = model.bank, model.classes
    groups: Ints = bank.groups
    precision = np.float32 if bank.laws.dtype == np.float32 else np.float64
    numbers = (
        (bank.centres, np.float64, (len(bank.centres),)),
        (bank.laws, precision, (len(groups), LONGEST_LAW + 1, GROUP)),
        (bank.mixes, np.float64, (len(groups), len(bank.centres))),
        (model.means, np.float32, (bank.width,)),
        (model.gains, np.float32, (bank.width,)),
        (model.weights, np.float64, (bank.width + 1, len(classes))),
    )
    return bool(
        groups.dtype == np.int64
        and groups.shape[1:] == (4,)
        and len(groups)
        and np.all((groups >= (0, 2, 1, 0)) & (groups <= (2, LONGEST_LAW, 1 << 30, 1)))
        and all(x.dtype == kind and x.shape == shape for x, kind, shape in numbers)
        and all(np.isfinite(x).all() for x, _, _ in numbers)
        and bank.laws.flags.c_contiguous
        and bank.mixes.any(axis=1).all()
        and bank.spreads.dtype == np.float64
        and bank.spreads.shape == bank.centres.shape
        and np.all(bank.spreads > 0)
        and model.rated.dtype == np.int64
        and model.rated.ndim == 1
        and np.all((model.rated >= 0) & (model.rated < len(bank.centres)))
        and classes.ndim == 1
        and classes.dtype.kind in "biufU"
        and len(classes) > 1
        and 0 < model.sharpness < np.inf
    )


def _is_names(note: Any) -> bool:
    return isinstance(note, list) and all(isinstance(name, str) for name in note)


def _is_count(least: int) -> Callable[[Any], bool]:
    return lambda note: type(note) is int and least <= note < 1 << 31


# What `LawClassifier` and the command may note beside a model, and how to tell that it is sound.
_NOTES: dict[str, Callable[[Any], bool]] = {
    "names": lambda note: note is None or _is_names(note),
    "columns": _is_names,
    "samples": _is_names,
    "unused": _is_names,
    "left_out": lambda note: isinstance(note, list) and all(map(_is_count(0), note)),
    "cells": _is_count(1),
    "width": _is_count(1),
    "n_laws": _is_count(1),
    "window": _is_count(SHORTEST_WINDOW),
    "seed": lambda note: type(note) is int and note >= 0,
    "step": lambda note: note is None or (type(note) in (int, float) and 0 < note < 1e18),
    "label": lambda note: isinstance(note, str),
    "by": lambda note: isinstance(note, str | None),
    "rows": lambda note: isinstance(note, bool),
}


def _require_samples(batch: Batch) -> None:
    if (empty := batch.present() == 0).any():
        raise InputError(f"series {empty.argmax()} holds nothing but gaps; leave it out")
