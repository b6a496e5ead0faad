"""Run damaged inputs in a process of their own, under caps on time and memory.

SHIFTLINE_FUZZ=30 draws thirty times as many. Case number n is the same in every run.
"""

import copy
import multiprocessing
import os
import random
import signal
import sys
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from numba.core import event

from shiftline import InputError

SECONDS, BYTES = 5, 1 << 30
_MOST_DEATHS = 2  # Each costs a new process, and perhaps all its seconds.
RIGHT, REFUSED = "right", "refused"


def draws(usual, *seed):
    """A generator of random numbers for each case."""
    count = round(usual * float(os.environ.get("SHIFTLINE_FUZZ", 1)))
    return (random.Random(repr((*seed, number))) for number in range(count))


def damaged_bytes(content, rng):
    """`content` after a fault of a disk or a transfer."""
    data, at = bytearray(content), rng.randrange(len(content))
    size = rng.choice([1, 2, 4, 8, 64])
    match rng.randrange(6):
        case 0:
            del data[at:]
        case 1:
            del data[at : at + size]
        case 2:
            data[at:at] = rng.randbytes(size)
        case 3:
            data[at : at + size] = rng.choice([b"\0", b"\xff"]) * size
        case _:
            data[at] ^= 1 << rng.randrange(8)
    return bytes(data)


ODD_VALUES = [
    *(None, True, "", "x", "1", [], [[]], [1, "x"], {}, {"x": 1}),
    *(0, 1, 2, -1, 0.5, 1e-320, 1e308, -1e308, float("nan"), float("inf")),
    *(10**4, 10**9, 2**31, 2**63, -(2**63), 10**400),
]


def places(tree, path=()):
    """The path of every value in nested dicts and lists."""
    if path:
        yield path
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield from places(tree[key], (*path, key))


def damage_tree(tree, rng):
    """Drop or replace one value of nested dicts and lists, and say which."""
    *parents, key = path = rng.choice(list(places(tree)))
    for parent in parents:
        tree = tree[parent]
    if rng.random() < 0.1:
        del tree[key]
        return f"without {path}"
    tree[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return f"{path} = {tree[key]!r:.30}"


class _PauseWhileCompiling(event.Listener):
    """An unusual but valid setting may need a kernel that is not yet in the cache."""

    def __init__(self):
        self._left = []

    def on_start(self, _event):
        self._left.append(signal.setitimer(signal.ITIMER_PROF, 0)[0])

    def on_end(self, _event):
        signal.setitimer(signal.ITIMER_PROF, self._left.pop())


@contextmanager
def _capped():
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + BYTES, before[1]))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)  # Its signal ends even a running kernel.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)


def _outcome(attempt, path, expected):
    try:
        with _capped():
            attempt(path, expected)
    except InputError as error:
        text = str(error)
        return REFUSED if "\n" not in text and 10 < len(text) < 1000 else f"unclear: {text!r:.200}"
    except BaseException as error:  # A library's panic is no Exception.
        frames = traceback.extract_tb(error.__traceback__)
        frame = [f for f in frames if "shiftline" in Path(f.filename).parts or f is frames[0]][-1]
        return f"{type(error).__name__} in {Path(frame.filename).name}:{frame.name}\n{error!s:.200}"
    return RIGHT


def _serve(pipe):
    os.environ["POLARS_MAX_THREADS"] = "1"  # Each thread reserves address space.
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", DeprecationWarning)
    event.register("numba:compile", _PauseWhileCompiling())
    while job := pipe.recv():
        capped, attempt, *arguments = job
        pipe.send(_outcome(attempt, *arguments) if capped else attempt(*arguments))


class Fuzzer:
    """The worker is started afresh rather than forked, which polars does not survive."""

    def __init__(self, folder):
        if sys.platform != "linux":
            pytest.skip("needs Linux's resource limits")
        self._folder, self._worker = folder, None

    def run(self, attempt, clean, cases):
        """Count the outcomes of `attempt(path, expected)`, and fail on any but the allowed two.

        Args:
            attempt: A function that another process can import. It asserts what is right.
            clean: The `(content, expected)` of a sound file. It goes first and without caps,
                since it may import and compile.
            cases: `(label, content, expected)` of each damaged one.
        """
        counts, faults, deaths = Counter(), {}, 0
        self._ask(False, attempt, *clean)
        for number, (label, content, expected) in enumerate(cases):
            if deaths == _MOST_DEATHS:
                break
            if self._worker is None:
                self._ask(False, attempt, *clean)
            try:
                outcome = self._ask(True, attempt, content, expected)
            except EOFError:
                self._worker.join()
                outcome = f"ended by signal: {signal.strsignal(-self._worker.exitcode)}"
                self._worker, deaths = None, deaths + 1
            counts[kind := outcome.partition("\n")[0]] += 1
            if kind not in (RIGHT, REFUSED) and kind not in faults:
                kept = self._folder / f"fault-{len(list(self._folder.iterdir()))}"
                kept.write_bytes(content)
                faults[kind] = f"{outcome}\n    case {number}, {label}, kept as {kept}"
        report = [f"{counts[kind]} x {fault}" for kind, fault in faults.items()]
        if report:
            pytest.fail("\n".join(report), pytrace=False)
        return counts

    def close(self):
        if self._worker:
            self._worker.kill()
            self._worker.join()

    def _ask(self, capped, attempt, content, expected):
        if self._worker is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._worker = context.Process(target=_serve, args=[theirs], daemon=True)
            self._worker.start()
            theirs.close()
        (path := self._folder / "case").write_bytes(content)
        self._pipe.send((capped, attempt, path, expected))
        return self._pipe.recv()
