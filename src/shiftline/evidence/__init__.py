"""Is a change real? Null models, and the tests that any detector can take against them."""

from shiftline.evidence.nulls import (
    AutoregressiveNull,
    BlockBootstrap,
    FittedNull,
    PhaseRandomisation,
)

__all__ = ["AutoregressiveNull", "BlockBootstrap", "FittedNull", "PhaseRandomisation"]
