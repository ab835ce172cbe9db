"""A heat map of the selected coefficients."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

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
from tascs_ref.analysis.tables import standardise_coefficient

MAX_AXIS_LENGTH = 60
"""The maximum number of rows, and of columns. Those with the largest effects are shown."""

COLORMAP = LinearSegmentedColormap.from_list("signed", [VERMILION, "#f4f4f4", BLUE])


def compute_coefficient_plot_size(fit: AssessedFit) -> FigureSize:
    """Return the figure size at which the labels are legible."""
    rows, columns = _select_rows_and_columns(fit)
    return max(5, 3.2 + 0.19 * len(columns)), max(3.5, 2 + 0.16 * len(rows))


def plot_coefficients(fit: AssessedFit, ax: Axes | None = None) -> Axes:
    """Draw covariates in rows and responses in columns. A square's area shows its frequency."""
    ax = get_or_create_axes(ax, compute_coefficient_plot_size(fit))
    rows, columns = _select_rows_and_columns(fit)
    if not rows:
        ax.text(0.5, 0.5, "No covariate was selected.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax

    values = np.array([[standardise_coefficient(fit, i, j) for j in columns] for i in rows])
    limit = np.abs(values).max()
    y, x = values.nonzero()
    frequencies = fit.evidence.effect_frequencies
    areas = [
        _compute_area(frequencies.get((columns[column], rows[row]), 1))
        for row, column in zip(y, x, strict=True)
    ]
    cells = ax.scatter(
        x, y, areas, values[y, x], marker="s", cmap=COLORMAP, vmin=-limit, vmax=limit
    )
    cells.set(edgecolor="#555555", linewidth=0.4, zorder=2)
    ax.figure.colorbar(cells, ax=ax, label="Standardised coefficient", shrink=0.6, aspect=30)

    x_labels = [format_label(fit.names.get_response(j)) for j in columns]
    y_labels = [format_label(fit.names.get_covariate(i)) for i in rows]
    ax.set_xticks(range(len(columns)), x_labels, rotation=90, fontsize=8, **PLAIN_TEXT)
    ax.set_yticks(range(len(rows)), y_labels, fontsize=8, **PLAIN_TEXT)
    ax.set(xlim=(-0.7, len(columns) - 0.3), ylim=(len(rows) - 0.3, -0.7), axisbelow=True)
    ax.grid(color="#e8e8e8", linewidth=0.6)
    effect_count = sum(map(len, fit.supports))
    titles = [f"{len(x):,} of {effect_count:,} effects"] * (len(x) < effect_count)
    handles = [
        Line2D([], [], ls="", marker="s", ms=_compute_area(f) ** 0.5, color=GREY, label=f"{f:.0%}")
        for f in (LEGEND_FREQUENCIES if frequencies else ())
    ]
    ax.legend(
        handles=handles,
        title=". ".join(titles + ["Selection frequency"] * bool(handles)),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=4,
        frameon=False,
        fontsize=8,
        title_fontsize=9,
    )
    return ax


def _compute_area(frequency: float) -> float:
    return 8 + 67 * frequency


def _select_rows_and_columns(fit: AssessedFit) -> tuple[list[int], list[int]]:
    """Return the covariates and responses to show. Covariates are grouped by first response."""
    magnitudes = [
        {i: abs(standardise_coefficient(fit, i, j)) for i in support}
        for j, support in enumerate(fit.supports)
    ]
    ranked = sorted(range(len(magnitudes)), key=lambda j: -sum(magnitudes[j].values()))
    columns = sorted(j for j in ranked[:MAX_AXIS_LENGTH] if magnitudes[j])
    totals: Counter[int] = Counter()
    for j in columns:
        totals.update(magnitudes[j])
    largest = {i for i, _ in totals.most_common(MAX_AXIS_LENGTH)}
    return [i for i in totals if i in largest], columns
