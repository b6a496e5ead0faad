"""With NUMBA_BOUNDSCHECK=1, an index past an array's end is an error in every kernel.

Numba's cache does not record that setting, so a checked run needs a NUMBA_CACHE_DIR of its own.
"""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

OVERRUNS = """
import numpy as np
from shiftline.core.kernel import kernel
from shiftline.core.simd import (
    across, load, load_apart, load_at, splat, store, store_apart, store_at
)

@kernel
def touch(x, how, i):
    if how == 0: return x[i]
    if how == 1: return across(load(x, i))
    if how == 2: return across(load_at(x, i))
    if how == 3: return across(load_apart(x, i, 2, 3))
    if how == 4: store(x, i, splat(1.0))
    if how == 5: store_at(x, i, splat(1.0))
    if how == 6: store_apart(x, i, 2, 3, splat(1.0))
    return 0.0

def caught(how, i):
    try:
        touch(np.zeros(64)[24:44], how, i)  # With room around it, should the check be missing.
    except IndexError:
        return True
    return False

for how, last in enumerate([19, 1, 12, 15, 1, 12, 15]):
    assert not caught(how, 0) and not caught(how, last), how
    assert caught(how, last + 1), how
    assert how == 0 or caught(how, -1), how
"""


def test_the_first_index_out_of_bounds_is_caught(tmp_path):
    (script := tmp_path / "overruns.py").write_text(OVERRUNS)
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, script], env=checked, check=True)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_a_checked_run_has_not_loaded_unchecked_kernels_from_a_cache():
    from shiftline.core.vectors import dot

    with pytest.raises(IndexError):
        dot(np.ones(9), np.ones(9)[:8])
