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


def best_time(call, repeats=3):
    """The shortest wall time of `repeats` calls, in seconds. Warm up first."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_python(name, *requirements):
    """The Python of an environment that holds `requirements`, made on first use."""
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


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))
