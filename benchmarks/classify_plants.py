"""Simulated plant recordings: columns that mark the regime, beside columns that do not.

A column is a function of a generator, each row's regime (0 to 2) and each row's minute.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

STATES = np.array(["idle", "run", "fault"])


def noise(rng, count, memory=0.0):
    """Autoregressive, with variance 1."""
    shocks = rng.normal(size=count) * np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks, zi=[memory * rng.normal()])[0]


def lagged(goal, rows):
    return goal[0] + lfilter([1 / rows], [1, 1 / rows - 1], goal - goal[0])


def amps(rng, s, t):
    return np.array([2, 10, 14])[s] + 0.7 * noise(rng, len(s), 0.5)


def faint(rng, s, t):
    return np.array([0, 1, 2])[s] + noise(rng, len(s), 0.3)


def shake(rng, s, t):
    tones = np.array([0.2, 1, 1])[s] * np.sin(0.4 * t) + 0.5 * (s == 2) * np.sin(1.3 * t)
    return tones + 0.2 * noise(rng, len(s))


def spread(rng, s, t):
    return np.array([1, 2, 4])[s] * noise(rng, len(s))


def bearing(rng, s, t):
    """A temperature that takes a few hundred rows to settle."""
    return lagged(np.array([30.0, 50, 70])[s], 60) + 0.5 * noise(rng, len(s), 0.95)


def hours(rng, s, t):
    return 1000 + t / 60


def energy(rng, s, t):
    return np.round(5e4 + t[0] / 5 + amps(rng, s, t).clip(0).cumsum() / 60, 2)


def ambient(rng, s, t):
    return 20 + 3 * noise(rng, len(s), 0.998) + 0.1 * noise(rng, len(s))


def daily(rng, s, t):
    return 15 + 5 * np.sin(2 * np.pi * t / 1440 + rng.uniform(0, 7)) + 0.05 * noise(rng, len(s))


def stray(rng, s, t):
    return noise(rng, len(s), rng.choice([0, 0.5, 0.9]))


def supply(rng, s, t):
    """Steady within a file, at another level in each."""
    return rng.normal(230, 5) + 0.3 * noise(rng, len(s))


def rezeroed(rng, s, t):
    return shake(rng, s, t) + 3.0 * (t[0] > 0)


def floating(rng, s, t):
    return shake(rng, s, t) + ambient(rng, s, t)


def running(rng, s, t):
    """Tells idle from the rest, and no more."""
    return 8.0 * (s > 0) + 0.7 * noise(rng, len(s), 0.5)


def phase_a(rng, s, t):
    return np.sin(0.5 * t) + 0.3 * noise(rng, len(s))


def phase_b(rng, s, t):
    """Leads `phase_a`, but lags it in a fault."""
    return np.sin(0.5 * t + np.where(s == 2, -1.5, 1.5)) + 0.3 * noise(rng, len(s))


def worse(rng, s, t):
    """The later fault draws far more than the one in training."""
    return amps(rng, s, t) + 20.0 * (s == 2) * (t[0] > 0)


def flow(rng, s, t):
    """Falls and rises with the regime, and wanders a little."""
    return np.array([5, 40, 28])[s] + 1.5 * noise(rng, len(s), 0.99) + noise(rng, len(s))


def pulses(rng, s, t):
    return rng.poisson(np.array([0.5, 3, 7])[s]).astype(float)


def resonance(rng, s, t):
    shocks = noise(rng, len(s))
    rings = [lfilter([1], [1, -1.8 * np.cos(w), 0.81], shocks) for w in (0.4, 0.8, 1.4)]
    return np.choose(s, [ring / ring.std() for ring in rings])


def oil(rng, s, t):
    """Slow, and logged in whole degrees."""
    return np.round(lagged(np.array([35.0, 55, 80])[s], 40) + 0.2 * noise(rng, len(s), 0.9))


def whole_hours(rng, s, t):
    return 4000.0 + t // 60


def tank(rng, s, t):
    return (
        rng.uniform(200, 800) + (np.array([0.1, -0.05, -0.05])[s] + stray(rng, s, t) / 9).cumsum()
    )


def shift_count(rng, s, t):
    """Parts made, which starts again every eight hours."""
    return ((t + rng.integers(480)) % 480 // 3).astype(float)


def battery(rng, s, t):
    return 3.6 - 2e-5 * t + 0.002 * noise(rng, len(s))


def barometer(rng, s, t):
    return np.round(1013 + lagged(8 * noise(rng, len(s), 0.9995), 100), 1)


def patchy(rng, s, t):
    return np.where(rng.random(len(s)) < 0.2, np.nan, ambient(rng, s, t))


def warmed(rng, s, t):
    """The room, which the machine warms a little."""
    return ambient(rng, s, t) + lagged(0.7 * s, 30)


def dead(rng, s, t):
    """A good sensor in training, which later reads its error code."""
    return np.full(len(s), -999.0) if t[0] else pulses(rng, s, t)


def casing(rng, s, t):
    """Still settling when its stretch ends."""
    return lagged(np.array([30.0, 50, 70])[s], 200) + 0.3 * noise(rng, len(s), 0.9)


def worked(rng, s, t):
    """An hour counter that stops when the machine does."""
    return np.round(1000 + t[0] / 90 + (s > 0).cumsum() / 60, 1)


def rounded(rng, s, t):
    return np.round(20 + lagged(3 * noise(rng, len(s), 0.998), 30))


def spiky(rng, s, t):
    return ambient(rng, s, t) + 80.0 * (rng.random(len(s)) < 0.003)


def swell(rng, s, t):
    return np.sin(np.array([0.05, 0.1, 0.2])[s].cumsum()) + 0.3 * noise(rng, len(s))


def clean(rng, s, t):
    return np.array([2, 10, 14])[s] + 0.01 * noise(rng, len(s))


def restless(rng, s, t):
    """Steps by four deviations of its own slow noise."""
    return 50 + 4.0 * s + noise(rng, len(s), 0.95)


def bypass(rng, s, t):
    """Like `restless`, but the same when idle as in a fault."""
    return restless(rng, s == 1, t)


def rattle(rng, s, t):
    """Tells a fault from the rest, and no more."""
    return np.array([1, 1, 3])[s] * noise(rng, len(s))


def ramped(rng, s, t):
    """Takes 60 rows to reach each speed."""
    goals = np.pad(500.0 * s, (59, 0), "edge")
    return np.convolve(goals, np.ones(60) / 60, "valid") + 40 * noise(rng, len(s), 0.95)


def hopper(rng, s, t):
    """Fills at the regime's pace, and is dumped when full."""
    return np.array([1 / 25, 1 / 50, 1 / 35])[s].cumsum() % 1 * 100


