"""The law transform on a GPU, beside shiftline's own CPU path on the same machine.

Run `python benchmarks/laws_gpu.py`. Times are the best of five, after a first call that compiles.
"""

import numpy as np
import torch
from harness import best_time, print_header, print_row
from laws import SEVERAL, signals

from shiftline.core.parallel import thread_count
from shiftline.laws import ALT

MEAN = [("mean", 0.05)]
# Training series, test series, length, channels, classes, methods and the kind of signal.
CASES = {
    "50×500, 200 test series": (50, 200, 500, 1, 2, MEAN, "noise"),
    "The same, smooth signals": (50, 200, 500, 1, 2, MEAN, "smooth"),
    "The median": (50, 200, 500, 1, 2, [("mean", 0.5)], "noise"),
    "Five quantiles": (50, 200, 500, 1, 2, SEVERAL, "noise"),
    "50 classes": (100, 200, 200, 1, 50, MEAN, "noise"),
    "12 channels": (40, 200, 100, 12, 4, MEAN, "walk"),
    "A million laws, 20 test series": (2000, 20, 508, 1, 2, MEAN, "noise"),
}


def measure(device, series, tests, length, channels, classes, methods, kind):
    train = torch.tensor(signals(series, channels, length, kind, 0), device=device)
    test = torch.tensor(signals(tests, channels, length, kind, 1), device=device)

    def trained():
        model = ALT(train, np.arange(series) % classes, device=device)
        model.train()
        torch.cuda.synchronize()
        return model

    def features():
        result = model.transform_set(test, methods)
        torch.cuda.synchronize()
        return result

    model = trained()
    result = features().cpu()
    return best_time(trained, 5), best_time(features, 5), result


def main():
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {thread_count()} threads\n")
    names = [
        f"{place} {step}, ms" for place in ("GPU", "CPU") for step in ("training", "transform")
    ]
    print_header("Case", *names, "Largest difference")
    for name, case in CASES.items():
        (*gpu, found), (*cpu, expected) = measure("cuda", *case), measure("cpu", *case)
        times = [f"{seconds * 1e3:,.1f}" for seconds in (*gpu, *cpu)]
        print_row(name, *times, f"{(found / expected - 1).abs().max():.0e}")


if __name__ == "__main__":
    main()
