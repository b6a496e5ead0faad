"""What the benchmarks share: timing, peers in their own environments, and tables."""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
PEERS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "shiftline-peers"
REQUIREMENTS = {
    "changepoynt": ("changepoynt==0.2.2",),
    "claspy": ("claspy==0.2.8",),
    "classifiers": ("aeon==1.6.0", "pyts==0.14.1", "sktime==1.3.0", "tslearn==0.11.0"),
    "ergodic": ("ergodic[latent]==0.3.2", "jax", "numpyro"),
    "offline": ("ruptures==1.1.10", "skchange[numba]==0.18.0", "numba"),
    "online": ("river", "changepoint-online"),
}


def best_time(call, repeats=3):
    """The shortest wall time of `repeats` calls, in seconds. Warm up first."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def steady_time(call, clock=time.perf_counter, enough=0.3):
    """The shortest of as many calls as fill `enough` seconds: one, for a slow call."""
    times = []
    while sum(times) < enough and len(times) < 200:
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def peer_python(name, *requirements):
    """The Python of an environment that holds `requirements`, or its listed ones; made once."""
    requirements = requirements or REQUIREMENTS[name]
    home = PEERS / name
    python, stamp = home / "bin" / "python", home / "requirements.txt"
    wanted = "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check=True)
        stamp.write_text(wanted)
    return python


def run_json(script, *arguments, python=sys.executable):
    """Run a script in a fresh process, and parse the last line it prints."""
    command = [python, script, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def peak_megabytes():
    """The most memory this process has held. Linux only."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def duration(seconds):
    """To two or three digits, in the unit that suits."""
    value, unit = (seconds, "s") if seconds >= 0.9995 else (seconds * 1e3, "ms")
    return f"{value:.{0 if value >= 9.95 and unit == 'ms' else 1 if value >= 0.995 else 2}f} {unit}"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))
