"""The network of the responses, in a force-directed layout."""

from numbers import Real
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.analysis.plots import (
    BLUE,
    GREY,
    LEGEND_FREQUENCIES,
    PLAIN_TEXT,
    VERMILION,
    FigureSize,
    format_label,
    get_or_create_axes,
)
from tascs_ref.analysis.plots.layout import compute_layout
from tascs_ref.arrays import Edge, Vector
from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.text import format_count

FONT_SIZE = 9
LEGEND_HEIGHT = 60
"""The height below the drawing, in points."""

DEFAULT_EDGES_PER_NODE, DEFAULT_MAX_EDGES = 2, 100
"""Without a threshold, the strongest edges are drawn, up to the smaller of these two limits."""

MAX_EDGES = 400
"""The limit with a threshold. The layout's time grows with the square of a component's size."""

EDGE_STYLES = {True: (BLUE, "solid"), False: (VERMILION, (0, (3, 1.2)))}
"""The colour and line style of an edge, keyed by whether its partial correlation is positive."""


class NetworkDrawing(NamedTuple):
    """The partial correlation of each edge to draw, its ends' positions, and the total size."""

    correlations: dict[Edge, float]
    positions: dict[int, Vector]
    extent: Vector

    @property
    def size(self) -> FigureSize:
        """The size of axes in which the labels have their full size."""
        return self.extent[0] / 72, (self.extent[1] + LEGEND_HEIGHT) / 72


def lay_out_network(fit: AssessedFit, threshold: float | None = None) -> NetworkDrawing:
    """Select the edges with |partial correlation| ≥ `threshold`, and position their responses."""
    if threshold is None:
        node_count = len({j for edge in fit.edges for j in edge})
        threshold, limit = 0, min(DEFAULT_EDGES_PER_NODE * node_count, DEFAULT_MAX_EDGES)
    elif isinstance(threshold, Real) and 0 <= threshold <= 1:
        limit = MAX_EDGES
    else:
        raise InvalidOption(f"threshold must be None or a number from 0 to 1, not {threshold!r}")
    pairs = zip(fit.edges, fit.partial_correlations, strict=True)
    strongest = sorted(pairs, key=lambda pair: -abs(pair[1]))[:limit]
    correlations = {edge: rho for edge, rho in strongest if abs(rho) >= threshold}
    graph: nx.Graph[int] = nx.Graph(list(correlations))
    font = FontProperties(size=FONT_SIZE)
    widths = {
        j: text_to_path.get_text_width_height_descent(_get_label(fit, j), font, False)[0] + 6
        for j in graph
    }
    return NetworkDrawing(correlations, *compute_layout(graph, widths))


def plot_network(fit: AssessedFit, drawing: NetworkDrawing, ax: Axes | None = None) -> Axes:
    """Draw the network. An edge's style shows its sign, width magnitude, and opacity frequency."""
    ax, positions = get_or_create_axes(ax, drawing.size), drawing.positions
    width, height = 72 * np.array(drawing.size)
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    pixels = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    scale = min(pixels.width / width, pixels.height / height) * 72 / ax.figure.dpi

    if drawing.correlations:
        styles = [
            _get_edge_style(rho, fit.evidence.edge_frequencies.get(edge, 1), scale)
            for edge, rho in drawing.correlations.items()
        ]
        segments = [np.array([positions[j], positions[k]]) for j, k in drawing.correlations]
        properties: Any = {name: [style[name] for style in styles] for name in styles[0]}
        ax.add_collection(LineCollection(segments, **properties), autolim=False)
    box = {"boxstyle": "round,pad=0.25", "fc": "white", "ec": GREY, "linewidth": 0.6 * scale}
    text_style: dict[str, Any] = {"ha": "center", "va": "center", "bbox": box, **PLAIN_TEXT}
    for j, (x, y) in positions.items():
        ax.text(x, y, _get_label(fit, j), fontsize=FONT_SIZE * scale, **text_style)
    _draw_legend(ax, fit, drawing, scale)
    return ax


def _get_label(fit: AssessedFit, response: int) -> str:
    return format_label(fit.names.get_response(response))


def _get_edge_style(rho: float, frequency: float, scale: float) -> dict[str, Any]:
    colour, dashes = EDGE_STYLES[rho > 0]
    return {
        "color": to_rgba(colour, 0.25 + 0.75 * frequency),
        "linestyle": dashes,
        "linewidth": scale * (0.6 + 3 * abs(rho)),
    }


def _draw_legend(ax: Axes, fit: AssessedFit, drawing: NetworkDrawing, scale: float) -> None:
    """Draw a row for the partial correlation, a row for any frequency, and what is omitted."""
    shown_count, notes = len(drawing.correlations), []
    if not shown_count:
        notes.append(f"None of {len(fit.edges):,} edges is shown." if fit.edges else "No edges.")
    elif shown_count < len(fit.edges):
        weakest = min(map(abs, drawing.correlations.values()))
        notes.append(
            f"The {shown_count} strongest of {len(fit.edges):,} edges, from ±{weakest:.2f}."
        )
    if shown_count and (hidden_count := len(fit.intercept) - len(drawing.positions)):
        notes.append(f"Not shown: {format_count(hidden_count, 'other response')}.")

    rows = {"Partial correlation": [(rho, 1.0, f"{rho:+}") for rho in (0.8, 0.3, -0.3, -0.8)]}
    if fit.evidence.edge_frequencies:
        rows["Selection frequency"] = [(0.5, f, f"{f:.0%}") for f in LEGEND_FREQUENCIES]
    handles = [
        [Line2D([], [], linestyle="none", label=title)]
        + [
            Line2D([], [], label=label, **_get_edge_style(rho, f, scale))
            for rho, f, label in entries
        ]
        for title, entries in rows.items()
        if shown_count
    ]
    ax.legend(
        handles=[handle for column in zip(*handles, strict=True) for handle in column],
        title=" ".join(notes),
        loc="lower center",
        ncols=5,
        frameon=False,
        fontsize=8 * scale,
        title_fontsize=FONT_SIZE * scale,
        handlelength=2.6,
        columnspacing=1.2,
    )
