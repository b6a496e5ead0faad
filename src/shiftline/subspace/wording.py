"""What the commands say about a scorer and its scores."""

from typing import Any

import numpy as np

from shiftline.core.chunks import chunks
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.subspace.base import SingularSubspaceAlgorithm


def unscored(scores: Floats) -> list[str]:
    """A remark on how much of the signal missing values hide, lest that be taken for calm."""
    hidden = sum(np.count_nonzero(np.isnan(part)) for part in chunks(scores))
    if hidden and not any(np.nan_to_num(part).any() for part in chunks(scores)):
        raise InputError(
            "missing values leave no row with a score; leave out patchy columns with --columns, "
            "shorten --window, or fill the gaps"
        )
    remark = f"{hidden:,} of {len(scores):,} rows lie near missing values and have no score"
    return [remark] if hidden else []


def settings_of(scorer: SingularSubspaceAlgorithm) -> dict[str, Any]:
    """What repeats a run, under the names of the flags."""
    method = "weighted" if scorer.method == "weighted" else type(scorer).__name__.lower()
    return {"method": method, "window": scorer.window_length, "step": scorer.scoring_step}


def describe(scorer: SingularSubspaceAlgorithm) -> str:
    step = f", step {scorer.scoring_step}" if scorer.scoring_step > 1 else ""
    prefix = "weighted " if scorer.method == "weighted" else ""
    return f"{prefix}{type(scorer).__name__}, window {scorer.window_length}{step}"
