"""Hidden regimes: when each was on, what it changed, and whether there is more than one."""

from shiftline.evidence import CalibrationReport, CertifyResult, calibrate, certify
from shiftline.latent.agreement import Consensus, consensus
from shiftline.latent.chain import MarkovChain
from shiftline.latent.detector import ConvergenceWarning, LatentModel, latent_model, recover
from shiftline.latent.result import LatentResult

__all__ = [
    "CalibrationReport",
    "CertifyResult",
    "Consensus",
    "ConvergenceWarning",
    "LatentModel",
    "LatentResult",
    "MarkovChain",
    "calibrate",
    "certify",
    "consensus",
    "latent_model",
    "recover",
]
