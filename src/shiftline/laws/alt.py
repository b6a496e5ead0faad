"""`ALT`: train on labelled series, then turn any series into features."""

import sys
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shiftline.core.archives import load_archive, save_archive, unpacking
from shiftline.core.checks import one_of
from shiftline.core.containers import is_tensor
from shiftline.core.device import load_torch
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.laws.backend import backend_for, to_host
from shiftline.laws.batch import Batch, first_series, like, read_batch, read_labels
from shiftline.laws.features import feature_names, transform
from shiftline.laws.methods import parse_methods
from shiftline.laws.pools import Pools, find_pools
from shiftline.laws.scales import Scale, parse_scales

_KIND, _VERSION = "law transform", 1
_MODES = ("New file", "Append feature", "Append instance")
_DEFAULT_METHODS = (("mean", 0.05),)


class Altx:
    """The adaptive law-based transform.

    Args:
        train_set: `(N, T)`, `(N, m, T)`, or a list of series of any lengths. NaN marks a gap.
        train_classes: One number or string per series.
        train_length: How many samples of each series to use, if they are padded.
        R: The samples that a training window spans. `R - 1` must be a multiple of `2L - 2`;
            None means `2L - 1`.
        L: The length of a law.
        K: The step between windows. `R`, `L` and `K` may each be a list, one entry a scale.
        device: "cpu", "cuda" or "cuda:N". None means where `train_set` lies.

    Attributes:
        tau: The number of training series.
        m: The number of channels.
        noc: The number of classes.
        RLK: The `(R, L, K)` of each scale.
    """

    def __init__(
        self,
        train_set: Any,
        train_classes: Any,
        train_length: Any = None,
        R: Any = None,
        L: Any = 5,
        K: Any = 1,
        device: Any = None,
    ) -> None:
        scales = parse_scales(R, L, K)
        source = first_series(train_set)
        self._pools: list[Pools] = []
        self._tensors = is_tensor(source)
        if device is None:
            device = source.device if self._tensors and source.is_cuda else "cpu"
        self.device = device
        self._batch: Batch | None = read_batch(train_set, self._backend, "train_set", train_length)
        labels = read_labels(train_classes, len(self._batch), "train_classes")
        self._classes, self._codes = np.unique(labels, return_inverse=True)
        self._describe(scales, len(self._batch), self._batch.channels)
        self.train_set, self.train_classes = train_set, train_classes
        self.train_length = self._own_kind(self._batch.lengths.copy())

    def _describe(self, scales: tuple[Scale, ...], series: int, channels: int) -> None:
        self._scales, self.RLK = scales, tuple(map(tuple, scales))
        self.tau, self.m, self.noc = series, channels, len(self._classes)

    @property
    def device(self) -> Any:
        """Where the work runs. Setting it moves the laws."""
        return self._device

    @device.setter
    def device(self, device: Any) -> None:
        self._backend, self._device = backend_for(device), device
        self._pools = [pools.on(self._backend) for pools in self._pools]

    @property
    def class_labels(self) -> Any:
        """The classes, sorted, which is their order among the features."""
        return self._own_kind(self._classes.copy())

    @property
    def Ps(self) -> dict[tuple[int, ...], tuple[Any, Any]]:
        """For each `(R, L, K)`, a copy of every law's class `(n,)` and the laws `(L, n, m)`.

        A channel that lost windows to gaps has NaN for the last laws of that class.
        """
        xp, result = self._backend.xp, {}
        for pools in self._pools:
            counts = pools.sizes.max(axis=0)
            firsts = np.cumsum(counts) - counts
            shape = (pools.scale.dimension, int(counts.sum()), self.m)
            laws = xp.full(shape, np.nan, dtype=xp.float64, device=self._backend.device)
            for index, (channel, code) in enumerate(np.ndindex(pools.sizes.shape)):
                pool = pools.pool(index)
                laws[:, firsts[code] : firsts[code] + len(pool), channel] = pool.T
            classes = self._own_kind(np.repeat(self._classes, counts))
            result[tuple(pools.scale)] = (classes, self._own_kind(laws))
        return result

    def train(self, cleanup: bool = False) -> None:
        """Find the laws. With `cleanup`, drop the training data, and with it any retraining."""
        if self._batch is None:
            raise InputError("this model no longer has its training data; make a new ALT to train")
        backend, batch = self._backend, self._batch.on(self._backend)
        self._pools = [
            find_pools(batch, self._codes, self._classes, scale, backend)[0]
            for scale in self._scales
        ]
        if cleanup:
            self._batch = None
            del self.train_set, self.train_classes, self.train_length, self._codes

    def print_number_of_laws(self) -> None:
        """Print, for each scale, the classes and how many laws each has."""
        classes = self._classes
        if classes.dtype.kind != "U" and np.array_equal(classes, classes.astype(np.float32)):
            classes = classes.astype(np.float32 if self._tensors else np.float64)
        for pools in self._trained():
            print("Number of laws for r = {}, l = {}, k = {}:".format(*pools.scale))
            print((self._own_kind(classes), self._own_kind(pools.sizes.max(axis=0))))

    def feature_names(self, extr_methods: Any = _DEFAULT_METHODS) -> list[str]:
        """The name of each feature of `extr_methods`, as in the CSV file."""
        methods = parse_methods(extr_methods)
        return feature_names(self._scales, self._classes.tolist(), methods, self.m)

    def transform(self, z: Any, extr_methods: Any = _DEFAULT_METHODS) -> Any:
        """One series' features, ordered by scale, class, method and channel.

        Args:
            z: `(T,)` or `(m, T)`, of any length. Windows that hold NaN are left out, and a
                channel with no other window has NaN features.
            extr_methods: `[name, quantile]` pairs. The names are "mean", "var",
                "excess_kurtosis", moments such as "3rd_moment", and "mean_all", which takes no
                quantile. A quantile that is left out is 0.05.
        """
        series = self._backend.floats(z, "z")
        if series.ndim not in (1, 2) or 0 in series.shape:
            raise InputError(
                f"z has shape {tuple(series.shape)}; pass one series as (time,) or "
                "(channels, time), or use transform_set"
            )
        batch = read_batch([series], self._backend, "z")
        features = transform(self._trained(), batch, parse_methods(extr_methods))
        return like(features[0], z, self.feature_names(extr_methods))

    def transform_set(
        self,
        test_set: Any,
        extr_methods: Any = _DEFAULT_METHODS,
        test_classes: Any = None,
        save_file_name: FilePath | None = None,
        save_file_mode: str = "New file",
        test_length: Any = None,
    ) -> Any:
        """The features of many series, `(N, features)`.

        Args:
            test_set: `(N, T)`, `(N, m, T)`, or a list of series of any lengths.
            extr_methods: As for `transform`.
            test_classes: Labels for the CSV file's last column, `Class`.
            save_file_name: A CSV file to write the features to.
            save_file_mode: "New file", "Append feature" (columns) or "Append instance" (rows).
            test_length: How many samples of each series to use, if they are padded.
        """
        one_of("save_file_mode", save_file_mode, _MODES)
        batch = read_batch(test_set, self._backend, "test_set", test_length)
        labels = test_classes
        if labels is not None:
            labels = read_labels(labels, len(batch), "test_classes")
        features = transform(self._trained(), batch, parse_methods(extr_methods))
        names = self.feature_names(extr_methods)
        if save_file_name is not None:
            from shiftline.laws.table import save_features

            save_features(save_file_name, save_file_mode, to_host(features), names, labels)
        return like(features, first_series(test_set), names)

    def save(self, path: FilePath) -> None:
        """Write the laws, without the training data, to a file named exactly `path`."""
        arrays = {"classes": self._classes}
        for index, pools in enumerate(self._trained()):
            arrays |= {f"laws{index}": to_host(pools.vectors), f"sizes{index}": pools.sizes}
        settings = {
            "scales": self.RLK,
            "series": self.tau,
            "device": str(self.device),
            "tensors": self._tensors,
        }
        save_archive(path, _KIND, _VERSION, settings, arrays)

    @classmethod
    def load(cls, path: FilePath, device: Any = None) -> Self:
        """A saved model, ready to transform.

        Args:
            path: What `save` wrote.
            device: Where to run. None means the model's own device, or the CPU if that is gone.
        """
        settings, arrays = load_archive(path, _KIND, _VERSION)
        model = cls.__new__(cls)
        model._batch, model._pools = None, []
        model.device = "cpu"
        with unpacking(path, "train and save the model again"):
            scales = parse_scales(*zip(*settings["scales"], strict=True))
            model._classes = arrays["classes"]
            model._tensors = settings["tensors"] and "torch" in sys.modules
            model._describe(scales, settings["series"], len(arrays["sizes0"]))
            for index, scale in enumerate(scales):
                model._restore(scale, arrays[f"laws{index}"], arrays[f"sizes{index}"])
            saved_device = settings["device"]
        if device is not None:
            model.device = device
        else:
            with suppress(InputError):
                model.device = saved_device
        return model

    def _restore(self, scale: Scale, laws: NDArray[Any], sizes: NDArray[Any]) -> None:
        """The kernels do not check bounds, so a file's shapes are checked here."""
        if laws.dtype.kind != "f" or sizes.dtype.kind not in "iu":
            raise ValueError
        laws, sizes = np.ascontiguousarray(laws, np.float64), sizes.astype(np.int64)
        if (
            sizes.shape != (self.m, self.noc)
            or not 0 < sizes.min() <= sizes.max() <= len(laws)
            or laws.shape != (sizes.sum(), scale.dimension)
            or not np.allclose(np.einsum("ni,ni->n", laws, laws), 1)
        ):
            raise ValueError
        self._pools.append(Pools(scale, laws, sizes, self._backend))

    def _trained(self) -> list[Pools]:
        if not self._pools:
            raise InputError("this model has no laws yet; call train() first")
        return self._pools

    def _own_kind(self, array: Any) -> Any:
        """A tensor, if the model was trained on one and `array` holds numbers."""
        if self._tensors and (is_tensor(array) or array.dtype.kind != "U"):
            return load_torch().as_tensor(array)
        return to_host(array)


ALT = Altx
