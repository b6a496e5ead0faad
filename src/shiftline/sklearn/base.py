"""What the estimators share: series as scikit-learn passes them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from shiftline.core.containers import is_tensor
from shiftline.core.errors import InputError
from shiftline.laws.backend import backend_for, to_host
from shiftline.laws.batch import Batch, is_listed, read_batch, read_labels

_LAYOUT = "pass real numbers as (series, time), with NaN for gaps"


class SeriesEstimator(BaseEstimator):  # type: ignore[misc]
    """A 2-D `X` is a table, whose width scikit-learn fixes. Lists and 3-D arrays may vary."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _read(self, X: Any, fitting: bool = False) -> Batch:
        if not fitting:
            check_is_fitted(self)
        X = to_host(X) if is_tensor(X) else X
        if is_listed(X) or getattr(X, "ndim", None) == 3:
            batch = read_batch(X, backend_for("cpu"), "X")
            if fitting:
                self.__dict__.pop("feature_names_in_", None)
                self.n_features_in_ = int(batch.lengths.max())
            return batch
        try:
            table = validate_data(
                self, X, reset=fitting, dtype=float, ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            other_width = not fitting and "is expecting" in str(error)
            remedy = "for series of another length, pass list(X)" if other_width else _LAYOUT
            # scikit-learn's checks look for its own words, which may go on to print all of X.
            words = [line for line in str(error).splitlines() if line[:1].isalpha()]
            cause = " ".join(line for line in words if not line.startswith("array="))
            raise InputError(f"{cause}; {remedy}") from None
        return read_batch(table, backend_for("cpu"), "X")

    def _read_labels(self, y: Any, count: int) -> NDArray[Any]:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        labels = read_labels(column_or_1d(to_host(y), warn=True), count, "y")
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise InputError("y holds inf; label every series with a whole number or a string")
        check_classification_targets(labels)
        return labels
