"""The peers' side of `everything.py`, which runs in their own environments.

Each function takes an input and returns calls, of which the quickest counts.
"""

import json
import runpy
import signal
import sys
import time
import warnings
from functools import partial

import numpy as np
from everything_inputs import INPUTS
from everything_jobs import METHODS, latent_call
from harness import SHARED, steady_time

CAP = 6  # Seconds, after which a call is stopped and its time is a lower bound.


def claspy(x):
    from claspy.segmentation import BinaryClaSPSegmentation

    return [lambda: BinaryClaSPSegmentation().fit_predict(x)]


def read_csv(path):
    import pandas as pd

    return [partial(pd.read_csv, path, parse_dates=["time"], date_format="%Y-%m-%dT%H:%M:%S")]


def fpop(x):
    from skchange.detectors import FPOP

    return [lambda: FPOP().fit(x[:, None]).predict(x[:, None])]


def pelt(x):
    from ruptures import Pelt

    return [lambda: Pelt("normal", min_size=5).fit_predict(x, 3 * np.log(len(x)))]


def sst(x):
    from changepoynt.algorithms.sst import SST

    return [partial(SST(80, use_fast_hankel=fast).transform, x) for fast in (False, True)]


def esst(x):
    from changepoynt.algorithms.esst import ESST

    return [partial(ESST(80).transform, x)]


def page_hinkley(x):
    import online_peers

    return [partial(online_peers.page_hinkley, x.tolist())]


def focus(x):
    import online_peers

    return [partial(online_peers.focus, (x - 50).tolist())]


def law_definition(data):
    definition = runpy.run_path(str(SHARED / "reference" / "laws.py"))

    def run():
        model = definition["train"](*data, [(9, 5, 1)])
        return [definition["transform"](model, z, METHODS) for z in data[0][:5] + 0.01]

    return [run]


def minirocket(data):
    from aeon.classification.convolution_based import MiniRocketClassifier

    return [lambda: MiniRocketClassifier(n_jobs=-1, random_state=0).fit(*data).predict(data[0])]


def _ergodic(name, x, **settings):
    return [latent_call("ergodic", name, "spectral_whittle", x, **settings)]


recover, certify, calibrate = (partial(_ergodic, n) for n in ("recover", "certify", "calibrate"))


class Capped(BaseException):
    """Not an Exception, which a peer might catch."""


def _stop(*_):
    raise Capped


def capped_time(call):
    """Seconds, and whether the call finished."""
    start = time.perf_counter()
    try:
        signal.alarm(CAP)
        call()
        signal.alarm(0)
    except Capped:
        return time.perf_counter() - start, False
    seconds = time.perf_counter() - start
    return steady_time(call) if seconds < 0.3 else seconds, True


def main(requests):
    """A request is a label, a function, a kind of input, and sizes or files."""
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _stop)
    warm = set()
    for label, name, kind, sources in requests:
        function = globals()[name]
        inputs = [source if kind.endswith(".csv") else INPUTS[kind](source) for source in sources]
        if not isinstance(function, partial):
            for call in function(
                inputs[0][:1000] if isinstance(inputs[0], np.ndarray) else inputs[0]
            ):
                call()
        elif not warm:  # One short fit starts JAX and compiles the likelihood.
            _ergodic("recover", inputs[0], chains=2, draws=10, warmup=10)[0]()
        warm.add(name)
        times = [min(map(capped_time, function(data))) for data in inputs]
        print("\n" + json.dumps({"label": label, "times": times}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
