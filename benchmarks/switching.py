"""Simulated machines that switch between regimes of one kind, all drawn at random."""

import numpy as np
from detect_families import ar, sine


def _tone(r, period, rung):
    own = np.exp(r.uniform(np.log(5), np.log(50)))
    return lambda r, n: sine(r, n, own)


def _second_tone(r, period, rung):
    own = r.uniform(4, 30)
    return lambda r, n: sine(r, n, period) + 0.6 * sine(r, n, own)


def _waveform(r, period, rung):
    overtones = np.arange(1, 6)
    sizes, phases = r.normal(size=5) / overtones**0.7, r.uniform(0, 2 * np.pi, 5)
    sizes /= np.linalg.norm(sizes)
    speeds = 2 * np.pi * overtones / (1.6 * period)
    return lambda r, n: np.sin(np.outer(np.arange(n), speeds) + phases) @ sizes


def _resonance(r, period, rung):
    speed, damping = r.uniform(0.2, 2), r.uniform(0.85, 0.97)

    def ring(r, n):
        x = ar(r, n, 2 * damping * np.cos(speed), -(damping**2))
        return x / x.std()

    return ring


def _level(r, period, rung):
    return lambda r, n: rung + sine(r, n, period)


def _amplitude(r, period, rung):
    return lambda r, n: 0.4 * 1.6**rung * sine(r, n, period)


KINDS = {
    "tone": _tone,
    "second tone": _second_tone,
    "waveform": _waveform,
    "resonance": _resonance,
    "level under a tone": _level,
    "amplitude": _amplitude,
}


def machine(kind, seed):
    """A function from a generator to a recording of one machine, and the changes in it.

    With an odd seed it goes back and forth between two regimes. Each regime starts at a new phase.
    """
    r = np.random.default_rng([seed, list(KINDS).index(kind)])
    count, period, noise = r.integers(2, 8), r.uniform(10, 50), r.choice([0.05, 0.15, 0.3, 0.5])
    regimes = [KINDS[kind](r, period, rung) for rung in r.permutation(7)[: 2 if seed % 2 else 7]]

    def record(r):
        lengths = r.integers(300, 900, count)
        x = np.concat([regimes[i % len(regimes)](r, n) for i, n in enumerate(lengths)])
        return x + noise * r.normal(size=len(x)), lengths.cumsum()[:-1].tolist()

    return record
