"""The story of hidden regimes."""

from typing import Any

import numpy as np

from shiftline.core.wording import apart, counted
from shiftline.evidence import CalibrationReport, CertifyResult
from shiftline.latent.answers import answers, controls_in_words, plain_quantity
from shiftline.latent.result import LatentResult
from shiftline.report.closeups import close_up_of
from shiftline.report.parts import Mark, Row, Section, Story, Table, Timeline
from shiftline.report.source import Source
from shiftline.report.wording import clipped, joined, left_out

_HEADLINES = {
    "yes": "The data switches between {} hidden states.",
    "no": "No hidden states were found.",
    "unconfirmed": "Hidden states are not proven: noise or drift alone could look like this.",
    "unnamed": "The data is not steady noise, but no hidden states stand out.",
    "unconverged": "The data is not steady noise, but the fit of hidden states did not converge.",
}


def regimes_story(
    rows: Any,
    result: LatentResult,
    certificate: CertifyResult | None = None,
    controls: CalibrationReport | None = None,
) -> Story:
    """Without a `certificate`, the answer rests on the fit alone."""
    series = result.series
    samples = np.full(len(series), -1)
    samples[series.ticks] = np.arange(len(series.ticks))
    source = Source(series.values, series.columns, series.clock, rows, samples)
    answer = "yes" if result.fired() else "no"
    checks = []
    if certificate is not None:
        found = answers(result, certificate, controls)
        answer = found["answer"]
        worlds = f"{certificate.n_null:,} simulated series that have no switch"
        checks.append(f"Against {worlds}, p = {certificate.p_value:.2g}.")
        if controls is not None and (told := controls_in_words(answer, found["false_alarms"])):
            checks.append(told)
    checks += [_convergence(result), source.extent()]
    build = _switching if answer == "yes" else _steady
    return Story(
        _HEADLINES[answer].format(result.n_states),
        answer == "yes",
        result.statistic,
        lambda most: build(result, source, checks, most),
    )


def _steady(result: LatentResult, source: Source, checks: list[str], most: int) -> Section:
    looked = f"It looked at {joined(result.blocks, 8)}, and can vouch for a difference in none."
    return Section([looked, *checks], Timeline(source), settings=_settings(result))


def _switching(result: LatentResult, source: Source, checks: list[str], most: int) -> Section:
    episodes, effects = result.episodes(), result.effects(0.94)
    starts, states = episodes["first_tick"].tolist(), episodes["state"].tolist()
    chances = result.tick_gamma()
    intervals = zip(starts[1:], result.switch_intervals().tolist(), strict=True)
    marks = [
        Mark("change", at, low, high, text=str(n))
        for n, (at, (low, high)) in enumerate(intervals, 1)
    ]
    moves = [f"State {states[n]} to state {states[n + 1]}" for n in range(len(marks[:most]))]
    stays = ((_lasting(e.duration), f"{e.probability:.2f}") for e in episodes[1:].itertuples())
    switches = Table(
        "Switches",
        ["No.", *source.place_header, "Switch", "90% interval", "Then lasts", "Probability"],
        [
            Row([m.text, *source.place(m.at), move, source.between(m.low, m.high), *stay], m)
            for m, move, stay in zip(marks, moves, stays, strict=False)
        ],
        left_out(most, len(marks), "first"),
    )
    shares = result.dwell_times()["share"]
    share = joined([f"{part:.0%} in state {state}" for state, part in shares.items()], 6)
    sentences = [
        *_differences(effects)[:4],
        f"There {'is 1 switch' if len(marks) == 1 else f'are {len(marks):,} switches'}, "
        f"and the time is spent {share}.",
        *checks,
    ]
    shown = range(result.n_states == 2, result.n_states)
    panels = {f"probability of state {state}": chances[:, state] for state in shown}
    return Section(
        sentences,
        Timeline(source, marks, list(zip(starts, map(str, states), strict=True)), panels),
        tables=[switches, _effects(effects, most)],
        close_ups=[
            close_up_of(source, mark, starts[1:], [move])
            for mark, move in zip(marks, moves, strict=False)
        ],
        settings=_settings(result),
    )


def _lasting(duration: Any) -> str:
    return (
        f"{duration:.6g}" if isinstance(duration, float) else str(duration).removeprefix("0 days ")
    )


def _differences(effects: Any) -> list[str]:
    sentences = []
    fired = effects[effects["fired"]].fillna({"column": ""})
    for (column, quantity), rows in fired.groupby(["column", "quantity"], sort=False):
        base, values = rows["value"].iloc[0], rows["value"].iloc[1:]
        written = [apart(base, values.iloc[0])[0], *(apart(base, value)[1] for value in values)]
        each = joined([f"{text} in state {state}" for state, text in enumerate(written)], 6)
        whose = f" of {clipped(column)}" if column else ""
        sentences.append(f"The {plain_quantity(quantity)}{whose} is {each}.")
    return sentences


def _effects(effects: Any, most: int) -> Table:
    effects = effects.fillna({"column": "all"}).sort_values("fired", ascending=False, kind="stable")
    rows = [
        Row(
            [
                clipped(e.column),
                plain_quantity(e.quantity),
                str(e.state),
                apart(e.value, e.value - e.change)[0],
                f"{e.change:+.3g} ({e.low:.3g} to {e.high:.3g})" if e.state else "",
                "yes" if e.fired else "no",
            ]
        )
        for e in effects.head(most).itertuples()
    ]
    header = ["Signal", "Quantity", "State", "Value", "Against state 0 (94% interval)", "Differs"]
    return Table("The states", header, rows, left_out(most, len(effects), "first"))


def _convergence(result: LatentResult) -> str:
    figures = f"R-hat {result.rhat_max:.2f}, {result.ess_min:,.0f} effective draws"
    verdict = "converged" if result.converged else "did not converge"
    return f"The sampler {verdict} ({figures}, {counted(result.divergences, 'divergence')})."


def _settings(result: LatentResult) -> dict[str, Any]:
    return {"likelihood": result.likelihood, "states fitted": result.n_states}
