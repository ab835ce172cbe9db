"""The results as JSON, and as a Markdown report with plots."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tascs_ref.core.errors import InvalidData
from tascs_ref.files.as_json import create_header, encode_json, has_format, read_json
from theory_checks.context import PlotPoint
from theory_checks.runner import CHECK_PACKAGES, CheckResult

FILE_NAMES = ["results.json", "report.md", *(f"{name}.png" for name in CHECK_PACKAGES)]
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"]
MARKERS = "os^Dv"

STORED_KEYS = {
    "passed": "stands",
    "expected_to_pass": "should_stand",
    "error_probability": "risk",
    "count": "tally",
}
"""The keys in results.json that differ from the names of their fields."""


def compute_false_alarm_bound(results: Sequence[CheckResult]) -> float:
    """Return the union bound on the probability of any unexpected finding."""
    return sum(finding.error_probability for result in results for finding in result.findings)


def encode_files(results: Sequence[CheckResult], seed: int, full: bool) -> dict[str, bytes]:
    """Return the content of each report file, by file name."""
    header = create_header("theory") | {"seed": seed, "full": full}
    checks = [
        asdict(result, dict_factory=_rename_keys) | {"verdict": result.verdict}
        for result in results
    ]
    document = header | {"false_alarm_bound": compute_false_alarm_bound(results), "checks": checks}
    text = "\n".join(_iter_markdown_lines(results, seed, full))
    plots = {
        f"{result.name}.png": _render_png(result.points) for result in results if result.points
    }
    return {"results.json": encode_json(document, indent=1), "report.md": text.encode()} | plots


def is_replaceable(output_directory: Path, seed: int, is_complete_full_run: bool) -> bool:
    """Return True if the existing report is a quick one, or a full one that this run repeats."""
    try:
        previous = read_json(output_directory / "results.json", "a report", dict[str, Any])
    except OSError, InvalidData:
        return False
    is_rerun = is_complete_full_run and previous.get("seed") == seed
    return has_format(previous, "theory") and (is_rerun or not previous.get("full"))


def _rename_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {STORED_KEYS.get(name, name): value for name, value in items}


def _iter_markdown_lines(results: Sequence[CheckResult], seed: int, full: bool) -> Iterator[str]:
    yield f"# Checks of the supplement\n\nThe {'full' if full else 'quick'} run, with seed {seed}."
    yield "Brackets and bars are exact 95% intervals, and dashed lines are predictions.\n"
    for result in results:
        yield f"## {result.title}\n\n`{result.name}`: **{result.verdict}**\n"
        yield re.sub(r"(?m)^(\w+):", r"- **\1.**", result.description)
        yield "\n| Statement | Evidence | Expected | Actual |\n|---|---|---|---|"
        for finding in result.findings:
            statuses = [
                "accepted" if passed else "rejected"
                for passed in (finding.expected_to_pass, finding.passed)
            ]
            cells = (
                cell.replace("|", "&#124;")
                for cell in (finding.statement, finding.evidence, *statuses)
            )
            yield f"| {' | '.join(cells)} |"
        yield from (f"\n{measurement}" for measurement in result.measurements)
        yield f"\n![{result.title}]({result.name}.png)\n" if result.points else ""


def _render_png(points: Sequence[PlotPoint]) -> bytes:
    panels = list(dict.fromkeys(point.panel for point in points))
    figure = Figure(figsize=(5.2 * len(panels), 3.9), layout="constrained")
    for panel_number, panel in enumerate(panels, 1):
        ax = figure.add_subplot(1, len(panels), panel_number, title=panel)
        _draw_panel(ax, [point for point in points if point.panel == panel])
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    return buffer.getvalue()


def _draw_panel(ax: Axes, points: Sequence[PlotPoint]) -> None:
    names = list(dict.fromkeys(point.series for point in points))
    for i, name in enumerate(names):
        series = [point for point in points if point.series == name]
        n = np.array([point.n for point in series]) * 1.025 ** (i - (len(names) - 1) / 2)
        frequencies = np.array([point.count.successes / point.count.trials for point in series])
        error_bars = np.abs(np.array([point.count.interval for point in series]).T - frequencies)
        predicted = [point.prediction for point in series if point.prediction is not None]
        style = MARKERS[i] + ("" if predicted else "-")
        ax.errorbar(
            n, frequencies, error_bars, fmt=style, color=COLOURS[i], markersize=4, label=name
        )
        if predicted:
            ax.plot(n, predicted, "--", color=COLOURS[i], linewidth=1)
    if any(point.prediction is not None for point in points):
        ax.plot([], [], "k--", linewidth=1, label="Prediction")
    sizes = sorted({point.n for point in points})
    ax.set(xscale="log", xlabel="n", ylabel="Probability", ylim=(-0.03, 1.03))
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3, frameon=False, fontsize=9)
