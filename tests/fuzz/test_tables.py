"""Headers and clocks: any spelling gives the true values and times, and no damage crashes."""

import gzip
import io
import json

import fuzz_inputs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from fuzzing import REFUSED, RIGHT, damage_tree, damaged_bytes, draws

DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%y"]
TIMES = [" %H:%M", " %H:%M:%S", " %I:%M %p", " %H:%M:%S.%f", "{separator}%H:%M:%S"]
TITLES = ["Boiler 3", "", "# exported by logger 7", "Site:{separator}North", "Report of 2024-01-05"]
ODD_CELLS = [
    *(
        "",
        " ",
        "NA",
        "-",
        "x",
        "Total",
        "true",
        '"',
        '""',
        '"a\nb"',
        "\0",
        "\ufeff",
        "\x1f",
        "²",
        "٣",
    ),
    *(
        "0",
        "-1",
        "1,234",
        "1.234,5",
        "(1)",
        "1e308",
        "-1e308",
        "1e999",
        "1e-320",
        "9" * 19,
        "9" * 400,
    ),
    *("0000-00-00", "0001-01-01", "9999-12-31 24:00", "2024-02-30", "13/13/13", "99:99", "24:00"),
    *("2024-03-01T00:00+99:99", "2024-03-01 00:00:00.123456789", "2024Q9", "2024-W99", "%d%%"),
    *("1 Sept 24 1 p.m. XYZT", "20240301", "1709251200", "time", "date", "hour", "year", "month"),
]
ODD_CLOCKS = [
    lambda t, n: [t.year, 2024 - n, f"{1990 + n // 4}Q{n % 4 + 1}", f"2024-W{n + 1:02}"],
    lambda t, n: [t.strftime(s) for s in ("%H:%M", "%Y%m%d%H%M", "%Y-%m-%dT%H:%M+01:00", "%b %Y")],
    lambda t, n: [int(t.timestamp()), t.value, 45000 + n / 24, n / 10],
]


def spelled(rng):
    """The rows of a small file as someone might save it, its separator, and what it means."""
    separator, comma = rng.choice([(",", 0), (";", 0), (";", 1), ("\t", 0), ("\t", 1), ("|", 0)])
    start = pd.Timestamp("2021-01-01") + pd.Timedelta(days=rng.randrange(1500))
    times = pd.date_range(start, periods=30, freq=rng.choice(["min", "15min", "5h", "D"]))
    width = rng.randint(1, 3)
    values = [[round(rng.gauss(20, 9), 2) for _ in range(width)] for _ in times]
    spelling = (rng.choice(DATES) + rng.choice(TIMES)).format(separator=separator)
    clock = ["date", "time"] if separator in spelling else [rng.choice(["time", "Zeit", "when"])]
    head = [title.format(separator=separator) for title in rng.sample(TITLES, rng.randrange(3))]
    head = [*(line.split(separator) for line in head), [*clock, *["flow", "T", "level"][:width]]]
    head += [[""] * len(clock) + ["[bar]"] * width] * (rng.random() < 0.3)
    rows = [
        time.split(separator) + [str(value).replace(".", ".,"[comma]) for value in row]
        for time, row in zip(times.strftime(spelling), values, strict=True)
    ]
    truth = values, [time.isoformat() for time in times]
    return head + rows[:: rng.choice([1, 1, -1])], separator, truth


