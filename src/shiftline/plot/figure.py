"""Making and saving figures without pyplot, whose state is global."""

import io

from matplotlib.figure import Figure


class _NotebookFigure(Figure):
    """A notebook draws a plain `Figure` only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(width: float = 10, height: float = 5) -> Figure:
    return _NotebookFigure(figsize=(width, height), dpi=120, layout="constrained")


def literal(text: object) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")
