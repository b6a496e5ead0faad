"""The look that all figures share. They are made without pyplot, whose state is global."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

# Okabe and Ito's hues, which readers with any common colour blindness can tell apart.
SIGNAL, CHANGE, EVENT = "#0b62a0", "#d55e00", "#a8508c"
INK, MUTED, FAINT = "#24292f", "#6e7781", "#e6e9ed"
STATES = ("#c8ccd2", "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442")
CURVES = (SIGNAL, CHANGE, "#009e73", EVENT, "#e69f00", "#56b4e9", INK, MUTED)
SMALL = 9


class _NotebookFigure(Figure):
    """A notebook draws a plain `Figure` only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(
    width: float, height: float, title: str = "", **grid: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of so many inches, and its panels. `grid` goes to `Figure.subplots`."""
    layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.06, hspace=0)
    figure = _NotebookFigure(figsize=(width, height), dpi=120, layout=layout)
    if title:
        figure.suptitle(
            literal(title), x=0.12 / width, ha="left", color=INK, weight="bold", wrap=True
        )
    panels: list[Axes] = list(figure.subplots(squeeze=False, **grid).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["bottom", "left"]].set_color(MUTED)
        panel.tick_params(which="both", color=MUTED, labelcolor=INK, labelsize=SMALL)
        panel.grid(axis="y", color=FAINT, linewidth=0.6)
        panel.set_axisbelow(True)
    return figure, panels


def name_panel(panel: Axes, name: str) -> None:
    panel.set_title(literal(name[:100]), x=0, ha="left", color=INK, fontsize=SMALL + 1, pad=3)


def add_legend(figure: Figure, entries: dict[str, Any] | None = None) -> None:
    """One legend under the panels: of `entries`, or else with each of their labels once."""
    entries = entries or {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if entries:
        # About 13 characters fit an inch, and a symbol takes the room of 7.
        columns = max(int(13 * figure.get_figwidth()) // (max(map(len, entries)) + 7), 1)
        place: Any = {"loc": "outside lower center", "ncols": columns}
        figure.legend(entries.values(), entries, frameon=False, fontsize=SMALL, **place)


def literal(text: object) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")
