"""Matplotlib plots of a fit, and their shared colours and helpers."""

from typing import Any

from matplotlib.axes import Axes

from tascs_ref.runtime.text import escape_unprintable

BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#767676"
"""Blue and vermilion are distinguishable with all common colour blindness (Okabe and Ito)."""

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties that stop a name with dollar signs from being parsed as mathematics."""

MAX_LABEL_LENGTH = 28

LEGEND_FREQUENCIES = (1, 0.75, 0.5, 0.25)

type FigureSize = tuple[float, float]
"""Width and height, in inches."""


def get_or_create_axes(ax: Axes | None, size: FigureSize) -> Axes:
    """Return `ax`, or if it is None the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained").add_subplot()


def format_label(name: str) -> str:
    """Return `name` on one line. A long name loses its middle, as either end may be unique."""
    label = escape_unprintable(name).replace("\n", " ")
    half = MAX_LABEL_LENGTH // 2
    return label if len(label) <= MAX_LABEL_LENGTH else f"{label[:half]}…{label[1 - half :]}"
