"""Models, stream states and tuned settings that are damaged, or whole but wrong inside."""

import io
import json
import zipfile
from functools import partial

import numpy as np
import pytest
from fuzzing import REFUSED, damage_tree, damaged_bytes, draws
from saved_files import FIXTURES, check, recorded

ARCHIVES = [file for file in recorded() if file.endswith(".npz")]


def run(fuzzer, file, cases):
    clean = (FIXTURES / file).read_bytes(), recorded()[file]
    return fuzzer.run(partial(check, file), clean, cases)


def opened(file):
    with np.load(FIXTURES / file) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("shiftline").tobytes()), arrays


def packed(header, arrays):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    np.savez(content := io.BytesIO(), shiftline=np.frombuffer(text, np.uint8), **arrays)
    return content.getvalue()


def with_cell(array, rng):
    """Counts and places are kept among a state's floats too, mostly near its start."""
    array = array.copy()
    if array.size and array.dtype.kind in "iuf":
        at = rng.randrange(min(array.size, rng.choice([24, array.size])))
        values = [0, -1, 3, 10**4, 10**9, -(10**9), 2**62]
        array.flat[at] = rng.choice(values + [np.nan, np.inf, 0.5] * (array.dtype.kind == "f"))
    return array


ARRAY_FAULTS = {
    "shorter": lambda a: np.atleast_1d(a)[:-1],
    "narrower": lambda a: np.atleast_1d(a)[..., :-1],
    "doubled": lambda a: np.concatenate([np.atleast_1d(a)] * 2),
    "empty": lambda a: np.atleast_1d(a)[:0],
    "flat": np.ravel,
    "deeper": lambda a: a[..., None],
    "transposed": np.transpose,
    "column-major": lambda a: np.array(a, order="F"),
    "one number": lambda a: np.array(1.0),
    "text": lambda a: a.astype(str),
    "bytes": lambda a: np.ones(a.shape, np.int8),
    "complex": lambda a: np.ones(a.shape, complex),
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}


@pytest.mark.parametrize("file", ARCHIVES)
def test_damaged_bytes_never_change_a_result(fuzzer, file):
    content, expected = (FIXTURES / file).read_bytes(), recorded()[file]
    cases = (("bytes", damaged_bytes(content, rng), expected) for rng in draws(25, file))
    assert run(fuzzer, file, cases)[REFUSED]


# What the attributes of a user's own algorithm may hold is not for shiftline to know.
@pytest.mark.parametrize("file", [file for file in recorded() if "-own-" not in file])
def test_wrong_settings(fuzzer, file):
    """A changed setting may be a valid one, so any result will do, but no crash."""

    def case(rng):
        if file not in ARCHIVES:
            settings = json.loads((FIXTURES / file).read_text())
            return damage_tree(settings, rng), json.dumps(settings).encode(), None
        header, arrays = opened(file)
        return damage_tree(header, rng), packed(header, arrays), None

    assert run(fuzzer, file, map(case, draws(30, file)))[REFUSED]


@pytest.mark.parametrize("file", [file for file in ARCHIVES if opened(file)[1]])
def test_wrong_arrays(fuzzer, file):
    def case(rng):
        header, arrays = opened(file)
        name, fault = rng.choice(list(arrays)), rng.choice([*ARRAY_FAULTS, "missing"])
        array = arrays.pop(name)
        if rng.random() < 0.6:
            arrays[name] = with_cell(array, rng)
            at = np.flatnonzero(arrays[name] != array)[:1]
            fault = f"with {arrays[name].flat[at]} at {at}"
        elif fault != "missing":
            arrays[name] = ARRAY_FAULTS[fault](array)
        return f"array {name} {fault}", packed(header, arrays), None

    assert run(fuzzer, file, map(case, draws(25, file)))[REFUSED]


@pytest.mark.parametrize("name", ["shewhart", "windowed", "focus", "bayesian"])
def test_each_count_and_place_that_a_kernel_would_trust(fuzzer, name):
    file = f"online-detector-{name}-v1.npz"
    header, arrays = opened(file)
    memory = arrays["0"]

    def case(at, value):
        changed = np.where(np.arange(len(memory)) == at, value, memory)
        return f"memory[{at}] = {value}", packed(header, {"0": changed}), None

    counts = np.flatnonzero((memory % 1 == 0) & ((memory != 0) | (np.arange(len(memory)) < 20)))
    cases = (case(at, value) for at in counts[:40] for value in (1e9, -1e9, np.nan))
    assert run(fuzzer, file, cases)[REFUSED]


def npy(shape, dtype="<f8"):
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    return content.getvalue()


def test_archives_that_claim_more_than_they_hold(fuzzer):
    file = "law-transform-v1.npz"

    def with_member(content, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(whole := io.BytesIO(packed(*opened(file))), "a") as archive:
            archive.writestr("more.npy", content, compression)
        return whole.getvalue()

    cases = {
        "8 TB": with_member(npy((10**12,))),
        "past 64 bits": with_member(npy((2**40, 2**40))),
        "negative": with_member(npy((-1, -(10**12)))),
        "endless but empty": with_member(npy((10**12, 0))),
        "endless empty words": with_member(npy((10**12,), "<U0")),
        "one endless word": with_member(npy((1,), "<U500000000")),
        "objects": with_member(npy((1,), "|O") + bytes(8)),
        "compressed": with_member(npy((10**6,)) + bytes(8 * 10**6), zipfile.ZIP_DEFLATED),
        "deep": packed(b"[" * 10**5, {}),
    }
    assert run(fuzzer, file, ((*case, None) for case in cases.items())) == {REFUSED: len(cases)}
