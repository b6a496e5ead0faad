"""From stories to one page of HTML."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from shiftline.core.wording import chance, counted
from shiftline.report.charts import Charts
from shiftline.report.parts import Story
from shiftline.report.thinning import BYTES_PER_POINT
from shiftline.report.wording import clipped, joined, left_out

# Groups share each of these allowances.
MOST_BYTES = 9_500_000
_MOST_POINTS = 160_000
_MOST_ROWS = 200
_MOST_MARKS = 8000

_MOST_SECTIONS = 20
_MOST_GROUP_ROWS = 1000


class Overview(NamedTuple):
    """A fleet, of which the groups that have a story are the first, in their order.

    Attributes:
        changed: How many groups are flagged.
        total: How many were analysed.
        rule: A sentence on what a flag means.
        others: One sentence for each further group to list.
        q_values: Those of the groups that have one.
    """

    changed: int
    total: int
    rule: str
    others: Mapping[str, str]
    q_values: Mapping[str, float]


def render(
    title: str,
    stories: Mapping[str, Story],
    failures: Mapping[str, str],
    settings: dict[str, Any],
    overview: Overview | None = None,
) -> str:
    """The page for one story, whose name is "", or for the stories of several groups."""
    ranked = list(stories)
    if overview is None:
        ranked.sort(key=lambda name: (not stories[name].changed, -stories[name].evidence))
        alone = "Each group is judged alone, so among many a few may change by chance."
        overview = Overview(sum(s.changed for s in stories.values()), len(ranked), alone, {}, {})
    told = ranked[:_MOST_SECTIONS]
    sections = [stories[name].section(_MOST_ROWS // len(told)) for name in told]
    charts = [Charts(section, _MOST_MARKS // len(told)) for section in sections]
    grouped = list(stories) != [""]
    parts: dict[str, Any] = {
        "title": clipped(title),
        "overview": _overview(ranked, stories, failures, overview) if grouped else None,
        "sections": [
            {"name": clipped(name), "headline": stories[name].headline, "body": body, "charts": c}
            for name, body, c in zip(told, sections, charts, strict=True)
        ],
        "settings": settings | {k: v for k, v in _shared(sections).items() if k not in settings},
        "outlines": [one.outline() for one in charts],
        "style": _asset("page.css"),
        "scripts": [get_plotlyjs(), _asset("timeline.js"), _asset("page.js")],
    }
    environment = Environment(
        loader=PackageLoader("shiftline.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html")
    # The panels' points get whatever room the rest of the page leaves.
    room = MOST_BYTES - len(template.render(parts, budget=0, points=[]).encode(errors="replace"))
    panels = sum(one.panel_count for one in charts)
    budget = max(min(room // BYTES_PER_POINT, _MOST_POINTS) // max(panels, 1), 100)
    return template.render(parts, budget=budget, points=[one.points(budget) for one in charts])


def _asset(name: str) -> str:
    return files("shiftline.report").joinpath("assets", name).read_text("utf-8")


def _shared(sections: Sequence[Any]) -> dict[str, Any]:
    first, *others = (section.settings for section in sections)
    return {k: v for k, v in first.items() if all(str(o.get(k)) == str(v) for o in others)}


def _overview(
    ranked: list[str], stories: Mapping[str, Story], failures: Mapping[str, str], whole: Overview
) -> dict[str, Any]:
    changed = [name for name in ranked if stories[name].changed]
    sentences = [f"The evidence is strongest in {joined(changed[:3])}."] if changed else []
    if failures:
        sentences.append(f"Not analysed: {joined(list(failures))}.")
    if whole.total > 1:
        sentences.append(whole.rule)
    if whole.total > _MOST_SECTIONS:
        sentences.append(f"The first {_MOST_SECTIONS} groups of the table are shown in full.")
    refused = [(name, f"Not analysed: {why}.", None) for name, why in failures.items()]
    said = {name: stories[name].headline for name in ranked[:_MOST_GROUP_ROWS]} | {**whole.others}
    q_values = {name: f" (q{chance(q)[1:]})" for name, q in whole.q_values.items()}
    rows = [
        (name, text + q_values.get(name, ""), place if place < _MOST_SECTIONS else None)
        for place, (name, text) in enumerate(said.items())
    ]
    rows += refused[: _MOST_GROUP_ROWS // 10]
    return {
        "headline": f"{whole.changed:,} of {counted(whole.total, 'group')} changed.",
        "sentences": sentences,
        "rows": [(clipped(name), clipped(text, 300), place) for name, text, place in rows],
        "note": left_out(len(rows), whole.total + len(refused), "first"),
    }
