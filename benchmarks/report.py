"""Size and speed of reports, and the speed of reading long tables. Needs chromium on PATH.

python benchmarks/report.py
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_time, print_header, print_row
from playwright.sync_api import sync_playwright

from shiftline import Detection
from shiftline.data.groups import read_groups
from shiftline.report import write_report

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
PAGES = [(10_000, 1, 5), (1_000_000, 1, 5), (1_000_000, 12, 10_000), (10_000_000, 1, 5)]
# From the click until the frame that shows its result.
ZOOM = """async how => {
  const start = performance.now();
  document.querySelector(`[data-move=${how}]`).click();
  await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def time_page(browser, folder, rows, signals, changes):
    clock = pd.date_range("2024-01-01", periods=rows, freq="s")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, signals)), clock)
    found = Detection(tuple(np.linspace(0, rows, changes + 2, dtype=int)[1:-1].tolist()), 1.0)
    path = folder / "report.html"
    writing = best_time(lambda: write_report(found, path, table), 2)
    page = browser.new_page(offline=True)
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector(".timeline .trace", state="attached")
    opening = time.perf_counter() - start
    zooming = np.median([page.evaluate(ZOOM, how) for how in ["in", "out"] * 3])
    page.close()
    figures = f"{path.stat().st_size / 1e6:.1f}", f"{writing:.2f}", f"{opening:.1f}"
    print_row(f"{rows:,}", signals, f"{changes:,}", *figures, f"{zooming:.0f}")


def time_groups(folder, groups, rows=1_000_000):
    clock = pd.date_range("2024-01-01", periods=rows // groups, freq="min").repeat(groups)
    sensors = np.tile([f"s{k}" for k in range(groups)], rows // groups)
    values = np.random.default_rng(0).normal(size=rows).round(3)
    path = folder / "long.csv"
    pd.DataFrame({"time": clock, "sensor": sensors, "value": values}).to_csv(path, index=False)

    def by_pandas():
        table = pd.read_csv(path, parse_dates=["time"], date_format="%Y-%m-%d %H:%M:%S")
        return dict(iter(table.groupby("sensor")))

    theirs, ours = best_time(by_pandas, 2), best_time(lambda: read_groups(path, "sensor"), 2)
    print_row(f"{groups:,}", f"{theirs:.2f}", f"{ours:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        print_header("Rows", "Signals", "Changes", "MB", "Write (s)", "Open (s)", "Zoom (ms)")
        for case in PAGES:
            time_page(browser, Path(scratch), *case)
        browser.close()
        print()
        print_header("Groups in 1,000,000 rows", "read_csv and groupby (s)", "read_groups (s)")
        for count in (10, 1000, 10_000):
            time_groups(Path(scratch), count)
