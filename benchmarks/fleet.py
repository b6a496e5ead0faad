"""A fleet of 10,000 series of 1,000 samples: one core, two cores, threads and a Dask cluster.

    python benchmarks/fleet.py [--series N] [--dataset N] [--files N]   the tables of speed
    python benchmarks/fleet.py --coordinator N         the coordinator's own cost for N series
    python benchmarks/fleet.py --false-discoveries N   error rates over N fleets of 200 series

Each timing is a fresh process from start to exit, tied to its cores. The cluster is running
already, as a user's would be. One series in 200 has a shift of two standard deviations. Linux only.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import peak_megabytes, print_header, print_row, run_json

LENGTH, EVERY, SITES = 1000, 200, 20
CLOCK = np.datetime64("2024-03-01", "ms") + np.arange(LENGTH) * np.timedelta64(1, "m")


def signals(count, seed=20, every=EVERY):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, LENGTH))
    for row in values[::every]:
        row[rng.integers(100, 900) :] += rng.choice([-2, 2])
    return values.round(4)


def write_inputs(folder, count, files):
    values = signals(max(count, files))
    (folder / "files").mkdir()
    for number, row in enumerate(values[:files]):
        table = pl.DataFrame({"time": CLOCK, "value": row})
        table.write_csv(folder / "files" / f"{number}.csv", datetime_format="%F %T")
    for site, numbers in enumerate(np.array_split(np.arange(count), SITES)):
        columns = {"sensor": numbers.repeat(LENGTH), "time": np.tile(CLOCK, len(numbers))}
        table = pl.DataFrame(columns | {"value": values[numbers].ravel()})
        table.write_parquet(folder / "dataset" / f"site={site}" / "part.parquet", mkdir=True)


def from_python(count, output, scheduler, threads):
    from shiftline import fleet
    from shiftline.core.cluster import connected

    with connected(scheduler) as client:
        processes = False if threads else None
        fleet.detect(list(signals(count)), output=output, client=client, processes=processes)


def timed(command, cores):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, command)],
        check=True,
        capture_output=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return time.perf_counter() - start


def speed(count, stored, files):
    from distributed import Client, LocalCluster

    from shiftline import fleet

    cores = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores)
    os.environ.pop("SHIFTLINE_THREADS", None)
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    quiet["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Its status port.
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=2, threads_per_worker=1, **quiet) as cluster,
        Client(cluster) as client,
    ):
        folder = Path(name)
        write_inputs(folder, stored, files)
        fleet.detect(list(signals(16, every=2)), client=client)  # Compiles the kernels, once.
        detect = ["-m", "shiftline", "detect"]
        inputs = {
            "Python, arrays": (count, [__file__, "--series", count]),
            "Command, Parquet dataset": (stored, [*detect, folder / "dataset", "--by", "sensor"]),
            "Command, CSV files": (files, [*detect, folder / "files"]),
        }
        routes = [(cores[:1], []), (cores, []), (cores, ["--scheduler", cluster.scheduler_address])]
        threaded = [__file__, "--series", count, "--threads", "--output", folder / "threads.csv"]
        threads, on_dask = timed(threaded, cores), []
        print_header(
            *("Input", "Series", "1 core (s)", "2 cores (s)", "Gain", "Dask (s)", "Dask / 2 cores"),
            *("Resumed (s)", "Shifts found", "False flags"),
        )
        for row, (title, (size, command)) in enumerate(inputs.items()):
            outputs = [folder / f"{row}-{route}.csv" for route in range(3)]
            one, two, dask = (
                timed([*command, *options, "--output", output], own)
                for (own, options), output in zip(routes, outputs, strict=True)
            )
            on_dask.append(dask)
            again = timed([*command, "--output", outputs[1]], cores)
            assert len({output.read_bytes() for output in outputs}) == 1, "the routes disagree"
            table = pl.read_csv(outputs[0], infer_schema=False)
            names = table.filter(pl.col("flagged") == "True").to_series()
            planted = [int(Path(name).stem) % EVERY == 0 for name in names]
            print_row(
                *(title, f"{size:,}", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×"),
                *(f"{dask:.1f}", f"{dask / two:.2f}", f"{again:.1f}"),
                *(f"{sum(planted)} of {-(-size // EVERY)}", len(planted) - sum(planted)),
            )
        assert (folder / "threads.csv").read_bytes() == (folder / "0-0.csv").read_bytes()
        print()
        print_header("Input", "Series", "2 threads (s)", "Dask (s)", "Dask / threads")
        times = f"{threads:.1f}", f"{on_dask[0]:.1f}", f"{on_dask[0] / threads:.2f}"
        print_row("Python, arrays", f"{count:,}", *times)


def coordinate(folder):
    """The command's own process, with workers that hand in one real outcome for every series."""
    from shiftline.cli.main import main
    from shiftline.fleet import running
    from shiftline.fleet.tasks import Done, perform

    def finished(self, shares, keep=False):
        tasks = running.packed_tasks(shares, 64, keep)
        (_, record, _), *_ = perform(self.sources.reading, tasks[0])
        facts = json.loads(record.brief)[1:]
        for task in tasks:
            pickle.dumps(task)
            yield [
                Done(stamp, record._replace(place=at, total=piece.count, brief=brief))
                for stamp, piece, *_ in task.shares
                for at in range(piece.count)
                for brief in [json.dumps([{"sensor": f"{stamp.hex()[:8]}-{at}"}, *facts])]
            ]

    running.Fleet._finished = finished
    main(["detect", f"{folder}/dataset", "--by", "sensor", "--output", f"{folder}/out.parquet"])
    size = Path(folder, "out.parquet.journal").stat().st_size
    print(json.dumps([time.process_time(), peak_megabytes(), size / 2**20]))


