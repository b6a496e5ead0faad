"""The peers' side of `online_speed.py`. It runs in their own environment."""

import json
import time
from importlib.metadata import version

import numpy as np
from changepoint_online import Focus, Gaussian
from river.drift import PageHinkley


def page_hinkley(samples):
    update = PageHinkley().update
    for x in samples:
        update(x)


def focus(samples):
    detector = Focus(Gaussian())
    for x in samples:
        detector.update(x)
        if detector.statistic() > 12:
            detector = Focus(Gaussian())


def rate(run, count):
    samples, seconds = np.random.default_rng(1).normal(size=count).tolist(), []
    for _ in range(3):
        start = time.process_time()
        run(samples)
        seconds.append(time.process_time() - start)
    return count / min(seconds)


if __name__ == "__main__":
    versions = {name: version(name) for name in ("river", "changepoint-online")}
    rates = {"PageHinkley": rate(page_hinkley, 300_000), "Focus": rate(focus, 30_000)}
    print(json.dumps({**rates, "versions": versions}))
