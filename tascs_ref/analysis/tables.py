"""The result tables. The summary, data frames, CSV files, network and report all use these."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.arrays import Edge
from tascs_ref.core.results import FitResult, Stage
from tascs_ref.core.trace import Path

CLOSE_SCORE_MARGIN = 0.01
"""A choice is close if the runner-up's score is within this fraction of the largest."""

CLOSE_EBIC_CHANGE = 0.5
"""A decision is close if it changes EBIC by less than this."""


class Table[Row: tuple[Any, ...]](NamedTuple):
    """Column names, and rows of values. A row's fields after the last name are not shown."""

    column_names: tuple[str, ...]
    rows: list[Row]

    @property
    def cells(self) -> list[tuple[Any, ...]]:
        """The rows, with one value for each of `column_names`."""
        return [row[: len(self.column_names)] for row in self.rows]


class EffectRow(NamedTuple):
    """A selected effect. `step` is its 1-based order of entry."""

    response: str
    covariate: str
    coefficient: float
    standardised: float
    step: int
    frequency: float | None


class EdgeRow(NamedTuple):
    """An edge of the network."""

    source: str
    target: str
    partial_correlation: float
    precision: float
    frequency: float | None


class ResponseRow(NamedTuple):
    """A response, with the number of its covariates and of its edges."""

    response: str
    covariates: int
    edges: int
    held_out_r2: float | None


def list_effects(stage: Stage) -> list[tuple[int, int]]:
    """Return each effect's (response, covariate) indices, in the order of the effect table."""
    return [(j, i) for j, support in enumerate(stage.supports) for i in support]


def standardise_coefficient(fit: FitResult, i: int, j: int) -> float:
    """Return coef[i, j] in standard deviations of response j per standard deviation of x_i."""
    return float(fit.coef[i, j] * fit.x_sd[i] / fit.y_sd[j]) if fit.coef[i, j] else 0.0


def build_effect_table(fit: AssessedFit) -> Table[EffectRow]:
    """Return the selected effects, by response and then in order of entry."""
    rows = [
        EffectRow(
            fit.names.get_response(j),
            fit.names.get_covariate(i),
            float(fit.coef[i, j]),
            standardise_coefficient(fit, i, j),
            step,
            fit.evidence.effect_frequencies.get((j, i)),
        )
        for j, support in enumerate(fit.supports)
        for step, i in enumerate(support, 1)
    ]
    return Table(_get_column_names(fit, EffectRow._fields), rows)


def build_edge_table(fit: AssessedFit) -> Table[EdgeRow]:
    """Return the edges in order of entry."""
    get_name, get_frequency = fit.names.get_response, fit.evidence.edge_frequencies.get
    rows = [
        EdgeRow(get_name(j), get_name(k), rho, float(fit.precision[j, k]), get_frequency((j, k)))
        for (j, k), rho in zip(fit.edges, fit.partial_correlations, strict=True)
    ]
    return Table(_get_column_names(fit, EdgeRow._fields), rows)


def build_response_table(fit: AssessedFit) -> Table[ResponseRow]:
    """Return a row for each response."""
    degrees, r2 = Counter(j for edge in fit.edges for j in edge), fit.evidence.r2
    rows = [
        ResponseRow(fit.names.get_response(j), len(support), degrees[j], r2[j] if r2 else None)
        for j, support in enumerate(fit.supports)
    ]
    return Table(_get_column_names(fit, ResponseRow._fields), rows)


def build_stage_change_table(fit: FitResult) -> Table[tuple[str, str, str]]:
    """Return the covariates and edges that the last stage added to the first, or dropped."""
    rows = []
    for (selection, first_path, get_name), (_, last_path, _) in zip(
        _iter_paths(fit.stages[0]), _iter_paths(fit), strict=True
    ):
        before, after = set(first_path.selected), set(last_path.selected)
        added = ", ".join(get_name(item) for item in last_path.selected if item not in before)
        dropped = ", ".join(get_name(item) for item in first_path.selected if item not in after)
        if added or dropped:
            rows.append((selection, added, dropped))
    return Table(("selection", "added", "dropped"), rows)


def build_close_decision_table(fit: FitResult) -> Table[tuple[str, str, str]]:
    """Return the last stage's close decisions, ordered by margin relative to its threshold."""
    decisions = []
    for selection, path, get_name in _iter_paths(fit):
        for step in path.steps:
            choice, candidate = step.choice, get_name(step.choice.candidate)
            if (
                step.ebic_after is not None
                and abs(change := step.ebic_after - step.ebic_before) < CLOSE_EBIC_CHANGE
            ):
                decision = f"{candidate} {'entered' if step.accepted else 'was rejected'}"
                row = selection, decision, f"EBIC {change:+.3f}"
                decisions.append((abs(change) / CLOSE_EBIC_CHANGE, row))
            is_close = choice.margin is not None and choice.margin < CLOSE_SCORE_MARGIN
            if step.accepted and is_close and choice.runner_up not in path.selected:
                margin = abs(choice.margin or 0)
                decision = f"{candidate} entered, not {get_name(choice.runner_up)}"
                row = selection, decision, f"score {margin:.2%} ahead"
                decisions.append((margin / CLOSE_SCORE_MARGIN, row))
    return Table(("selection", "decision", "margin"), [row for _, row in sorted(decisions)])


def _get_column_names(fit: AssessedFit, fields: tuple[str, ...]) -> tuple[str, ...]:
    """Return `fields`, without the last unless the fit has the subsamples that it comes from."""
    return fields if fit.evidence.subsample_count else fields[:-1]


def _iter_paths(stage: Stage) -> Iterator[tuple[str, Path[Any], Callable[[Any], str]]]:
    """Yield each selection's name, its path, and the function that names its items."""

    def format_edge(edge: Edge) -> str:
        return " – ".join(map(stage.names.get_response, edge))

    for j, path in enumerate(stage.paths):
        yield stage.names.get_response(j), path, stage.names.get_covariate
    yield "the network", stage.graph.path, format_edge
