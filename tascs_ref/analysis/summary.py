"""The text of `Fit.summary` and `Fit.flags`."""

import math
from dataclasses import asdict
from itertools import islice
from statistics import fmean, median

from tascs_ref.analysis import DEFAULT_TRAINING_FRACTION
from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.analysis.tables import build_edge_table, build_effect_table
from tascs_ref.core.results import FitResult, Stage
from tascs_ref.core.trace import Path, Stop
from tascs_ref.runtime.text import DisplayText, escape_unprintable, format_count, format_table


def format_summary(fit: AssessedFit) -> DisplayText:
    """Return the header, the effects, the edges, the evidence and the warnings as plain text."""
    blocks = [
        format_header(fit),
        format_table(format_effect_rows(fit)) if fit.has_covariates else [],
        format_table(format_edge_rows(fit)) if fit.edges else ["No edges."],
        format_evidence(fit),
        list_warnings(fit),
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    return DisplayText(escape_unprintable(text))


def format_counts(stage: Stage) -> str:
    """Return the numbers of effects and edges."""
    effect_count = sum(map(len, stage.supports))
    return f"{format_count(effect_count, 'effect')}, {format_count(len(stage.edges), 'edge')}"


def format_header(fit: AssessedFit) -> list[str]:
    """Return a line for the dimensions, one for the options, one for W, and one for each stage."""
    p, q = fit.coef.shape
    covariates = (
        f"on {format_count(p, 'covariate')}" if fit.has_covariates else "with no covariates"
    )
    options = asdict(fit.options) | ({"transform": fit.transform.name} if fit.transform else {})
    lines = [
        f"TASCs fit of {format_count(q, 'response')} {covariates}, {fit.n:,} samples",
        ", ".join(f"{name}={value}" for name, value in options.items()),
    ]
    if fit.adjustment:
        variables = ", ".join(
            f"{v.name} ({'numeric' if v.levels is None else format_count(len(v.levels), 'level')})"
            for v in fit.adjustment.variables
        )
        lines.append(f"Adjusted for {variables or 'no variable'}: rank {fit.adjustment.rank}")
    return lines + [f"Stage {t}: {format_counts(stage)}" for t, stage in enumerate(fit.stages, 1)]


def format_effect_rows(fit: AssessedFit) -> list[list[str]]:
    """Return the column names, then the effect table with one row for each response."""
    effects = (
        f"{row.covariate} ({row.coefficient:+.3g})"
        + ("" if row.frequency is None else f" {row.frequency:.0%}")
        for row in build_effect_table(fit).rows
    )
    rows = [["Response", "Stopped by", "Covariates in order of entry (coefficient)"]]
    for j, path in enumerate(fit.paths):
        covariates = ", ".join(islice(effects, len(path.selected))) or "none"
        rows.append([fit.names.get_response(j), path.stop.value, covariates])
    if fit.evidence.r2:
        rows[0][-1] += " and frequency"
        for row, cell in zip(rows, ["Held-out R²", *map(format_r2, fit.evidence.r2)], strict=True):
            row.append(cell)
    return rows


def format_edge_rows(fit: AssessedFit) -> list[list[str]]:
    """Return the column names, then the edge table."""
    rows = [
        [edge.source, edge.target, f"{edge.partial_correlation:+.3f}"]
        + ([] if edge.frequency is None else [f"{edge.frequency:.0%}"])
        for edge in build_edge_table(fit).rows
    ]
    column_names = ["Response", "Linked to", "Partial correlation"]
    return [column_names + ["Frequency"] * bool(fit.evidence.subsample_count), *rows]


def format_r2(r2: float) -> str:
    """Return R² with two decimals. It is undefined for a constant response."""
    return "undefined" if math.isnan(r2) else f"{r2:.2f}"


def format_evidence(fit: AssessedFit) -> list[str]:
    """Return a line each, as "Topic: text", for permutation, stability and prediction."""
    evidence, lines = fit.evidence, []
    if counts := evidence.permuted_counts:
        observed = sum(map(len, fit.supports))
        matching_count = sum(count >= observed > 0 for count in counts)
        lines.append(
            f"Chance: {format_count(observed, 'effect')} observed, against {fmean(counts):,.1f} "
            f"with the rows of X permuted ({min(counts):,} to {max(counts):,} in "
            f"{format_count(len(counts), 'permutation')})."
            + f" At least as many came from {matching_count} of them."
            * (matching_count > 0)
        )
    if not evidence.subsample_count:
        return lines

    kinds = {"effect": evidence.effect_frequencies, "edge": evidence.edge_frequencies}
    stable = " and ".join(
        f"{sum(f >= 0.5 for f in frequencies.values()):,} of {format_count(len(frequencies), kind)}"
        for kind, frequencies in kinds.items()
        if frequencies
    )
    units = f"{evidence.group_count:,} groups" if evidence.group_count else "rows"
    lines.append(
        f"Stability: {stable or 'no effect or edge'} selected again in at least half of "
        f"{format_count(evidence.subsample_count, 'subsample')}, each "
        f"{DEFAULT_TRAINING_FRACTION:.0%} of the {units} (seed {evidence.seed})."
        + f" Another {evidence.failed_count} had dependent responses."
        * bool(evidence.failed_count)
    )
    if fit.has_covariates and (r2 := [value for value in evidence.r2 if not math.isnan(value)]):
        baseline = "the adjustment alone" if fit.adjustment else "their mean"
        scale = f", on the {fit.transform.name} scale" if fit.transform else ""
        lines.append(
            f"Prediction: on held-out rows, {sum(value < 0 for value in r2):,} of "
            f"{format_count(len(r2), 'response')} are predicted worse than by {baseline}. "
            f"The median R² is {median(r2):.2f}, and the largest {max(r2):.2f}{scale}."
        )
    return lines


def list_warnings(fit: AssessedFit) -> list[str]:
    """Return the diagnostics, then the flags."""
    diagnostics = [f"Warning, {name}: {message}" for name, message in fit.evidence.diagnostics]
    return [*map(escape_unprintable, diagnostics), *list_flags(fit)]


def list_flags(fit: FitResult) -> tuple[str, ...]:
    """Return a warning for the paths that EBIC did not stop, and for the exact responses."""
    flags = []
    for t, stage in enumerate(fit.stages, 1):
        scales = stage.graph.scales
        responses_by_message = {
            "the path reached the cap before EBIC stopped it": [
                j for j, path in enumerate(stage.paths) if _is_truncated(path, len(fit.coef))
            ],
            "the path ended in a perfect fit": [
                j for j, path in enumerate(stage.paths) if path.stop is Stop.PERFECT_FIT
            ],
            "exact (no error variance), so left out of the graph": list(stage.exact),
            "the path for the graph's scale reached the cap": [
                scale.response for scale in scales if _is_truncated(scale.path, len(scales) - 1)
            ],
        }
        for message, responses in responses_by_message.items():
            if responses:
                names = ", ".join(map(fit.names.get_response, responses))
                flags.append(f"Note, stage {t}, {names}: {message}.")
        if stage.graph.path.stop is Stop.CAP:
            flags.append(f"Note, stage {t}: the graph reached the cap of n/2 neighbours.")
    return tuple(map(escape_unprintable, flags))


def _is_truncated(path: Path[int], column_count: int) -> bool:
    """Return whether `path` stopped at the cap with fewer than `column_count` columns selected."""
    return path.stop is Stop.CAP and len(path.selected) < column_count
