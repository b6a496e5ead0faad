"""The law transform as defined, one window at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import hankel
from scipy.stats import kurtosis

METHODS = [["mean", 0.05], ["var", 0.5], ["excess_kurtosis", 0.1], ["3rd_moment", 1], ["mean_all"]]


def naive_laws(x, r, dim, hop):
    laws = []
    for t in range(0, len(x) - r + 1, hop):
        samples = x[t : t + r : (r - 1) // (2 * dim - 2)]
        if not np.isnan(samples).any():
            values, vectors = np.linalg.eigh(hankel(samples[:dim], samples[dim - 1 :]))
            laws.append(vectors[:, np.abs(values).argmin()])
    return laws


def naive_summary(energy, name, level=None):
    if name == "mean_all":
        return energy.mean()
    curve = np.quantile(energy, level, axis=1)
    if name.endswith("_moment"):
        return np.mean((curve - curve.mean()) ** int(name[:-9]))
    return {"mean": np.mean, "var": lambda c: c.var(ddof=1), "excess_kurtosis": kurtosis}[name](
        curve
    )


def naive_features(train, labels, scales, z, methods=METHODS):
    features = []
    for r, dim, hop in scales:
        stride = (r - 1) // (2 * dim - 2)
        starts = hop * np.arange((z.shape[1] - stride * dim + 1) // hop)
        for label in sorted(set(labels)):
            energies = []
            for channel, row in enumerate(z):
                own = [x[channel] for x, y in zip(train, labels, strict=True) if y == label]
                laws = np.array([law for x in own for law in naive_laws(x, r, dim, hop)])
                windows = row[starts[:, None] + stride * np.arange(dim)]
                energies.append((windows[~np.isnan(windows).any(axis=1)] @ laws.T) ** 2)
            features += [naive_summary(e, *method) for method in methods for e in energies]
    return np.array(features)


def naive_summaries(bank, x):
    """The classifier's `(groups, 5, laws)` summaries of one series."""
    x, found = (x - bank.centres[:, None]) / bank.spreads[:, None], []
    for (view, dim, stride, overhangs), mix, laws in zip(
        bank.groups, bank.mixes, bank.laws, strict=True
    ):
        z, span = mix[mix != 0] @ x[mix != 0], (dim - 1) * stride
        if view == 1:
            z = np.append(0, np.diff(z))
        elif view == 2:
            around = sliding_window_view(np.pad(z, stride, constant_values=np.nan), stride)
            around = around[stride - stride // 2 :][: len(z)]
            z = np.nansum(around, axis=1) / np.isfinite(around).sum(axis=1).clip(1) + 0 * z
        z = np.pad(z, span // 2 if overhangs or len(z) <= span + 4 else 0)
        excess = sliding_window_view(z, span + 1)[:, ::stride] @ laws[:dim] - laws[dim]
        crossings = (excess[1:] * excess[:-1] < 0).sum(axis=0)
        if len(excess := excess[~np.isnan(excess[:, 0])]):
            above = (excess > 0).sum(axis=0)
            shares = above / len(excess), crossings / len(excess)
            surplus = excess.clip(0).sum(axis=0) / (above + 1)
            found.append([*shares, surplus, excess.max(axis=0), excess.min(axis=0)])
        else:
            found.append(np.full((5, laws.shape[1]), np.nan))
    return found


def awkward_search(kind, laws, dimension=4, windows=11, seed=0):
    """Unit laws and windows of a kind that strains a quantile search."""
    rng = np.random.default_rng([seed, laws])
    vectors, z = rng.normal(size=(laws, dimension)), rng.normal(size=(windows, dimension))
    if kind == "tied":
        vectors, z = vectors[rng.integers(min(3, laws), size=laws)], z.round()
    elif kind == "offset":
        vectors, z = vectors - (1 - 1e-7) * vectors.mean(axis=1, keepdims=True), z + 1e7
    elif kind == "spread":
        vectors[:, 1:] *= 10 ** rng.uniform(-12, 0, (laws, 1))
        z[:, 0] = 0
    elif kind == "near ties":
        vectors = vectors[0] + 1e-7 * vectors
    elif kind == "units":
        z *= 10 ** rng.uniform(-100, 100, (windows, 1))
    z[1], z[2, -1] = 0, np.nan
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), z


KINDS = ["plain", "tied", "offset", "spread", "near ties", "units"]


def check_search(backend, kind, laws, levels, **shape):
    vectors, z = awkward_search(kind, laws, **shape)
    search = backend.quantiles(backend.put(vectors), np.array([0, laws]))
    found = search(backend.put(z[None]), np.array([0]), slice(0, 1), np.array(levels))[0]
    found = found.cpu().numpy() if hasattr(found, "cpu") else found
    expected = np.quantile((z @ vectors.T) ** 2, levels, axis=1)
    # Compared as sizes, to the rounding of a float64 dot product.
    unit = np.abs(z).sum(axis=1) + 1e-300
    np.testing.assert_allclose(found**0.5 / unit, expected**0.5 / unit, rtol=0, atol=2e-15)
