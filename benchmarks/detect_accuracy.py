"""False alarms, power, intervals and benchmark scores of `detect`, as Markdown tables.

python benchmarks/detect_accuracy.py [benchmarks] [power] [tails] [alarms] [recipes] [options]

`alarms` and `recipes` take most of the time. `alarms --core --lengths 100000` is the long study.
"""

import argparse
import json
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from detect_copies import COPIES, simulated
from detect_families import CHANGED, CORE, QUIET, mixed, steps
from detect_recipes import recipe
from harness import SHARED, print_header, print_row

from shiftline import detect
from shiftline.metrics import annotated_f1, covering


def generator(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def labelled(folder):
    """Each series of a benchmark, with every annotator's change points."""
    home = SHARED / "data" / folder
    for name, truth in json.loads((home / "truth.json").read_text()).items():
        if folder == "tssb":
            yield np.loadtxt(home / f"{name}.txt"), truth
        else:
            yield np.genfromtxt(home / f"{name}.csv", delimiter=",", skip_header=1)[:, 1:], truth


def copies():
    """TSSB's series altered in each way, and simulated ones like them, as `labelled` gives them."""
    for name, alter in COPIES.items():
        r = generator(name)
        altered = [alter(r, x, truth[0]) for x, truth in labelled("tssb")]
        yield f"TSSB, {name}", [(x, [points]) for x, points in altered]
    r = generator("simulated")
    yield "simulated like TSSB", [(x, [points]) for x, points in (simulated(r) for _ in range(100))]


def scores(series, found, margin=None):
    """The mean covering and F1 of the change points `found`. The margin is 1% unless given."""
    rows = [
        (covering(truth, points, len(x)), annotated_f1(truth, points, margin or 0.01 * len(x)))
        for (x, truth), points in zip(series, found, strict=True)
    ]
    return [f"{score:.3f}" for score in np.mean(rows, axis=0)]


def benchmarks(_):
    print_header("Benchmark", "alpha", "covering", "F1")
    for name, series in [("TSSB", list(labelled("tssb"))), *copies()]:
        print_row(name, 0.05, *scores(series, [detect(x).change_points for x, _ in series]))
    series = list(labelled("tcpd"))
    for alpha in (0.05, 1):
        found = [detect(x, alpha).change_points for x, _ in series]
        print_row("TCPD", alpha, *scores(series, found, 5))


def power(args, n=1000):
    print_header("Change", "found", "kind", "interval covers", "median error", "extra change")
    for name, make in CHANGED.items():
        r, hits, extra = generator(name), [], 0
        for _ in range(args.series):
            at = int(r.integers(0.3 * n, 0.7 * n))
            changes = detect(make(r, n, at)).changes
            hits += [(change, at) for change in changes if abs(change.index - at) <= n / 20][:1]
            extra += len(changes) > 1
        kinds = [change.kind for change, _ in hits]
        kind = max(sorted(set(kinds)), key=kinds.count)
        print_row(
            name,
            f"{len(hits) / args.series:.0%}",
            f"{kind} {kinds.count(kind) / len(kinds):.0%}",
            f"{np.mean([c.interval[0] <= at <= c.interval[1] for c, at in hits]):.0%}",
            f"{np.median([abs(change.index - at) for change, at in hits]):g}",
            f"{extra / args.series:.0%}",
        )
    print()
    for make in (mixed, steps):
        r = generator(make.__name__)
        series = (make(r, n) for _ in range(args.series))
        found = [
            annotated_f1([points.tolist()], detect(x).change_points, 20) for x, points in series
        ]
        print(f"{make.__name__}: F1 {np.mean(found):.3f} within 20 samples")


def tails(_, n=1000, count=10_000, shifted=50):
    """A fleet: small p-values without a change, and Benjamini-Hochberg at 5% with some."""
    r, makers = generator("fleet"), list(QUIET.values())[:8]
    quiet = [detect(makers[k % 8](r, n)).p_value for k in range(count - shifted)]
    moved = [r.normal(size=n) + 2 * (np.arange(n) >= r.integers(100, 900)) for _ in range(shifted)]
    p_values = np.array([*quiet, *(detect(x).p_value for x in moved)])
    print_header("Level", f"of {len(quiet):,} without a change", "allowed")
    for level in (0.05, 0.01, 0.001, 0.0001):
        print_row(level, np.sum(np.array(quiet) <= level), f"{level * len(quiet):.0f}")
    ordered = np.sort(p_values)
    found = p_values <= ordered[ordered <= 0.05 * np.arange(1, count + 1) / count].max(initial=0)
    print(
        f"\nFound {found[-shifted:].sum()} of {shifted} shifts, and {found[:-shifted].sum()} more"
    )


def alarm_rates(lengths, count, name):
    """The percentage of a family's or a recipe's series with a reported change, at each length."""
    os.environ["SHIFTLINE_THREADS"] = "1"  # The other cores have families of their own.
    rates, make = [], QUIET[name] if name in QUIET else recipe(name)[1]
    for n in lengths:
        r = generator(name, n)
        rates.append(100 * np.mean([bool(detect(make(r, n)).changes) for _ in range(count)]))
    return rates


def alarms(args):
    print_header("Family", *(f"{n:,}" for n in args.lengths))
    rates, names = [], CORE if args.core else list(QUIET)
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = pool.map(partial(alarm_rates, args.lengths, args.series), names)
        for name, row in zip(names, rows, strict=True):
            rates.append(row)
            print_row(name, *(f"{rate:.1f}" for rate in row))
    for name, summary in (("mean", np.mean), ("worst", np.max)):
        print_row(f"**{name}**", *(f"{rate:.1f}" for rate in summary(rates, axis=0)))


def recipes(args, lengths=(100, 400, 2000)):
    """False alarms in drawn families. Those numbered below 1,000 were used in development."""
    numbers = range(args.first, args.first + 60)
    with ProcessPoolExecutor(args.jobs) as pool:
        rates = np.array(list(pool.map(partial(alarm_rates, lengths, args.series), numbers)))
    print_header("Samples", "mean", "families over 10%", "worst", "which is")
    for n, column in zip(lengths, rates.T, strict=True):
        worst, over = recipe(numbers[column.argmax()])[0], f"{np.sum(column > 10)} of {len(column)}"
        print_row(f"{n:,}", f"{column.mean():.1f}%", over, f"{column.max():.1f}%", worst)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (benchmarks, power, tails, alarms, recipes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--series", type=int, default=200, help="how many of each family")
    parser.add_argument("--lengths", type=int, nargs="+", default=[100, 300, 1000, 10_000])
    parser.add_argument("--jobs", type=int, help="processes for alarms; by default one a core")
    parser.add_argument("--core", action="store_true", help="alarms for 16 families only")
    parser.add_argument("--first", type=int, default=1000, help="the number of the first recipe")
    args = parser.parse_args()
    for name in args.studies:
        studies[name](args)
        print()
