"""Subspace scores on a GPU: python benchmarks/subspace_gpu.py

changepoynt's torch ESST is timed too if it is installed beside torch.
"""

from importlib.util import find_spec

import torch
from harness import best_time, print_header, print_row
from subspace_signals import SIGNALS

from shiftline.subspace import ESST, MESST, MSST, SST

LENGTH = 1_000_000


def microseconds(make, window, x):
    scorer = make(window)

    def run():
        scorer.transform(x)
        torch.cuda.synchronize()

    return f"{best_time(run, repeats=2) / (len(x) - 2 * window) * 1e6:.3g}"


def main():
    print(torch.cuda.get_device_name())
    print_header("class", "signal", "window", "GPU, µs a position", "CPU", "changepoynt's GPU")
    cases = [(SST, 1, "tones"), (ESST, 1, "tones"), (MSST, 4, "tones"), (MESST, 4, "tones")]
    for kind, channels, signal in [*cases, (SST, 1, "noise"), (ESST, 1, "noise")]:
        for window in (240, 1000):
            x = SIGNALS[signal](LENGTH, channels, window)
            gpu = microseconds(
                lambda w, k=kind: k(w, device="cuda"), window, torch.tensor(x).cuda()
            )
            peer = ""
            if kind is ESST and signal == "tones" and find_spec("changepoynt"):
                from changepoynt.algorithms.torch_esst import TESST

                peer = microseconds(TESST, window, x[: 2 * window + 300, 0])
            cpu = microseconds(kind, window, x[: LENGTH // 10])
            print_row(f"{kind.__name__}, {channels}", signal, window, gpu, cpu, peer)


if __name__ == "__main__":
    main()
