"""Series like TSSB's: altered copies, and simulated ones.

Each function returns a series and its change points.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d


def _joined(segments):
    return np.concatenate(segments), np.cumsum([len(part) for part in segments])[:-1].tolist()


def backwards(r, x, points):
    return _joined([part[::-1] for part in np.split(x, points)[::-1]])


def resampled(r, x, points):
    pace = np.exp(r.choice([-1, 1]) * r.uniform(0.1, 0.4))
    times = np.arange(0, len(x) - 1, pace)
    return CubicSpline(np.arange(len(x)), x)(times), times.searchsorted(points).tolist()


def reordered(r, x, points):
    segments = np.split(x, points)
    return _joined([segments[k] for k in r.permutation(len(segments))])


def thinned(r, x, points):
    """Some of the segments, or just one."""
    segments = np.split(x, points)
    kept = r.permutation(len(segments))[: r.integers(1, max(len(segments), 2))]
    return _joined([segments[k] for k in sorted(kept)])


COPIES = {
    "reversed": backwards,
    "resampled": resampled,
    "segments reordered": reordered,
    "segments dropped": thinned,
}


def _curve(r, roughness, points=512):
    curve = gaussian_filter1d(r.normal(size=points), points / roughness, mode="wrap")
    return (curve - curve.mean()) / curve.std()


def simulated(r):
    """One to seven classes of a waveform, each a run of warped and noisy instances of it."""

    def between(low, high):
        return np.exp(r.uniform(np.log(low), np.log(high)))

    roughness, length, apart = between(8, 50), between(20, 140), between(0.15, 1.5)
    common = _curve(r, roughness) * _curve(r, 8) ** r.integers(2)
    scatter, warp, noise = apart * between(0.3, 1.3), between(0.002, 0.04), between(0.005, 0.2)
    segments, grid = [], np.linspace(0, 1, 512)
    for _ in range(r.choice(7, p=[0.1, 0.3, 0.17, 0.15, 0.14, 0.05, 0.09]) + 1):
        form, instances = common + apart * _curve(r, roughness * between(0.7, 2)), []
        for _ in range(max(int(between(400, 2000) / length), 6)):
            times = np.linspace(0, 1, int(length))
            times = times + warp * np.interp(times, grid, _curve(r, 6))
            instance = np.interp(times, grid, form + scatter * _curve(r, roughness))
            instance += noise * r.normal(size=len(times))
            instances.append((instance - instance.mean()) / instance.std())
        segments.append(np.concatenate(instances))
    return _joined(segments)
