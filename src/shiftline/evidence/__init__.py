"""Is a change real? Null models, and the tests that any detector can take against them."""

from shiftline.evidence.calibration import CalibrationReport, calibrate
from shiftline.evidence.certification import CertifyResult, certify
from shiftline.evidence.nulls import (
    AutoregressiveNull,
    BlockBootstrap,
    FittedNull,
    PhaseRandomisation,
)

__all__ = [
    "AutoregressiveNull",
    "BlockBootstrap",
    "CalibrationReport",
    "CertifyResult",
    "FittedNull",
    "PhaseRandomisation",
    "calibrate",
    "certify",
]
