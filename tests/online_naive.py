"""The online statistics straight from their definitions, and helpers for their tests."""

import numpy as np
from scipy import stats

from shiftline import online


def shifted(seed=0, length=240):
    """Noise whose mean rises after one third, and whose spread grows after two."""
    x = np.random.default_rng(seed).normal(size=length)
    x[length // 3 :] += 3
    x[2 * length // 3 :] *= 4
    return x


# Each with a threshold that `shifted` crosses.
CASES = {
    "shewhart": (lambda **k: online.ShewhartControlChart(20, 5, **k), 3.0),
    "ewma": (lambda **k: online.EWMA(20, **k), 3.5),
    "page": (lambda **k: online.PageTwoSidedCusum(20, 0.5, **k), 7.0),
    "crosier": (lambda **k: online.CrosierCusum(20, 0.5, **k), 7.0),
    "variance": (lambda **k: online.VarianceTwoSidedCUSUM(20, 0.5, **k), 6.0),
    "autoregressive": (lambda **k: online.AutoregressiveCUSUM(20, 0.5, 2, **k), 6.0),
    "windowed": (lambda **k: online.AutoregressiveCUSUM(20, 0.5, 1, 40, **k), 6.0),
    "tracking": (lambda **k: online.TrackingCUSUM(20, **k), 6.0),
    "focus": (lambda **k: online.FOCuS(20, **k), 9.0),
    "bayesian": (lambda **k: online.UnivariateGaussianConjugateBOCPD(20, 200, window=32, **k), 0.9),
}


class Drift:
    """A user's algorithm: no base class, and only the two methods."""

    def __init__(self, learning=20):
        self.learning = learning
        self.reset()

    def reset(self):
        self.seen, self.total = [], 0.0

    def process(self, x):
        if len(self.seen) < self.learning:
            self.seen.append(x)
            return 0.0
        self.total = max(0.0, self.total + x - sum(self.seen) / self.learning - 1)
        return self.total


def _past(x, t, n, adaptive):
    return x[: t if adaptive else n]


def _page(z, n, delta):
    up = down = 0.0
    out = [0.0] * n
    for value in z:
        up, down = max(0, up + value - delta), max(0, down - value - delta)
        out.append(max(up, down))
    return out


def _standardised(x, n, adaptive):
    pasts = (_past(x, t, n, adaptive) for t in range(n, len(x)))
    return np.array([(v - p.mean()) / p.std(ddof=1) for v, p in zip(x[n:], pasts, strict=True)])


def shewhart(x, n, w):
    return [0] * n + [
        w**0.5 * abs(x[t - w : t].mean() - x[:t].mean()) / x[:t].std() for t in range(n, len(x))
    ]


def page(x, n, delta, adaptive):
    return _page(_standardised(x, n, adaptive), n, delta)


def ewma(x, n, smoothing, adaptive):
    z = _standardised(x, n, adaptive)
    weights = [smoothing * (1 - smoothing) ** np.arange(k, -1, -1) for k in range(len(z))]
    return [0] * n + [abs(w @ z[: len(w)]) / np.linalg.norm(w) for w in weights]


def variance(x, n, delta, adaptive):
    z = []
    for t in range(n, len(x)):
        past = _past(x, t, n, adaptive)
        step = abs(x[t] - (x[t - 1] if t > n else past.mean())) / (2**0.5 * past.std(ddof=1))
        z.append((step**0.5 - 0.82218) / 0.34914)
    return _page(z, n, delta)


def autoregressive(x, n, delta, order, window, adaptive):
    z = []
    for t in range(n, len(x)):
        past = _past(x, t, n, adaptive)[-(window or len(x)) :]
        rows = np.lib.stride_tricks.sliding_window_view(past, order + 1)
        design = np.column_stack([np.ones(len(rows)), rows[:, :-1]])
        fit = np.linalg.lstsq(design, rows[:, -1])[0]
        spread = np.sqrt(np.mean((rows[:, -1] - design @ fit) ** 2))
        z.append((fit[0] + fit[1:] @ x[t - order : t] - x[t]) / spread)
    return _page(z, n, delta)


def tracking(x, n, delta, watched=(True, True)):
    """Refitted at each sample. It leaves out constant stretches."""
    origin, since, calm, learnt, watched = x[0], np.inf, 0.0, [], np.array(watched)
    averages, rows, weights, leans, moves = np.zeros(3), [], [], [], []
    sums, spreads, recent, lean, out = np.zeros(2), np.zeros(2), np.zeros(2), 0.0, []
    fit = None
    for count, sample in enumerate(x, 1):
        value, jump = sample - origin, sample - x[max(count - 2, 0)]
        weight = min(count, 500) * (count < 1500 or count % 53 < 12)
        if count > 12:
            if fit is None:
                scaled = np.sqrt(weights)[:, None] * rows
                fit = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1])[0]
                squares = np.sum((scaled[:, -1] - scaled[:, :-1] @ fit) ** 2)
            if weight:
                usual = squares / (sum(weights) - 4 * weight)
                memory = max(np.dot(weights, leans) * (2 / 0.07 - 1) / squares, 1)
                spreads = np.where(sums, spreads, np.sqrt(memory * np.maximum(usual, recent)))
                coarseness = max(0.5 * sum(weights) / np.dot(weights, moves), 1) ** 0.5
            forecast = fit @ [1, *averages]
            error = np.clip(value - forecast, *(3 * coarseness * spreads * [1, -1])[::-1])
            clipped = error != value - forecast
            value, both = forecast + error, np.array([error, -error])
            if count > n:
                sums = np.maximum(sums + (both / spreads - delta) / coarseness, 0)
        out.append(sums[watched].max())
        if count > 12:
            if sums[~watched].sum() > 25:
                origin, since, sums, lean = sample - forecast, 1, np.zeros(2), 0.0
                continue
            if sums[~watched].sum() > 3 and clipped:
                continue
            since += 1
            origin += error / since * (since <= 500)
            recent += 0.005 * (2 * np.maximum(both, 0) ** 2 - recent)
            lean += 0.07 * (error - lean)
        rows.append([1, *averages, value])
        weights.append(weight)
        leans.append(lean**2)
        moves.append(jump != 0)
        fit = None if weight else fit
        averages += np.array([1, 0.15, 0.05]) * (value - averages)
        if weight and jump:
            learnt.append((value - rows[-1][1]) ** 2)
            calm = max(calm + 1 - 5 * jump**2 / max(spreads.prod(), np.mean(learnt) / 2), 0)
            if calm > min(12 + len(learnt) / 4, 200):
                return out + tracking(x[count:], n, delta, watched)
    return out