def smooth(rng, s, t):
    """A temperature without noise, which only rises if the regimes come in order."""
    return np.round(lagged(40 + 10.0 * s, 33), 1)


def meter(rng, s, t):
    return np.round(
        5000 + 3 * t[0] + (np.array([1, 3, 6])[s] + 0.3 * noise(rng, len(s))).cumsum(), 1
    )


def polled(rng, s, t):
    return np.where(t % 5, np.nan, meter(rng, s, t))


def held(rng, s, t):
    return meter(rng, s, t)[np.arange(len(s)) // 15 * 15]


def wrapping(rng, s, t):
    return meter(rng, s, t) % 1500


DEVELOPMENT = {
    "Clean steps": [clean],
    "Current": [amps],
    "Current, hour counter": [amps, hours],
    "Current, ambient": [amps, ambient],
    "Current, energy meter, daily cycle": [amps, energy, daily],
    "Far larger fault, supply voltage": [worse, supply],
    "Faint level, 12 stray columns": [faint, *[stray] * 12],
    "Vibration": [shake],
    "Vibration, counter, ambient, supply": [shake, hours, ambient, supply],
    "Vibration with a new zero": [rezeroed],
    "Vibration on a drifting zero": [floating],
    "Spread, daily cycle": [spread, daily],
    "Slow temperature, counter, ambient": [bearing, hours, ambient],
    "Energy meter, ambient": [energy, ambient],
    "Phase between two columns, counter": [running, phase_a, phase_b, hours],
    "Very slow temperature": [casing],
    "Very slow temperature, on or off": [casing, running],
    "Current, hours worked": [amps, worked],
    "Current, rounded and spiky ambient": [amps, rounded, spiky],
    "Slow wave, on or off, ambient": [swell, running, ambient],
    "Oil in whole degrees, battery": [oil, battery],
    "Faint level, counter, ambient": [faint, hours, ambient],
    "Restless flow, stray column": [restless, stray],
    "Restless flow, counter, ambient": [restless, hours, ambient],
    "Restless flow for one state, vibration for another": [bypass, rattle],
    "Ramped speed, stray column": [ramped, stray],
    "Sawtooth, stray column": [hopper, stray],
    "Noiseless temperature, stray column": [smooth, stray],
    "Meter, counter, ambient": [meter, hours, ambient],
    "Meter read every 5th row, ambient": [polled, ambient],
    "Meter held for 15 rows, ambient": [held, ambient],
    "Meter that wraps around, ambient": [wrapping, ambient],
    "Resonance, tank, ambient with gaps": [resonance, tank, patchy],
}
# No design choice looked at these.
HELD_OUT = {
    "Wandering flow, barometer, battery": [flow, barometer, battery],
    "Pulse counts, whole hours, shift count": [pulses, whole_hours, shift_count],
    "Current, room that it warms": [amps, warmed],
    "Current, vibration, a sensor that dies": [amps, shake, dead],
    "Resonance among 24 others": [resonance, *[stray, ambient, supply, barometer] * 6],
}
# Each regime in turn, and whether it is labelled. "brief" labels only 120 rows of it.
LABELLING = {
    "once": [(0, True), (1, True), (2, True)],
    "twice": [(s, True) for s in (0, 1, 2, 1, 0, 2)],
    "apart": [(1, False), (0, True), (1, False), (2, True), (0, False), (1, True)],
    "brief": [(0, True), (1, False), (0, False), (1, True), (0, False), (1, False), (2, True)],
}


def recording(columns, rng, order, lengths, first_minute):
    states = np.repeat(order, lengths)
    minutes = first_minute + np.arange(len(states))
    table = {f"{f.__name__}_{i}": f(rng, states, minutes) for i, f in enumerate(columns)}
    return pd.DataFrame(table | {"state": STATES[states]})


def old_and_new(columns, labelling, seed):
    """A recording to train on, and a later one to label."""
    rng = np.random.default_rng(seed)
    order, labelled = zip(*LABELLING[labelling], strict=True)
    lengths = rng.integers(400, 700, len(order))
    old = recording(columns, rng, order, lengths, 0)
    known = np.repeat(labelled, lengths)
    if labelling == "brief":
        known &= np.concatenate([abs(np.arange(n) - 0.7 * n) < 60 for n in lengths])
    old.loc[~known, "state"] = ""
    return old, recording(columns, rng, [1, 0, 2, 1, 2, 0], rng.integers(300, 500, 6), 9000)
