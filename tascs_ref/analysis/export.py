"""The output files of `tascs-ref fit --out`."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tascs_ref.analysis import tables
from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.analysis.frames import Frames
from tascs_ref.analysis.html import TEMPLATES
from tascs_ref.analysis.network import encode_graphml
from tascs_ref.analysis.plots import FigureSize
from tascs_ref.analysis.plots.coefficients import compute_coefficient_plot_size, plot_coefficients
from tascs_ref.analysis.plots.ebic import plot_ebic
from tascs_ref.analysis.plots.network import lay_out_network, plot_network
from tascs_ref.analysis.serialization import encode_fit
from tascs_ref.files.as_csv import encode_frame_csv, encode_matrix_csv
from tascs_ref.verification import Report
from tascs_ref.version import __version__

FILE_NAMES = (
    "report.html",
    "network.png",
    "network.svg",
    "network.graphml",
    "edges.csv",
    "effects.csv",
    "responses.csv",
    "coef.csv",
    "intercept.csv",
    "precision.csv",
    "fit.json",
)

MAX_PLOTTED_PATHS = 23
"""The maximum number of responses whose EBIC paths the report shows."""

INSET_AXES, FULL_AXES = (0.1, 0.1, 0.85, 0.85), (0, 0, 1, 1)


def encode_files(
    fit: AssessedFit,
    verification: Report | None,
    provenance: str,
    edge_threshold: float | None = None,
) -> dict[str, bytes]:
    """Return the content of each of `FILE_NAMES`. `provenance` describes the input files."""
    frames = Frames.of(fit)
    intercepts = pd.concat([frames.intercept, frames.adjustment.T], axis=1)
    # Labels in an SVG stay text: searchable, and drawn in the reader's fonts.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "tascs-ref"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        drawing = lay_out_network(fit, edge_threshold)
        network = _draw_figure(partial(plot_network, fit, drawing), drawing.size, FULL_AXES)
        network.savefig(png := io.BytesIO(), format="png", dpi=170, bbox_inches="tight")
        network_svg = _render_svg(network)
        report = _render_report(fit, verification, provenance, network_svg)
    return {
        "report.html": report.encode(),
        "network.png": png.getvalue(),
        "network.svg": network_svg.encode(),
        "network.graphml": encode_graphml(fit),
        "edges.csv": encode_frame_csv(frames.edges),
        "effects.csv": encode_frame_csv(frames.effects),
        "responses.csv": encode_frame_csv(frames.responses),
        "coef.csv": _encode_with_index(frames.coef, "covariate"),
        "intercept.csv": _encode_with_index(intercepts, "response"),
        "precision.csv": _encode_with_index(frames.precision, "response"),
        "fit.json": encode_fit(fit),
    }


def _encode_with_index(frame: pd.DataFrame, index_name: str) -> bytes:
    return encode_matrix_csv(frame.to_numpy(), list(frame.columns), list(frame.index), index_name)


def _render_report(
    fit: AssessedFit, verification: Report | None, provenance: str, network_svg: str
) -> str:
    responses = [j for j, support in enumerate(fit.supports) if support]
    if r2 := fit.evidence.r2:
        responses.sort(key=lambda j: -r2[j])
    paths = [None, *responses[:MAX_PLOTTED_PATHS]]  # None selects the graph.
    coefficients = _draw_figure(partial(plot_coefficients, fit), compute_coefficient_plot_size(fit))
    return TEMPLATES.get_template("report.html").render(
        fit=fit,
        verification=verification,
        provenance=provenance,
        version=__version__,
        tables=tables,
        network_svg=network_svg,
        coefficient_svg=_render_svg(coefficients),
        path_svgs=[_render_svg(_draw_figure(partial(plot_ebic, fit, j), (3.6, 2))) for j in paths],
    )


def _draw_figure(
    plot: Callable[[Axes], Axes],
    size: FigureSize,
    rectangle: tuple[float, float, float, float] = INSET_AXES,
) -> Figure:
    figure = Figure(figsize=size)
    plot(figure.add_axes(rectangle))
    return figure


def _render_svg(figure: Figure) -> str:
    """Return an <svg> element, which is also a complete document."""
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(buffer := io.StringIO(), format="svg", bbox_inches="tight", metadata=metadata)
    document = buffer.getvalue()
    return document[document.index("<svg") :]
