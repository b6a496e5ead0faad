"""Making and saving figures without pyplot, whose state is global."""

from matplotlib.figure import Figure


def new_figure(width: float = 10, height: float = 5) -> Figure:
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def literal(text: object) -> str:
    """Users' text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")
