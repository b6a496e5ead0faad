"""The subspace scores straight from their definition, and signals to try them on."""

import numpy as np
from scipy.linalg import hankel


def _singular(matrix, rank):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    used = np.flatnonzero(values[:rank] > 1e-6 * values[0])
    return left[:, used], values[used], right[used]


def _compare(past, future, rank, formula):
    if formula == "esst":
        _, values, right = _singular(np.c_[past, future], rank)
        gaps = []
        for v in right:
            shares = [(u - u.min() + 1) / (u - u.min() + 1).sum() for u in (v, -v)]
            gaps.append(np.mean([abs(np.diff(p.reshape(2, -1).mean(1))) for p in shares]))
        return values @ gaps / values.sum()
    before, (after, values, _) = _singular(past, rank)[0], _singular(future, rank)

    def outside(vectors, span):
        return ((vectors - span @ (span.T @ vectors)) ** 2).sum(0)

    if formula == "weighted":
        return values**2 @ outside(after, before) / (values**2).sum()
    if formula == "symmetric":
        return (outside(after, before)[0] + outside(before, after)[0]) / 2
    if formula == "naive":
        return 1 - np.linalg.svd(before.T @ after, compute_uv=False)[0]
    return outside(after, before)[0]


def exact_scores(scorer, signal, every=1):
    """The rows at which every so many positions are written, and their scores."""
    x = np.array(signal, float).reshape(len(signal), -1)
    if scorer.scale:
        x = 1 + (x - x.min(0)) / np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
    w, n, lag = scorer.window_length, scorer.n_windows, scorer.lag
    formula = "esst" if "ESST" in type(scorer).__name__ else scorer.method

    def matrix(end):
        h = np.vstack([hankel(c[:w], c[w - 1 :]) for c in x[end - w - n + 1 : end].T])
        return h - h.mean(0) + 1 if scorer.mitigate_offset else h

    ends = np.arange(w + n - 1 + lag, len(x), scorer.scoring_step * every)
    scores = [_compare(matrix(end - lag), matrix(end), scorer.rank, formula) for end in ends]
    return ends - lag - (n if formula == "esst" else n // 2), np.array(scores)


def relative_error(scorer, signal, every=1):
    """The rms error as a share of the exact score's peak, beyond an absolute 1e-12."""
    rows, exact = exact_scores(scorer, signal, every)
    error = np.sqrt(np.mean((np.asarray(scorer.transform(signal))[rows] - exact) ** 2))
    return max(error - 1e-12, 0) / max(exact.max(), 1e-300)


def make_signal(kind, length=400, channels=1, seed=0):
    """A signal that changes half-way, unless it is plain noise."""
    rng = np.random.default_rng(seed)
    late = (np.arange(length) >= length // 2)[:, None]
    noise = rng.normal(size=(length, channels))
    phase = np.cumsum(np.where(late, 1.6, 1) * rng.uniform(0.25, 0.4, channels), axis=0)
    return {
        "tone": np.sin(phase) + 0.1 * noise,
        "clean": np.sin(phase),
        "level": 6 * late + noise,
        "walk": noise.cumsum(0),
        "noise": noise,
    }[kind].squeeze()
