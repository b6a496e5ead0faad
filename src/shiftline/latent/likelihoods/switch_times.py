"""Place each switch of a frame path on a tick."""

import math

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Ints
from shiftline.latent.design import Switches, run_states, switch_ticks
from shiftline.latent.likelihoods.tone import energies, fill_wave, solve_wave

_SHORTEST_EPISODE = 2
# The log likelihood that a tick of a 90% interval may lack. Known states would need about 3, but
# a change of frequency, whose phases are fitted too, needs this much.
_LIKELY = 5.0


@kernel
def _add_running(
    residual: Floats, root: Floats, state: Floats, origin: int, way: int, share: float, out: Floats
) -> None:
    """Add a `share` of the log likelihood of i ticks from `origin`, going `way`, to `out[i]`."""
    level, log_spread, angle, power, temper = state[0], state[1], state[2], state[3], state[4]
    precision = math.exp(-2 * log_spread)
    cosines, sines = np.empty(len(out)), np.empty(len(out))
    fill_wave(angle, cosines, sines)
    total = xc = xs = cc = cs = mass = gain = 0.0
    for i in range(len(out) - 1):
        h = root[origin + way * i]
        left = residual[origin + way * i] - level * h
        total -= (log_spread if h > 0 else 0.0) + left * left * precision / 2
        if power > 0:
            cosine, sine = h * cosines[i], h * sines[i]
            xc, xs, mass = xc + left * cosine, xs + left * sine, mass + h * h
            cc, cs = cc + cosine * cosine, cs + cosine * sine
            # At the best phase: summing it out would charge for each side, and favour the ends.
            a, b = solve_wave(xc, xs, cc, cs, mass)
            explained, energy = energies(a, b, xc, xs, 2 * power)
            gain = (math.sqrt(explained * energy) - energy / 2) * precision
        out[i + 1] += share * temper * (total + gain)


@kernel
def _place(
    residual: Floats,
    root: Floats,
    table: Floats,
    runs: Ints,
    switches: Ints,
    intervals: Ints,
    window: int,
) -> float:
    slack, reach, n = 0.0, window + window // 4, root.shape[1]
    for s in range(len(switches)):
        start = max(switches[s - 1] if s else 0, switches[s] - reach)
        stop = min(switches[s + 1] if s + 1 < len(switches) else n, switches[s] + reach)
        size = stop - start
        head, tail = np.zeros(size + 1), np.zeros(size + 1)
        for c in range(len(root)):
            # Half of each difference between the states: a cut that only suits a tone's phase
            # suits both alike. Without a tone, this is the plain likelihood up to a constant.
            for state, share in (runs[s], 0.5), (runs[s + 1], -0.5):
                for at, way, out in (start, 1, head), (stop - 1, -1, tail):
                    _add_running(residual[c], root[c], table[state, c], at, way, way * share, out)
        margin = min(_SHORTEST_EPISODE, size // 2)
        best, total = -math.inf, 0.0
        for i in range(margin, size - margin + 1):
            if head[i] + tail[size - i] > best:
                best, switches[s] = head[i] + tail[size - i], start + i
        intervals[s, 0] = intervals[s, 1] = switches[s]
        for i in range(margin, size - margin + 1):
            total += math.exp(head[i] + tail[size - i] - best)
            if head[i] + tail[size - i] >= best - _LIKELY:
                intervals[s, 0] = min(intervals[s, 0], start + i)
                intervals[s, 1] = max(intervals[s, 1], start + i)
        slack += math.log((size - 2 * margin + 1) / total)
    return slack


def place_switches(
    residual: Floats, root: Floats, table: Floats, edges: Ints, labels: Ints, window: int
) -> Switches:
    """The likeliest tick of each switch, and the log likelihood that choosing it gained.

    Args:
        residual: `(d, n)`, filtered by the noise's lags and times `root`.
        root: `(d, n)`, the square root of each tick's weight.
        table: For each state and column: intercept, log spread, the tone's radians per tick,
            its mean square after the filter, and the column's temper.
        edges: The frames.
        labels: The state of each frame.
        window: The usual length of a frame.
    """
    switches = switch_ticks(edges, labels)
    intervals, table = np.empty((len(switches), 2), np.int64), np.ascontiguousarray(table)
    slack = _place(residual, root, table, run_states(labels), switches, intervals, window)
    return Switches(switches, slack, intervals)
