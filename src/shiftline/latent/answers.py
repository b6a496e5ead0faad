"""The three answers, as plain data and as plain words."""

from typing import Any

import pandas as pd

from shiftline.core.wording import apart, chance
from shiftline.evidence import CalibrationReport, CertifyResult
from shiftline.latent.result import LatentResult
from shiftline.latent.search import EVIDENCE_GATE

SIGNIFICANCE = 0.05
_MOST_LISTED = 20
_HEADLINES = {
    "yes": "Yes.",
    "no": "No sign of one.",
    "unnamed": "Something differs from steady noise, but no mechanism stands out.",
    "unconfirmed": "Unclear: a mechanism fired, but worlds without a switch often look like this.",
    "unconverged": "Something differs from steady noise, but the fit has not converged.",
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
        f"against {found['n_null']} simulated worlds without a switch.",
    ]
    if alarms := found["false_alarms"]:
        lines.append(
            f"  The same search fired on {alarms['fires']} of {alarms['n']} such worlds "
            f"(95% interval {alarms['ci_lo']:.0%} to {alarms['ci_hi']:.0%})."
        )
    none = ["  No mechanism differs clearly."]
    lines += ["What does it change?", *(_changes(found["effects"]) or none)]
    return [*lines, "When was it on?", *(_times(found, dated) or ["  There is no mode to date."])]


def _changes(effects: list[dict[str, Any]]) -> list[str]:
    lines, base = [], 0.0
    for effect in (effect for effect in effects if effect["fired"]):
        if effect["state"] == 0:
            base = effect["value"]
            continue
        here, before = apart(effect["value"], base)
        lines.append(
            f"  {effect['block']}: the {effect['quantity']} of {effect['column']} is {here} in "
            f"state {effect['state']} and {before} in state 0 ({effect['change']:+.3g}, "
            f"94% interval {effect['low']:+.3g} to {effect['high']:+.3g})."
        )
    return lines


def _times(found: dict[str, Any], dated: bool) -> list[str]:
    lines = []
    for dwell in (dwell for dwell in found["dwell_times"][1:] if dwell["episodes"]):
        lines.append(
            f"  State {dwell['state']}: {dwell['share']:.0%} of the time, "
            f"{_span(dwell['mean'], dated)} at a time on average."
        )
        episodes = [e for e in found["episodes"] if e["state"] == dwell["state"]]
        for episode in episodes[:_MOST_LISTED]:
            span = _span(episode["duration"], dated)
            lines.append(f"    {episode['start']} to {episode['end']} ({span})")
        if len(episodes) > _MOST_LISTED:
            lines.append(f"    and {len(episodes) - _MOST_LISTED} more; --json lists them all")
    return lines


def _span(duration: float, dated: bool) -> str:
    if not dated:
        return f"{duration:.6g}" if duration < 100 else f"{duration:.0f}"
    units = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60))
    unit, size = next((u for u in units if duration >= 2 * u[1]), ("seconds", 1))
    return (
        f"{duration / size:.3g} {unit}"
        if duration < 100 * size
        else f"{duration / size:.0f} {unit}"
    )
