"""`detect`: every kind of change, with no settings."""

from shiftline.auto.pipeline import AutoDetector, detect
from shiftline.auto.records import Change, Effect, Event, Gap, Segment
from shiftline.auto.result import Findings

__all__ = ["AutoDetector", "Change", "Effect", "Event", "Findings", "Gap", "Segment", "detect"]
