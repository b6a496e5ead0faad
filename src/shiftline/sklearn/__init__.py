"""The law transform and its classifier as scikit-learn estimators."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "shiftline.sklearn needs scikit-learn; run pip install '.[sklearn]' in shiftline's folder",
        name="sklearn",
    )

from shiftline.sklearn.classifier import LawClassifier
from shiftline.sklearn.transformer import LawTransformer

__all__ = ["LawClassifier", "LawTransformer"]
