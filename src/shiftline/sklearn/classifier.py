"""`LawClassifier`: labels series with no settings."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from shiftline.core.files import FilePath
from shiftline.core.types import Floats
from shiftline.laws.classifier import BUDGET, fit_classifier, load_classifier
from shiftline.sklearn.base import SeriesEstimator


class LawClassifier(ClassifierMixin, SeriesEstimator):  # type: ignore[misc]
    """Ridge regression on summaries of laws drawn from the training series, at every scale.

    `X` is `(N, T)`, `(N, m, T)` or a list of series of any lengths; NaN marks a gap.

    Args:
        n_laws: The budget of laws, rounded down to a multiple of 128. Time grows with it.
        seed: Decides which training windows give the laws.
        device: "cpu", "cuda" or "cuda:N", for the projections.
    """

    def __init__(self, n_laws: int = BUDGET, seed: int = 0, device: str = "cpu") -> None:
        self.n_laws, self.seed, self.device = n_laws, seed, device

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the series `X` and their labels `y`, which are numbers or strings."""
        batch = self._read(X, fitting=True)
        labels = self._read_labels(y, len(batch))
        self.model_ = fit_classifier(batch, labels, self.n_laws, self.seed, self.device)
        self.classes_ = self.model_.classes
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each class's score for each series of `X`; with two, how far the second is ahead."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each series of `X`."""
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Floats:
        """A softmax of the scores of `X`, as sharp as leave-one-out results in training allow."""
        scores = self._scores(X)
        return self.model_.probabilities(scores)

    def save(self, path: FilePath) -> None:
        """Write the fitted model to `path`, a versioned file that holds no pickle."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        notes = {
            "n_laws": int(self.n_laws),
            "seed": int(self.seed),
            "width": self.n_features_in_,
            "names": None if names is None else list(names),
        }
        self.model_.save(path, notes)

    @classmethod
    def load(cls, path: FilePath, device: str = "cpu") -> Self:
        """What `save` or `shiftline classify train` wrote to `path`, to predict on `device`."""
        model, notes = load_classifier(path)
        estimator = cls(notes.get("n_laws", BUDGET), notes.get("seed", 0), device)
        estimator.model_, estimator.classes_ = model, model.classes
        if "width" in notes:
            estimator.n_features_in_ = notes["width"]
        if notes.get("names"):
            estimator.feature_names_in_ = np.array(notes["names"], dtype=object)
        return estimator

    def _scores(self, X: Any) -> Floats:
        batch = self._read(X)
        return self.model_.scores(batch, self.device)
