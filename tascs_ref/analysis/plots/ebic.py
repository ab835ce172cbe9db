"""EBIC along a selection's path."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tascs_ref.analysis.names import list_response_names, resolve_index
from tascs_ref.analysis.plots import BLUE, GREY, PLAIN_TEXT, format_label, get_or_create_axes
from tascs_ref.core.results import FitResult
from tascs_ref.core.trace import Path

FIRST_STAGE_STYLE: dict[str, Any] = {"color": GREY, "marker": "s", "markersize": 4, "linewidth": 1}
LAST_STAGE_STYLE: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 4}

MAX_LABELLED_STEPS = 18
"""The maximum number of steps, in both stages together, whose covariate names label the axis."""


def plot_ebic(fit: FitResult, response: int | str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the change in EBIC in the first and last stage. A hollow marker is a rejected step."""
    paths: list[Path[Any]]
    if response is None:
        title, paths = "The network", [stage.graph.path for stage in fit.stages]
    else:
        j = resolve_index("response", response, list_response_names(fit))
        title, paths = (
            format_label(fit.names.get_response(j)),
            [stage.paths[j] for stage in fit.stages],
        )

    ax = get_or_create_axes(ax, (5, 3.6))
    styles = {len(paths): LAST_STAGE_STYLE}
    if len(paths) > 1:
        styles = {1: FIRST_STAGE_STYLE} | styles
    if response is not None and sum(len(paths[t - 1].steps) for t in styles) <= MAX_LABELLED_STEPS:
        # The stages can select different covariates, so each has its own part of the axis.
        ticks: list[tuple[str, str]] = []
        for t, style in styles.items():
            _draw_path(ax, paths[t - 1], len(ticks), f"Stage {t}", style)
            names = [fit.names.get_covariate(step.choice.candidate) for step in paths[t - 1].steps]
            ticks += [(format_label(name), style["color"]) for name in ["none", *names]]
        labels = [label for label, _ in ticks]
        ax.set_xticks(range(len(ticks)), labels, rotation=90, fontsize=8, **PLAIN_TEXT)
        for text, (_, colour) in zip(ax.get_xticklabels(), ticks, strict=True):
            text.set_color(colour)
    else:
        for t, style in styles.items():
            _draw_path(ax, paths[t - 1], 0, f"Stage {t}", style)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlabel("Edges" if response is None else "Covariates")
    ax.set_title(title, loc="left", pad=18, **PLAIN_TEXT)
    is_custom = paths[-1].steps and paths[-1].gamma is None
    ax.set_ylabel(f"Change in {'the custom criterion' if is_custom else 'EBIC'}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize=8, ncols=2, loc=(0, 1), borderpad=0.2)
    return ax


def _draw_path(ax: Axes, path: Path[Any], start: int, label: str, style: dict[str, Any]) -> None:
    """Draw one path from x = `start`. Matplotlib omits the EBIC of -∞ of a perfect fit."""
    ebics = [step.ebic_after for step in path.steps if step.ebic_after is not None]
    y = [0.0, *(ebic - path.steps[0].ebic_before for ebic in ebics)]
    x, last = range(start, start + len(y)), min(len(path.selected), len(ebics))
    ax.plot(x[: last + 1], y[: last + 1], label=label, zorder=3, **style)
    ax.plot(x[last:], y[last:], linestyle=":", markerfacecolor="white", **style)
