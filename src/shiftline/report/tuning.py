"""The story of a search for a subspace detector's settings."""

from shiftline.core.wording import counted
from shiftline.report.parts import Figure, Mark, Row, Section, Story, Table, Timeline
from shiftline.report.peaks import tell_changes, where
from shiftline.report.source import Source
from shiftline.subspace.tuning import Tuning


def tuning_story(tuning: Tuning, source: Source) -> Story:
    headline = f"A window of {tuning.scorer.window_length:,} samples works best."
    changed = bool(tuning.best.change_points)
    return Story(headline, changed, tuning.best.merit, lambda most: _section(tuning, source, most))


def _section(tuning: Tuning, source: Source, most: int) -> Section:
    best, scorer, scales = tuning.best, tuning.scorer, tuning.scales()
    points = best.change_points
    if tuning.labels is None:
        merit = "agreement with detect"
        aim = f"the {counted(len(tuning.targets), 'change')} that detect finds, for want of labels"
    else:
        merit, aim = "agreement with the labels", "the labelled changes that it was tuned on"
    sentences = [
        f"Use {type(scorer).__name__} ({scorer.method}) with n_windows {scorer.n_windows}, lag "
        f"{scorer.lag}, rank {scorer.rank}, step {scorer.scoring_step} and threshold "
        f"{best.threshold:.3g}.",
        f"So set, it finds {counted(len(points), 'change')}. {where(source, points)}"
        if points
        else "So set, it finds no change.",
        f"{counted(len(tuning.trials), 'setting')} were tried."
        + f" The best agrees {best.merit:.0%} with {aim}." * bool(tuning.targets),
        *filter(None, [tuning.doubt]),
        source.extent(),
    ]
    marks, changes, close_ups = tell_changes(source, points, None, most)
    marks += [Mark("label", at, at, at) for at in tuning.labels or () if at < len(source.values)]
    panels = {
        f"score at window {window}" + ", chosen" * (window == scorer.window_length): scores
        for window, scores in scales.items()
    }
    figure, trials = _trials(tuning, merit)
    timeline = Timeline(source, marks, scores=panels)
    saved = tuning.configuration
    settings = {"scorer": saved["scorer"], **saved["settings"], "threshold": saved["threshold"]}
    return Section(sentences, timeline, [figure], [trials, changes], close_ups, settings)


def _trials(tuning: Tuning, merit: str) -> tuple[Figure, Table]:
    frame = tuning.to_frame()
    chosen = frame.pop("chosen")
    rows, traces = [], []
    for number, (trial, best) in enumerate(zip(frame.to_dict("records"), chosen, strict=True), 1):
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in trial.values()]
        rows.append(Row([f"{number}{', chosen' * best}", *cells], str(number)))
        bar = {"type": "bar", "x": [number], "y": [trial["merit"]], "meta": str(number)}
        shown = {"text": ["chosen" * best], "textposition": "inside", "hoverinfo": "x+y"}
        traces.append(bar | shown | {"marker": {"color": "#14508c" if best else "#b4bcc4"}})
    axes = {"xaxis": {"title": {"text": "trial"}, "dtick": 2}, "yaxis": {"title": {"text": merit}}}
    header = ["Trial", *(str(name).replace("merit", merit) for name in frame.columns)]
    figure = Figure("Merit of each trial", traces, axes | {"showlegend": False})
    return figure, Table("Trials", header, rows)