def crosier(x, n, delta, adaptive):
    total, out = np.zeros(x.shape[1]), [0.0] * n
    for t in range(n, len(x)):
        past = _past(x, t, n, adaptive)
        values, axes = np.linalg.eigh(np.atleast_2d(np.cov(past.T)))
        total = total + axes @ (axes.T @ (x[t] - past.mean(axis=0)) / np.sqrt(values))
        total *= max(0, 1 - delta / np.linalg.norm(total))
        out.append(np.linalg.norm(total))
    return out


def focus(x, n, adaptive, signs=(1, -1)):
    out = [0.0] * n
    for t in range(n, len(x)):
        before = np.arange(1, t + 1)
        sums = np.cumsum(x[: t + 1])
        rise = (sums[-1] - sums[:-1]) / (t + 1 - before) - sums[:-1] / before
        gain = rise**2 * before * (t + 1 - before) / (t + 1) * np.isin(np.sign(rise), signs)
        out.append(gain.max() / 2 / _past(x, t, n, adaptive).var(ddof=1))
    return out


def bayesian_posteriors(x, hazard_lambda, prior):
    """The run length posterior after each sample, newest run first."""
    weights, (m, k, a, b) = np.ones(1), (np.array([value], float) for value in prior)
    for value in x:
        density = stats.t.pdf(value, 2 * a, m, np.sqrt(b * (k + 1) / (a * k)))
        weights = np.append(density[0] / hazard_lambda, (1 - 1 / hazard_lambda) * weights * density)
        weights /= weights.sum()
        grown = (k * m + value) / (k + 1), k + 1, a + 0.5, b + k * (value - m) ** 2 / (2 * k + 2)
        m, k, a, b = (np.append(first, rest) for first, rest in zip(prior, grown, strict=True))
        yield weights
