"""Functional pruning, for the mean of one column.

The least cost so far, as a function of the last segment's mean, is the lower envelope of one
parabola for each possible start. A start that owns no piece of the envelope can never win.
"""

import numpy as np

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats, Ints
from shiftline.offline.effort import run_paced

# A piece's fields: its right edge, then its parabola `VALUE + WEIGHT * (mean - CENTRE)**2`.
_EDGE, _WEIGHT, _CENTRE, _VALUE, _START = range(5)
_UPDATES_PER_PIECE = 30  # In time taken, since pieces do not share vector lanes.


def search_envelope(
    means: Floats,
    weights: Floats,
    prices: tuple[float, float],
    min_size: int,
    tables: tuple[Floats, Floats, Ints],
) -> None:
    """Fill in `(before, best, starts)` as `partition` describes. `prices` is (penalty, tie).

    Weights other than 1 need a `min_size` of 1.
    """
    # The envelope runs `min_size - 1` samples late, so that it only holds starts old enough to win.
    lag, (penalty, tie), (before, best, starts) = min_size - 1, prices, tables
    ahead = _windows(means[1:], lag) if lag else np.empty((2, 0))
    pieces = np.zeros((2, 64, 5))
    pieces[0, 0, _EDGE], pieces[0, 0, _VALUE] = np.inf, before[0] + penalty
    time, count = 0, 1

    def advance(work: int) -> tuple[int, int]:
        nonlocal time, count, pieces
        if 2 * count >= pieces.shape[1]:
            pieces = np.concatenate((pieces, pieces), axis=1)
        time, count, weighed = _advance(
            means,
            weights,
            ahead,
            lag,
            penalty,
            tie,
            before,
            best,
            starts,
            pieces,
            time,
            count,
            work,
        )
        return time, weighed

    run_paced(advance, len(means) - lag, _UPDATES_PER_PIECE)


def _windows(values: Floats, size: int) -> Floats:
    """The mean and the squared error of every `size` samples in a row."""
    count = len(values) - size + 1
    blocks = np.pad(values, (0, size + -len(values) % size), "edge").reshape(-1, size)
    # Each window holds the last sample of one block. Sums start there, and so stay small.
    anchors = blocks[:-1, -1:]
    left, right = blocks[:-1] - anchors, blocks[1:, :-1] - anchors
    sums = np.stack((left, left**2))[..., ::-1].cumsum(axis=2)[..., ::-1]
    sums[..., 1:] += np.stack((right, right**2)).cumsum(axis=2)
    shifts = sums[0] / size
    moments = np.stack((anchors + shifts, sums[1] - shifts * sums[0]))
    return np.ascontiguousarray(moments.reshape(2, -1)[:, :count])


@kernel
def _advance(
    means: Floats,
    weights: Floats,
    ahead: Floats,
    lag: int,
    penalty: float,
    tie: float,
    before: Floats,
    best: Floats,
    starts: Ints,
    pieces: Floats,
    time: int,
    count: int,
    work: int,
) -> tuple[int, int, int]:
    weighed = 0
    while time < len(means) - lag and weighed < work and 2 * count < pieces.shape[1]:
        sample, weight = means[time], weights[time]
        least, first = np.inf, 0.0
        for piece in range(count):
            held, miss = pieces[0, piece, _WEIGHT], sample - pieces[0, piece, _CENTRE]
            step = miss * (weight / (held + weight))
            centre = pieces[0, piece, _CENTRE] + step
            value, start = pieces[0, piece, _VALUE] + held * step * miss, pieces[0, piece, _START]
            held += weight
            pieces[1, piece, _EDGE], pieces[1, piece, _START] = pieces[0, piece, _EDGE], start
            pieces[1, piece, _WEIGHT], pieces[1, piece, _CENTRE] = held, centre
            pieces[1, piece, _VALUE] = value
            if lag:
                value += ahead[1, time] + held * lag / (held + lag) * (ahead[0, time] - centre) ** 2
            better = value < least + (tie if start < first else -tie)
            least, first = value if better else least, start if better else first
        time += 1
        weighed += count
        best[time + lag], starts[time + lag] = least, int(first)

        # Each piece keeps what lies under the newcomer's flat line, and the newcomer gets the rest.
        level, left, covered, kept = before[time] + penalty, -np.inf, -np.inf, 0
        for piece in range(count + 1):
            low = high = np.inf
            if piece < count:
                room, centre = level - pieces[1, piece, _VALUE], pieces[1, piece, _CENTRE]
                radius = np.sqrt(room / pieces[1, piece, _WEIGHT]) if room > 0 else -np.inf
                low, left = max(left, centre - radius), pieces[1, piece, _EDGE]
                high = min(left, centre + radius)
                if low > high:
                    continue
            pieces[0, kept, _EDGE], pieces[0, kept, _WEIGHT] = low, 0.0
            pieces[0, kept, _CENTRE], pieces[0, kept, _VALUE] = 0.0, level
            pieces[0, kept, _START] = time
            kept += low > covered
            if piece < count:
                for field in range(_WEIGHT, _START + 1):
                    pieces[0, kept, field] = pieces[1, piece, field]
                pieces[0, kept, _EDGE] = covered = high
                kept += 1
        count = kept
    return time, count, weighed
