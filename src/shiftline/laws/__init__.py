"""The adaptive law-based transform: which regime is this, given labelled examples."""

from shiftline.laws.alt import ALT, Altx
from shiftline.laws.methods import ExtractMethods

__all__ = ["ALT", "Altx", "ExtractMethods"]
