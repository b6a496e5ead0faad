"""Change-free families drawn at random: a noise, a trend, some cycles, and a way to record them.

A hand-written family is one that its author thought of. These mix the ingredients in ways that
nobody chose, and any number of new ones can be drawn.
"""

import numpy as np
from detect_families import arma, coloured, unit
from scipy.signal import butter, lfilter

_RUN_IN = 300
SHOCKS = {
    "normal": lambda r, n: r.normal(size=n),
    "Laplace": lambda r, n: r.laplace(size=n) / 2**0.5,
    "t(4)": lambda r, n: r.standard_t(4, n) / 2**0.5,
    "skewed": lambda r, n: r.exponential(size=n) - 1,
    "uniform": lambda r, n: r.uniform(-1, 1, n) * 3**0.5,
}
# Each takes shocks and a strength from 0 to 1.
MEMORIES = {
    "white": lambda r, e, s: e,
    "AR": lambda r, e, s: arma(e, 0.2 + 0.75 * s),
    "ARMA": lambda r, e, s: arma(e, 0.8, moving=(1, 1.2 * s - 0.6)),
    "averaged": lambda r, e, s: arma(e, moving=np.ones(2 + int(6 * s))),
    "resonant": lambda r, e, s: arma(e, 1.8 * np.cos(0.2 + 1.5 * s), -0.81),
    "low-passed": lambda r, e, s: lfilter(*butter(2, 0.1 + 0.5 * s), e),
    "coloured": lambda r, e, s: coloured(r, len(e), 0.3 + s),
}
TRENDS = {
    "line": lambda u: u,
    "bow": lambda u: 4 * u * (1 - u),
    "growth": lambda u: np.exp(3 * u - 3),
    "settling": lambda u: np.exp(-5 * u),
    "S-curve": lambda u: 1 / (1 + np.exp(4 - 8 * u)),
    "swell": lambda u: np.sin(10 * u) / 2,
}
WAVES = {
    "sine": lambda turns: 1.4 * np.sin(2 * np.pi * turns),
    "overtones": lambda turns: sum(np.sin(2 * np.pi * k * turns + k * k) / k for k in (1, 2, 3)),
    "saw": lambda turns: 3.4 * (turns % 1 - 0.5),
    "square": lambda turns: np.sign(turns % 1 - 0.4),
    "peaks": lambda turns: 3 * np.exp(-((turns % 1 - 0.5) ** 2) / 0.01),
}
# Each takes values whose noise has a standard deviation of 1.
RECORDINGS = {
    "rounded": lambda r, x: np.round(x),
    "counted": lambda r, x: r.poisson(20 * np.exp(0.4 * x / x.std())),
    "exponentiated": lambda r, x: np.exp(0.3 * x / x.std()),
    "with gaps": lambda r, x: np.where(r.random(len(x)) < 0.05, np.nan, x),
    "with outliers": lambda r, x: x + 8 * r.normal(size=len(x)) * (r.random(len(x)) < 0.01),
    "with sensor noise": lambda r, x: x + 0.5 * r.normal(size=len(x)),
}


def recipe(number):
    """The description of family `number`, and the function that makes its series."""
    draw = np.random.default_rng([77, number])

    def pick(options, chance=1.0):
        return str(draw.choice(list(options))) if draw.random() < chance else None

    shocks, memory, strength = pick(SHOCKS, 0.5) or "normal", pick(MEMORIES, 0.7), draw.random()
    trend, rise = pick(TRENDS, 0.5), draw.uniform(2, 12)
    cycles = []
    for wave in filter(None, (pick(WAVES, 0.6), pick(WAVES, 0.2))):
        length = float(np.exp(draw.uniform(np.log(6), np.log(200))))
        length = round(length) if draw.random() < 0.5 else round(length, 2)
        wander = draw.choice([0, 0, 0.02, 0.1])  # In the pace, from sample to sample.
        cycles.append((wave, length, wander, round(np.exp(draw.uniform(-0.5, 2)), 1)))
    recording = pick(RECORDINGS, 0.5)

    def make(r, n):
        x = MEMORIES[memory or "white"](r, SHOCKS[shocks](r, n + _RUN_IN), strength)[_RUN_IN:]
        x = x / x.std() + (rise * TRENDS[trend](unit(n)) if trend else 0)
        for wave, length, wander, size in cycles:
            # Abrupt switches are a season only from five cycles on.
            paces = (1 + wander * r.normal(size=n)) / min(length, n // 6)
            x += size * WAVES[wave](r.random() + paces.cumsum())
        return RECORDINGS[recording](r, x) if recording else x

    parts = [f"{shocks} {memory or 'white'} noise", trend]
    parts += [f"{size}x {w} of {length}{' wandering' * bool(d)}" for w, length, d, size in cycles]
    return ", ".join(filter(None, [*parts, recording])), make
