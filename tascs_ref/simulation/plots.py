"""A metric against a design parameter, with a line for each method."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.text import escape_unprintable
from tascs_ref.simulation.records import Row, check_name, list_metrics, list_varying_parameters
from tascs_ref.simulation.tables import format_parameter, format_parameters

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette. With `MARKERS`, it has 56 distinct combinations."""

MARKERS = "os^DvPX*"
MAX_PANELS, MAX_PANEL_COLUMNS, MAX_VALUE_TICKS = 24, 4, 8

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def group_panels(rows: Sequence[Row], parameter: str) -> dict[str, list[Row]]:
    """Group rows by the other parameters, except those that `parameter` determines, as p = 2n."""

    def count_values(*names: str) -> int:
        return len({tuple(row.parameters[name] for name in names) for row in rows})

    varying = list_varying_parameters(rows)
    others = [name for name in varying if count_values(parameter, name) > count_values(parameter)]
    panels: dict[str, list[Row]] = {}
    for row in rows:
        title = format_parameters({name: row.parameters[name] for name in others})
        panels.setdefault(title, []).append(row)
    return panels


def plot_metric(
    rows: Sequence[Row], metric: str, parameter: str, label: str, create: Callable[..., Figure]
) -> Figure:
    """Draw a figure from `create`, with a panel for each group of `group_panels`."""
    check_name("metric", metric, list_metrics(rows))
    check_name("parameter", parameter, rows[0].parameters)
    methods = list(dict.fromkeys(row.method for row in rows))
    panels = group_panels([row for row in rows if metric in row.means], parameter)
    if len(panels) > MAX_PANELS:
        raise InvalidOption(
            f"the plot would have {len(panels)} panels, and the limit is {MAX_PANELS}; "
            "use Study.select to fix another parameter"
        )
    row_count = math.ceil(len(panels) / MAX_PANEL_COLUMNS)
    column_count = math.ceil(len(panels) / row_count)
    figure = create(figsize=(2.6 + 3 * column_count, 0.4 + 2.9 * row_count), layout="constrained")
    handles: dict[str, Any] = {}
    for index, (title, panel) in enumerate(panels.items()):
        first_axes = figure.axes[0] if index else None
        ax = figure.add_subplot(row_count, column_count, index + 1, sharey=first_axes)
        handles |= _draw_panel(ax, panel, methods, metric, parameter)
        ax.set_title(escape_unprintable(title), fontsize="medium", **PLAIN_TEXT)
        if index % column_count == 0:
            ax.set_ylabel(escape_unprintable(f"{label}\n± 2 Monte Carlo errors"), **PLAIN_TEXT)
    names = list(map(escape_unprintable, handles))
    legend = figure.legend(handles.values(), names, loc="outside right center", frameon=False)
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
    return figure


def _draw_panel(
    ax: Axes, rows: Sequence[Row], methods: list[str], metric: str, parameter: str
) -> dict[str, Any]:
    """Draw one panel, and return each method's legend handle. Only numbers are joined by lines."""
    values: list[Any] = list(dict.fromkeys(row.parameters[parameter] for row in rows))
    is_numeric = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    x = {value: value if is_numeric else index for index, value in enumerate(values)}
    spacing = min(np.diff(sorted(x.values())), default=1)
    handles = {}
    styles = zip(methods, itertools.cycle(COLOURS), itertools.cycle(MARKERS))
    for index, (method, colour, marker) in enumerate(styles):
        means = {x[r.parameters[parameter]]: r.means[metric] for r in rows if r.method == method}
        if not (positions := sorted(means)):
            continue
        # An offset keeps the methods' error bars apart.
        offset = (index - (len(methods) - 1) / 2) / len(methods) * (0.1 if is_numeric else 0.5)
        handles[method] = ax.errorbar(
            np.add(positions, offset * spacing),
            [means[position].estimate for position in positions],
            [2 * means[position].mc_error for position in positions],
            fmt=marker + ("-" if is_numeric else ""),
            color=colour,
            markersize=4,
            linewidth=1.2,
            capsize=2,
        )
    if not is_numeric or len(values) <= MAX_VALUE_TICKS:
        labels = [escape_unprintable(format_parameter(value)) for value in values]
        ax.set_xticks(list(x.values()), labels, **PLAIN_TEXT)
    if not is_numeric or len(values) == 1:
        ax.set_xlim(min(x.values()) - 0.5, max(x.values()) + 0.5)
    ax.set_xlabel(escape_unprintable(parameter), **PLAIN_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    return handles
