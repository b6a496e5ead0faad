"""The three answers, as plain data and as plain words."""

import re
from typing import Any

import pandas as pd

from shiftline.core.wording import apart, chance, counted
from shiftline.evidence import CalibrationReport, CertifyResult
from shiftline.latent.result import LatentResult
from shiftline.latent.search import EVIDENCE_GATE

SIGNIFICANCE = 0.05
_MOST_LISTED = 20
_OFTEN = 0.25
_HEADLINES = {
    "yes": "Yes.",
    "no": "No sign of one.",
    "unnamed": "The readings are not steady noise, but no one difference stands out.",
    "unconfirmed": "Not proven: noise or drift alone could look like this.",
    "unconverged": "The readings are not steady noise, but the fit has not converged.",
}
_QUANTITIES = {
    "shock size": "noise level",
    "period in ticks": "cycle length in samples",
    "amplitude": "cycle amplitude",
}


def answers(
    result: LatentResult, certificate: CertifyResult, controls: CalibrationReport | None
) -> dict[str, Any]:
    """Everything that `in_words` says, in types that JSON can hold."""
    if certificate.p_value > SIGNIFICANCE:
        answer = "unconfirmed" if result.fired() else "no"
    else:
        stalled = not result.converged and any(
            gate.passed for gate in result.gates if gate.name == EVIDENCE_GATE
        )
        answer = "yes" if result.fired() else "unconverged" if stalled else "unnamed"
    told = answer in ("yes", "unconfirmed", "unnamed")
    alarms = ("n", "fires", "rate", "ci_lo", "ci_hi")
    return {
        "answer": answer,
        "p_value": certificate.p_value,
        "statistic": certificate.observed,
        "n_null": certificate.n_null,
        "false_alarms": controls and {name: getattr(controls, name) for name in alarms},
        "columns": list(result.series.columns),
        "likelihood": "ar" if result.tick_multiplier == 1 else "spectral",
        "states": result.n_states,
        "verdicts": result.verdicts(),
        "effects": _records(result.effects()) if told else [],
        "episodes": _records(result.episodes()) if told else [],
        "dwell_times": _records(result.dwell_times().reset_index()) if told else [],
        "converged": result.converged,
        "rhat_max": min(result.rhat_max, 1e9),
        "ess_min": result.ess_min,
        "divergences": result.divergences,
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(k): _plain(v) for k, v in row.items()} for row in table.to_dict("records")]


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timedelta):
        return value.total_seconds()
    return value.isoformat() if isinstance(value, pd.Timestamp) else value


def in_words(found: dict[str, Any], dated: bool) -> list[str]:
    """The lines of a short report. With a `dated` clock, durations are seconds."""
    lines = [
        "Is there more than one mode?",
        f"  {_HEADLINES[found['answer']]} {chance(found['p_value'])}, "
        f"against {found['n_null']} simulated series without a switch.",
    ]
    if (alarms := found["false_alarms"]) and (told := controls_in_words(found["answer"], alarms)):
        lines.append(f"  {told}")
    changes, times = [], []
    if found["answer"] != "unconfirmed":
        changes, times = _changes(found["effects"]), _times(found, dated)
    lines += ["What does it change?", *(changes or ["  No difference is clear."])]
    return [*lines, "When was it on?", *(times or ["  There is no mode to date."])]


def controls_in_words(answer: str, alarms: dict[str, Any]) -> str:
    """What the control worlds add to a yes. Its p-value already allows for them."""
    if answer != "yes":
        return ""
    count = f"{alarms['fires']} of {alarms['n']} more such series"
    if alarms["rate"] > _OFTEN:
        return f"The search also split {count} into modes, but seldom as clearly as yours."
    interval = f"95% interval {alarms['ci_lo']:.0%} to {alarms['ci_hi']:.0%}"
    return f"The same test gave a false alarm on {count} ({interval})."


def plain_quantity(quantity: str) -> str:
    """A quantity of `effects`, for a reader who does not know the model."""
    if lag := re.fullmatch(r"lag (\d+) coefficient", quantity):
        return f"memory over {counted(int(lag[1]), 'sample')}"
    return _QUANTITIES.get(quantity, quantity)


def _changes(effects: list[dict[str, Any]]) -> list[str]:
    lines, base = [], 0.0
    for effect in (effect for effect in effects if effect["fired"]):
        if effect["state"] == 0:
            base = effect["value"]
            continue
        here, before = apart(effect["value"], base)
        quantity = plain_quantity(effect["quantity"])
        lines.append(
            f"  {effect['block']}: the {quantity} of {effect['column']} is {here} in "
            f"state {effect['state']} and {before} in state 0 ({effect['change']:+.3g}, "
            f"94% interval {effect['low']:+.3g} to {effect['high']:+.3g})."
        )
    return lines


def _times(found: dict[str, Any], dated: bool) -> list[str]:
    lines = []
    for dwell in (dwell for dwell in found["dwell_times"][1:] if dwell["episodes"]):
        episodes = [e for e in found["episodes"] if e["state"] == dwell["state"]]
        lengths = [episode["duration" if dated else "ticks"] for episode in episodes]
        lines.append(
            f"  State {dwell['state']}: {dwell['share']:.0%} of the time, "
            f"{_span(sum(lengths) / len(lengths), dated)} at a time on average."
        )
        for episode, length in zip(episodes[:_MOST_LISTED], lengths, strict=False):
            lines.append(f"    {episode['start']} to {episode['end']} ({_span(length, dated)})")
        if len(episodes) > _MOST_LISTED:
            lines.append(f"    and {len(episodes) - _MOST_LISTED} more; --json lists them all")
    return lines


def _span(duration: float, dated: bool) -> str:
    if not dated:
        return counted(round(duration), "sample")
    units = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60))
    unit, size = next((u for u in units if duration >= 2 * u[1]), ("seconds", 1))
    return (
        f"{duration / size:.3g} {unit}"
        if duration < 100 * size
        else f"{duration / size:.0f} {unit}"
    )
