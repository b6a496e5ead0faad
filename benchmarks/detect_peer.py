"""claspy's defaults over the series in a folder. Runs in claspy's own environment."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from claspy.segmentation import BinaryClaSPSegmentation

series = {path.stem: np.loadtxt(path) for path in sorted(Path(sys.argv[1]).glob("*.txt"))}
BinaryClaSPSegmentation().fit_predict(min(series.values(), key=len))  # Compiles.
wall, cpu = time.perf_counter(), time.process_time()
found = {name: BinaryClaSPSegmentation().fit_predict(x).tolist() for name, x in series.items()}
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
print(json.dumps({"wall": wall, "cpu": cpu, "found": found}))
