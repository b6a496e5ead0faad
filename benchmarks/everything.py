"""Time every feature through Python and the command line, cold and warm, beside its peer.

python benchmarks/everything.py [FEATURE ...] [--no-first] [--no-peers] [--small]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from everything_inputs import INPUTS
from everything_jobs import ENGINES, JOBS
from harness import PEERS, duration, peer_python, print_header, print_row, steady_time

HERE = Path(__file__).resolve().parent
COLUMNS = ("Job", "Sizes", "First run", "Cold", "Small", "Large", "Peak memory", "Peer", "Faster")
LONGEST_PEER = 150  # Seconds for all the calls in one environment, with its start and compiling.
IMPORTS = "import numba.np.arraymath, pandas, scipy.optimize, scipy.ndimage, shiftline.report"


def in_child(label, sources):
    """Print when a first call on the first source ended, and then the warm time on each."""
    job, ended, times = JOBS[label], None, []
    for source in sources:
        call = job.work(source if job.input.endswith(".csv") else INPUTS[job.input](source))
        if ended is None:
            call()
            ended = time.time()
        if len(sources) > 1:
            times.append(steady_time(call))
    print("\n" + json.dumps([ended, times]))


class Bench:
    """Runs jobs in fresh processes, in a scratch folder."""

    def __init__(self, folder, options):
        self.folder, self.options = Path(folder), options
        # An installed package has its bytecode, whatever this shell or checkout does about it.
        self.environment = os.environ | {"PYTHONPYCACHEPREFIX": str(PEERS / "bytecode")}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.jobs = [job for job in JOBS.values() if job.feature in options.features]
        self.peer_times = cache(self._peer_times)
        self.run("-c", IMPORTS)

    def run(self, *words):
        """When a Python process began, its seconds, its peak megabytes and its output."""
        command, began = [sys.executable, *map(str, words)], time.time()
        with tempfile.TemporaryFile("w+") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams)
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.time() - began, os.waitstatus_to_exitcode(status)
            output.seek(0)
            lines = output.read().splitlines()
        if process.returncode:
            raise RuntimeError("\n".join(lines[-15:]))
        return began, seconds, usage.ru_maxrss / 1024, lines

    def sizes(self, job, peer=False):
        sizes = (peer and job.peer.sizes) or job.sizes
        return [sizes[0]] * len(sizes) if self.options.small else list(sizes)

    def source(self, job, size):
        """A size, or the file of that size. A child writes it, so that this process stays small."""
        kind = job.input.removesuffix(".csv")
        if kind == job.input:
            return size
        path = self.folder / f"{kind}{size}.csv"
        if not path.exists():
            self.run(HERE / "everything_inputs.py", kind, size, path)
        return str(path)

    def command(self, job):
        def once(size):
            words = [word.format(self.source(job, size)) for word in job.work.split()]
            return self.run("-m", "shiftline", *words)[1:3]

        small, large = self.sizes(job)
        (first, _), (cold, _), (seconds, memory) = map(once, (small, small, large))
        return first, cold, {large: seconds}, memory

    def call(self, job):
        def once(sizes):
            sources = json.dumps([self.source(job, size) for size in sizes])
            began, _, memory, lines = self.run(
                HERE / "everything.py", "--child", job.label, sources
            )
            ended, times = json.loads(next(x for x in reversed(lines) if x.startswith("[")))
            return ended - began, dict(zip(sizes, times, strict=False)), memory

        sizes = self.sizes(job)
        sizes += [size for size in (self.sizes(job, True) if job.peer else ()) if size not in sizes]
        return once(sizes[:1])[0], *once(sizes)

    def _peer_times(self, name):
        """One process serves all the jobs that need an environment, as each is slow to start."""
        requests = [
            (j.label, j.peer.function, j.input, [self.source(j, n) for n in self.sizes(j, True)])
            for j in self.jobs
            if j.peer and j.peer.environment == name
        ]
        python = peer_python(name) if name else sys.executable
        command = [python, HERE / "everything_peers.py", json.dumps(requests)]
        try:
            done = subprocess.run(command, capture_output=True, timeout=LONGEST_PEER, check=True)
        except subprocess.SubprocessError as error:
            done = error
            print((error.stderr or b"").decode()[-1000:], file=sys.stderr)
        lines = (done.stdout or b"").splitlines()
        found = [json.loads(line) for line in lines if line.startswith(b'{"label"')]
        return {entry["label"]: entry["times"] for entry in found}

    def against_peer(self, job, ours):
        if job.peer is None or self.options.no_peers:
            return "", ""
        theirs, ratios = self.peer_times(job.peer.environment).get(job.label, ()), []
        for size, (seconds, finished) in zip(self.sizes(job, True), theirs, strict=False):
            ratio = seconds / ours[size]
            text = f"{'' if finished else 'over '}{ratio:,.{0 if ratio >= 10 else 1}f}×"
            ratios.append(text if size in job.sizes else f"{text} at {size:,}")
        return job.peer.label, " / ".join(ratios) or "not timed"

    def row(self, job):
        is_command = isinstance(job.work, str)
        first, cold, times, memory = self.command(job) if is_command else self.call(job)
        name, _, unit = job.label.partition(", ")
        small, large = self.sizes(job)
        return (
            f"`{name}`{unit and ', '}{unit}" if is_command else job.label,
            f"{small:,} / {large:,}",
            "" if self.options.no_first else duration(first),
            duration(cold),
            "" if is_command else duration(times[small]),
            duration(times[large]),
            f"{memory:,.0f} MB",
            *self.against_peer(job, times),
        )

    def table(self):
        """Print each row as it ends. Returns whether any failed."""
        print_header(*COLUMNS)
        failed = False
        for engine, jobs in ENGINES.items():
            if not self.options.no_first:
                self.environment["NUMBA_CACHE_DIR"] = str(self.folder / f"{engine} cache")
            for job in (job for job in jobs if job in self.jobs):
                try:
                    print_row(*self.row(job))
                except RuntimeError as error:
                    failed = True
                    print_row(job.label, "failed", *[""] * (len(COLUMNS) - 2))
                    print(error, file=sys.stderr)
        return failed


def main():
    features = list(dict.fromkeys(job.feature for job in JOBS.values()))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=features, help=", ".join(features))
    parser.add_argument("--no-first", action="store_true", help="use the Numba cache as it is")
    parser.add_argument("--no-peers", action="store_true", help="time shiftline alone")
    parser.add_argument("--small", action="store_true", help="only the small inputs, as a check")
    options = parser.parse_args()
    if unknown := set(options.features) - set(features):
        parser.error(f"there is no feature {min(unknown)}; choose from {', '.join(features)}")
    with tempfile.TemporaryDirectory() as folder:
        return Bench(folder, options).table()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--child", label, sources]:
            in_child(label, json.loads(sources))
        case _:
            sys.exit(main())
