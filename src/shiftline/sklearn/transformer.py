"""`LawTransformer`: the law transform as a step of a pipeline."""

import hashlib
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.laws.backend import backend_for, to_host
from shiftline.laws.batch import Batch, read_batch
from shiftline.laws.features import check_series, feature_names, transform
from shiftline.laws.methods import parse_methods
from shiftline.laws.pools import find_pools, without_series
from shiftline.laws.scales import parse_scales
from shiftline.sklearn.base import SeriesEstimator

_SHORTEST = 3


class LawTransformer(TransformerMixin, SeriesEstimator):  # type: ignore[misc]
    """`ALT`'s features, except that a training series is scored without its own laws.

    `X` is `(N, T)`, `(N, m, T)` or a list of series of any lengths; NaN marks a gap. A training
    series is known by its values, so `fit_transform` and `fit` then `transform` agree.

    Args:
        R: The samples that a training window spans; None means `2L - 1`.
        L: The length of a law. None means 5, or less if the series are too short for that.
        K: The step between windows. `R`, `L` and `K` may each be a list, one entry a scale.
        extr_methods: `[name, quantile]` pairs, as `ALT.transform` takes them.
        device: "cpu", "cuda" or "cuda:N".

    Attributes:
        RLK_: The `(R, L, K)` of each scale, with what was None filled in.
    """

    def __init__(
        self,
        R: Any = None,
        L: Any = None,
        K: Any = 1,
        extr_methods: Any = (("mean", 0.05),),
        device: str = "cpu",
    ) -> None:
        self.R, self.L, self.K, self.extr_methods, self.device = R, L, K, extr_methods, device

    def fit(self, X: Any, y: Any) -> Self:
        """Find the laws of the series `X`, pooled by their labels `y`."""
        batch = _lengthened(self._read(X, fitting=True))
        labels = self._read_labels(y, len(batch))
        if len(batch) < 2:
            raise InputError("1 sample has only its own laws to be scored against; add more series")
        fitting = 5 if self.R is not None else min(5, (int(batch.lengths.min()) + 1) // 2)
        scales = parse_scales(self.R, fitting if self.L is None else self.L, self.K)
        self.methods_ = parse_methods(self.extr_methods)
        self.classes_, self.codes_ = np.unique(labels, return_inverse=True)
        self.copies_: dict[bytes, list[int]] = {}
        for index in range(len(batch)):
            self.copies_.setdefault(_fingerprint(batch.series(index)), []).append(index)
        backend = backend_for(self.device)
        batch = batch.on(backend)
        self.laws_ = [find_pools(batch, self.codes_, self.classes_, s, backend) for s in scales]
        self.RLK_ = tuple(map(tuple, scales))
        return self

    def transform(self, X: Any) -> Floats:
        """A row of features for each series of `X`."""
        batch = _lengthened(self._read(X))
        model = [pools for pools, _ in self.laws_]
        check_series(model, batch)
        copies = [self.copies_.get(_fingerprint(batch.series(i))) for i in range(len(batch))]
        batch = batch.on(model[0].backend)
        known = [row for row, own in enumerate(copies) if own]
        new: Ints = np.setdiff1d(np.arange(len(batch)), known)
        features = np.empty((len(batch), len(self.get_feature_names_out())))
        if len(new):
            features[new] = to_host(transform(model, batch.take(new), self.methods_))

        def score_known(row: int) -> None:
            own = np.array(copies[row])
            others = [without_series(*laws, self.codes_, own) for laws in self.laws_]
            features[row] = to_host(transform(others, batch.take([row]), self.methods_))[0]

        model[0].backend.map(score_known, known, "Transforming")
        return features

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Names such as `RLK(9, 5, 1)|C0|Fmean(q0.05)|m0`. `input_features` is only checked."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
            if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
                raise InputError("input_features is not equal to feature_names_in_")
        scales, channels = [pools.scale for pools, _ in self.laws_], len(self.laws_[0][1])
        names = feature_names(scales, self.classes_.tolist(), self.methods_, channels)
        return np.array(names, dtype=object)


def _fingerprint(series: Floats) -> bytes:
    # Zero has two spellings in bits, and NaN many.
    plain = np.where(np.isnan(series), np.nan, series + 0.0)
    return hashlib.sha256(plain.tobytes()).digest()


def _lengthened(batch: Batch) -> Batch:
    """A series too short for any law repeats its last sample."""
    if batch.lengths.min() >= _SHORTEST:
        return batch
    extra = np.maximum(_SHORTEST - batch.lengths, 0)
    series = [np.pad(batch.series(i), ((0, 0), (0, n)), "edge") for i, n in enumerate(extra)]
    return read_batch(series, backend_for("cpu"), "X")
