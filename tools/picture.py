"""Draw the README's picture, docs/images/pump.png: `python tools/picture.py`.

It is what `detect(...).plot()` gives for a generated recording, with nothing added.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import shiftline

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "pump.png"
DAY = 96


def pump_recording() -> pd.DataFrame:
    """Three weeks of a pump, read every quarter of an hour.

    A valve is throttled for five days. Later a bearing wears: it shakes more and warms up.
    There is also a daily cycle, a pressure spike and an outage of one sensor.
    """
    rng = np.random.default_rng(0)
    t = np.arange(21 * DAY)
    throttled = (t >= 4.4 * DAY) & (t < 9.6 * DAY)
    worn = t >= 14.3 * DAY
    daily = np.sin(2 * np.pi * (t / DAY - 0.35))

    def noise(memory: float, size: float) -> np.ndarray:
        return lfilter([size], [1, -memory], rng.normal(size=len(t)))

    flow = 42 + 1.5 * daily - 4 * throttled + noise(0.4, 0.6)
    pressure = 3.1 + 0.25 * throttled + noise(0.5, 0.05)
    pressure[int(12.2 * DAY)] += 0.8
    vibration = 2 + noise(0.1, 0.1) * np.where(worn, 2.5, 1)
    temperature = 54 + 0.8 * daily + 0.9 * worn * (t / DAY - 14.3) + noise(0.3, 0.35)
    temperature[int(7.1 * DAY) : int(7.7 * DAY)] = np.nan
    columns = {
        "flow, m³/h": flow,
        "pressure, bar": pressure,
        "vibration, mm/s": vibration,
        "bearing, °C": temperature,
    }
    return pd.DataFrame(columns, pd.date_range("2025-03-03", periods=len(t), freq="15min"))


if __name__ == "__main__":
    found = shiftline.detect(pump_recording())
    print(found)
    found.plot().savefig(PICTURE, dpi=90, pil_kwargs={"optimize": True})