def joined(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()


def spoil(rows, rng):
    """Mostly near the top, where the layout is decided."""
    at = min(rng.randrange(rng.choice([4, len(rows)])), len(rows) - 1)
    column, cell = rng.randrange(len(rows[at]) or 1), rng.choice(ODD_CELLS)
    match rng.randrange(9):
        case 0:
            del rows[at + 1 :]
        case 1:
            rows.insert(at, rng.choices(ODD_CELLS, k=rng.randrange(5)))
        case 2:
            rows[at].insert(column, cell)
        case 3:
            for row in rows[at:]:
                row[column : column + 1] = [cell]
        case 4:
            clock, which = rng.choice(ODD_CLOCKS), rng.randrange(4)
            for n, row in enumerate(rows[at:]):
                row[:1] = [clock(pd.Timestamp("2024-03-01") + pd.Timedelta(hours=n), n)[which]]
        case 5:
            rows.insert(rng.randrange(len(rows)), list(rows[at]))
        case _:
            rows[at][column : column + 1] = [cell]


def spoiled(rng, grouped=False):
    rows, separator, _ = spelled(rng)
    if grouped:
        rows = [[*row, "ab"[n % 2] if n else "sensor"] for n, row in enumerate(rows[-31:])]
    for _ in range(rng.randint(1, 4)):
        spoil(rows, rng)
    content = joined(rows, separator)
    return "spoiled", damaged_bytes(content, rng) if rng.random() < 0.2 else content, None


CLEAN = b"time,sensor,flow\n" + b"".join(b"2024-03-%02d,a,%d.5\n" % (n, n % 3) for n in range(1, 9))


def test_any_spelling_is_read_rightly_or_refused(fuzzer):
    def case(rng):
        rows, separator, truth = spelled(rng)
        return "spelled", joined(rows, separator), truth

    counts = fuzzer.run(fuzz_inputs.table, (CLEAN, None), map(case, draws(150)))
    assert counts[RIGHT] > 4 * counts[REFUSED]  # A few days of dates may fit two orders.


@pytest.mark.parametrize(
    ("reader", "count"), [("table", 300), ("named_clock", 80), ("groups", 80), ("stream", 80)]
)
def test_spoiled_text(fuzzer, reader, count):
    cases = (spoiled(rng, reader == "groups") for rng in draws(count, reader))
    assert fuzzer.run(getattr(fuzz_inputs, reader), (CLEAN, None), cases).keys() == {RIGHT, REFUSED}


def test_odd_json_records(fuzzer):
    def case(rng):
        records = [{"time": f"2024-03-{n:02}", "flow": n % 3 + 0.5} for n in range(1, 9)]
        label = [damage_tree(records, rng) for _ in range(rng.randint(1, 3))]
        return label, "\n".join(map(json.dumps, records)).encode(), None

    assert fuzzer.run(fuzz_inputs.table, (CLEAN, None), map(case, draws(100)))[RIGHT]


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def test_damaged_array_headers(fuzzer):
    records = np.zeros(9, [("time", "M8[s]"), ("flow", "f4")])
    records["time"] = np.arange(9)

    def case(rng):
        content = npy(rng.choice([records, np.arange(12.0).reshape(6, 2)]))
        return "npy", damaged_bytes(content[:90], rng) + content[90:], None

    assert fuzzer.run(fuzz_inputs.table, (npy(records), None), map(case, draws(100)))[REFUSED]


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def test_small_files_that_stand_for_huge_tables(fuzzer):
    nothing = pl.select(x=pl.repeat(None, 600_000, dtype=pl.Null))
    cases = {
        "array": npy(np.zeros(10)).replace(b"(10,), }         ", b"(10000000000,), }"),
        "columns": b"a," * 200_000 + b"\n" + b"1," * 200_000,
        "one wide row": b"a,b\n" + b"1,2\n" * 20_000 + b"," * 50_000,
        "keys": "".join(f'{{"k{n}": 1}}\n' for n in range(30_000)).encode(),
        "cell": b'a,b\n1,"' + b"x" * 10**6,
        "cut short": gzip.compress(CLEAN)[:-9],
        "Parquet": parquet(nothing.select(pl.col("x").alias(str(n)) for n in range(1000))),
    }
    clean = parquet(pl.DataFrame({"x": [1.5, 0.5]})), None
    counts = fuzzer.run(fuzz_inputs.table, clean, ((*case, None) for case in cases.items()))
    assert counts == {REFUSED: len(cases)}
