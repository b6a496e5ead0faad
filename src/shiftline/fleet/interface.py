"""`detect`, `score` and `regimes` for many series, from Python."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from shiftline.core.checks import checked_alpha
from shiftline.core.containers import is_frame
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.core.pools import sendable
from shiftline.core.wording import counted
from shiftline.data.table import Hints
from shiftline.fleet.analysis import Entry
from shiftline.fleet.changes import AnyDetector, Automatic, changes_table
from shiftline.fleet.paths import check_table
from shiftline.fleet.pieces import Reading
from shiftline.fleet.ranking import Ranking
from shiftline.fleet.result import FleetResult
from shiftline.fleet.running import Fleet
from shiftline.fleet.samples import Tables, write_samples
from shiftline.fleet.scores import Scores, score_tables
from shiftline.fleet.sources import Sources

_VERDICT = ["rank", "flagged", "p_value", "q_value", "statistic"]

Names = str | Sequence[str] | None


def detect(
    data: Any,
    alpha: float = 0.05,
    *,
    detector: Any = None,
    corrected: bool = True,
    by: Names = None,
    time: str | None = None,
    columns: Names = None,
    hints: Hints | None = None,
    output: FilePath | None = None,
    client: Any = None,
    processes: bool | None = None,
) -> FleetResult:
    """Find which of many series changed, with the share of false discoveries under control.

    Args:
        data: A file, folder, glob pattern or Parquet dataset, or a list of those. Or a dict or
            list of series in any form that `shiftline.detect` takes. Or a long pandas or polars
            table, with `by`.
        alpha: The false discovery rate: the expected share of flagged series that did not change.
        detector: Anything with `detect(data)`, in place of the automatic method. Unless its
            result has a `p_value`, every series with a change point is flagged.
        corrected: With False, each series is tested alone at `alpha`.
        by: In a long table, the column that names each row's series, or several.
        time: The time column. Found if None.
        columns: The signals. By default every column that measures something.
        hints: Answers to what the files leave open, such as the order of day and month.
        output: A .csv or .parquet file for the ranking. A journal beside it lets a later call
            skip the series that are finished and unchanged.
        client: A `dask.distributed.Client`, in place of the local cores.
        processes: Whether the local cores work in processes of their own. If None, they do for
            a job of more than a few seconds.
    """
    if isinstance(detector, type) or not (detector is None or hasattr(detector, "detect")):
        raise InputError("detector must be an object with detect(data), such as Pelt()")
    sendable(detector)
    alpha = checked_alpha(alpha)
    analysis = Automatic(alpha) if detector is None else AnyDetector(detector)
    with _fleet(data, _reading(by, time, columns, hints), output, client, processes) as fleet:
        ranking = Ranking.of(fleet, analysis, alpha, corrected)
        tables = {"series": ranking.table(), "changes": changes_table(ranking)}
        if output is not None:
            ranking.write(output)
        return _result(ranking, ranking.headline, tables, data)


def score(
    data: Any,
    scorer: Any = None,
    *,
    by: Names = None,
    time: str | None = None,
    columns: Names = None,
    hints: Hints | None = None,
    output: FilePath | None = None,
    client: Any = None,
    processes: bool | None = None,
) -> FleetResult:
    """Give each sample of many series a change score.

    Args:
        data, by, time, columns, hints, client, processes: As for `detect`.
        scorer: Anything with `transform(x)`, such as `SST(40)`. By default the weighted SST, or
            MSST for several columns, with a window chosen for each series.
        output: A .csv or .parquet file for the scores, which are then never all in memory. A
            journal beside it lets a later call skip what is finished and unchanged.
    """
    if isinstance(scorer, type) or not (scorer is None or hasattr(scorer, "transform")):
        raise InputError("scorer must be an object with transform(x), such as SST(40)")
    sendable(scorer)
    with _fleet(data, _reading(by, time, columns, hints), output, client, processes) as fleet:
        ranking = Ranking.of(fleet, Scores(scorer))
        tables = {"series": ranking.table().drop(columns=_VERDICT)}
        tables |= _by_sample("scores", score_tables, ranking, output)
        failures = f"; {counted(len(ranking.failed), 'failure')}" if ranking.failed else ""
        return _result(ranking, f"{len(ranking.ranked):,} series scored{failures}.", tables, data)


def regimes(
    data: Any,
    *,
    model: str = "auto",
    states: int | str = "levels",
    window: int = 96,
    lags: int = 3,
    season: float | None = None,
    nulls: int | None = None,
    controls: int | None = None,
    seed: int = 0,
    corrected: bool = True,
    by: Names = None,
    time: str | None = None,
    columns: Names = None,
    hints: Hints | None = None,
    output: FilePath | None = None,
    client: Any = None,
    processes: bool | None = None,
) -> FleetResult:
    """Find which of many series have hidden modes, at a false discovery rate of 0.05.

    Args:
        data, corrected, by, time, columns, hints, client, processes: As for `detect`.
        model: "spectral", "ar", or "auto" for the one that sees more in each series.
        states: 2 to 6, "levels" or "auto", as in `recover`.
        window: The rows in a frame of the spectral model.
        lags: The lags of the autoregressive model.
        season: The period of a cycle, in rows. Found if None.
        nulls: The null worlds that each series starts with: 99, or 19 if it is large. Those that
            stand out get as many more as the size of the fleet requires.
        controls: Worlds for each series' false-alarm rate: 20, or none if it is large.
        seed: Seeds the sampler and the worlds.
        output: A .csv or .parquet file for each sample's state. A journal beside it lets a later
            call skip what is finished and unchanged.
    """
    from shiftline.fleet.modes import Modes, Search, state_tables

    analysis = Modes(
        Search(model, states, window, lags, season, seed, bool(columns)), nulls, controls
    )
    with _fleet(data, _reading(by, time, columns, hints), output, client, processes) as fleet:
        ranking = Ranking.of(fleet, analysis, corrected=corrected)
        tables = {"series": ranking.table(), **_by_sample("states", state_tables, ranking, output)}
        return _result(ranking, ranking.headline, tables, data)


def _reading(by: Names, time: str | None, columns: Names, hints: Hints | None) -> Reading:
    def listed(names: Names) -> tuple[str, ...]:
        return tuple(map(str, names)) if isinstance(names, list | tuple) else (str(names),)

    signals = None if columns is None else listed(columns)
    return Reading(() if by is None else listed(by), time, signals, hints or Hints())


@contextmanager
def _fleet(
    data: Any, reading: Reading, output: FilePath | None, client: Any, processes: bool | None
) -> Iterator[Fleet]:
    sources = Sources(reading, () if output is None else (check_table(os.fspath(output)),))
    sources.add_data(data)
    with Fleet(sources, output, client, processes) as fleet:
        for note in fleet.journal.notes:
            warnings.warn(note, stacklevel=4)
        yield fleet


def _by_sample(
    name: str,
    tables: Tables,
    ranking: Ranking,
    output: FilePath | None,
) -> dict[str, pd.DataFrame]:
    if output is None:
        return {name: pd.concat(tables(ranking, False), ignore_index=True)}
    write_samples(tables, ranking, output)
    return {}


def _result(
    ranking: Ranking, headline: str, tables: dict[str, pd.DataFrame], data: Any
) -> FleetResult:
    """Names are text inside a fleet. Those that the caller gave as objects are given back."""
    given = [_originals(data, column) for column in ranking.by]
    for table in tables.values():
        for place, originals in enumerate(given):
            if originals:
                table.isetitem(place, table.iloc[:, place].map(originals).array)

    def name(entry: Entry) -> Any:
        cells = [entry.group.get(column) for column in ranking.by]
        cells = [own.get(cell) if own else cell for own, cell in zip(given, cells, strict=True)]
        return cells[0] if len(cells) == 1 else tuple(cells)

    failed = {name(entry): entry.error or "" for entry in ranking.failed}
    flagged = list(map(name, ranking.flagged))
    return FleetResult(ranking.by, headline, flagged, failed, ranking.fleet.resumed, tables)


def _originals(data: Any, column: str) -> dict[Any, Any]:
    if is_frame(data):
        if column in data.columns:
            cells = data[column]
        elif isinstance(data, pd.DataFrame) and column in data.index.names:
            cells = data.index.get_level_values(column)
        else:
            return {}
        values = pd.Series(list(cells.unique())).dropna()
        if values.dtype.kind not in "iuf":
            return {}
        return dict(zip(values.convert_dtypes().astype("string"), values.tolist(), strict=True))
    if isinstance(data, list | tuple) and not all(isinstance(x, str | os.PathLike) for x in data):
        return {str(number): number for number in range(len(data))}
    return {str(key): key for key in data} if isinstance(data, Mapping) else {}
