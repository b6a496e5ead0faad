"""Many series at once, on local cores or a Dask cluster: one ranking, and runs that resume."""

from shiftline.fleet.interface import detect, regimes, score
from shiftline.fleet.result import FleetResult

__all__ = ["FleetResult", "detect", "regimes", "score"]
