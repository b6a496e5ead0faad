"""The law transform and its classifier as scikit-learn estimators."""

from importlib.util import find_spec

from shiftline.core.extras import missing_extra

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        missing_extra("shiftline.sklearn", "scikit-learn", "sklearn"), name="sklearn"
    )

from shiftline.sklearn.classifier import LawClassifier
from shiftline.sklearn.transformer import LawTransformer

__all__ = ["LawClassifier", "LawTransformer"]