def coordinator(count):
    with tempfile.TemporaryDirectory() as folder:
        values = np.random.default_rng(0).normal(size=LENGTH)
        for site, first in enumerate(range(0, count, 5000)):
            numbers = np.arange(first, min(first + 5000, count), dtype=np.int32)
            # Only the first series are analysed, so the others may hold what packs well.
            column = np.resize(values, len(numbers) * LENGTH) * (not site)
            table = pl.DataFrame({"sensor": numbers.repeat(LENGTH), "value": column})
            table.write_parquet(Path(folder, "dataset", f"site={site}", "a.parquet"), mkdir=True)
        seconds, memory, journal = run_json(__file__, "--coordinate", folder)
    print_header("Series", "Coordinator's CPU (s)", "Its peak memory (MB)", "Journal (MB)")
    print_row(f"{count:,}", f"{seconds:.0f}", f"{memory:,.0f}", f"{journal:,.0f}")


def false_discoveries(fleets, size=200):
    from shiftline import fleet

    print_header("Shifted of 200", "Fleets", "Mean share of false flags", "Shifts found")
    for every in (size, 10):
        shares, found = [], []
        for seed in range(fleets):
            flagged = np.array(
                fleet.detect(list(signals(size, seed, every)), processes=False).flagged
            )
            shares.append(np.count_nonzero(flagged % every) / max(len(flagged), 1))
            found.append(np.count_nonzero(flagged % every == 0) / (size // every))
        print_row(size // every, fleets, f"{np.mean(shares):.3f}", f"{np.mean(found):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--dataset", type=int, default=5000)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--coordinator", type=int)
    parser.add_argument("--false-discoveries", type=int)
    for inner in ("--output", "--scheduler", "--coordinate"):
        parser.add_argument(inner, help=argparse.SUPPRESS)
    parser.add_argument("--threads", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.output:
        from_python(args.series, args.output, args.scheduler, args.threads)
    elif args.coordinate:
        coordinate(args.coordinate)
    elif args.coordinator:
        coordinator(args.coordinator)
    elif args.false_discoveries:
        false_discoveries(args.false_discoveries)
    else:
        speed(args.series, args.dataset, args.files)
