"""Named checks for conditions under which a correct fit is misleading."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tascs_ref.analysis.evidence import Diagnostic
from tascs_ref.analysis.splits import Samples
from tascs_ref.analysis.tables import list_effects
from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import DependentResponses
from tascs_ref.kernels.columns import centre_columns, scale_columns
from tascs_ref.preprocessing.results import PreprocessedFit
from tascs_ref.validation.labels import format_labels

MIN_SKEWNESS, SKEWNESS_STANDARD_ERRORS = 1, 4
"""A response is skewed if |skewness| exceeds both. The normal's standard error is √(6/n)."""

MIN_KURTOSIS, KURTOSIS_STANDARD_ERRORS = 3, 8
"""It is heavy-tailed if its excess kurtosis exceeds both. The standard error is √(24/n)."""

MIN_GRAPH_DENSITY, MIN_GRAPH_SIZE = 0.8, 5
"""A graph is nearly complete with this fraction of its pairs, among at least so many responses."""

MAX_ROW_SUM_VARIANCE = 0.1
"""Rows nearly sum to a constant if the sum has this fraction of the responses' total variance."""

MAX_CODE_COUNT = 12
"""A numeric variable may be a category if it takes from 3 to this many consecutive integers."""

MAX_LISTED_NAMES = 5

DISTRIBUTION_REMEDIES = {
    None: "Use --transform rank-normal, or log (transform= in Python).",
    "log": "Use --transform rank-normal instead of log.",
    "rank-normal": "Ties can keep them so after the transform: consider leaving them out.",
}
"""The remedy for skewed or heavy-tailed responses, keyed by the fit's transform."""


def list_diagnostics(
    fit: PreprocessedFit, samples: Samples, refit: Callable[..., Any]
) -> tuple[Diagnostic, ...]:
    """Return the conditions that hold. `refit(**options)` repeats `fit` with other options."""
    Y = samples.compute_adjusted_responses(fit.transform.name if fit.transform else None)
    Y = centre_columns(Y)[0] * (fit.y_sd > 0)
    messages_by_name = {
        "skewed or heavy-tailed responses": _check_distribution(fit, Y),
        "effects that GLS does not keep": _check_added_effects(fit, refit),
        "nearly complete graph": _check_graph_density(fit, Y),
        "tied covariates": _check_ties(fit),
        "numeric codes in adjust": _check_numeric_codes(fit, samples.problem.W),
    }
    return tuple(
        Diagnostic(name, message)
        for name, messages in messages_by_name.items()
        for message in messages
    )


def _check_distribution(fit: PreprocessedFit, Y: Matrix) -> Iterator[str]:
    U, n = scale_columns(Y), len(Y)
    max_skewness = max(MIN_SKEWNESS, SKEWNESS_STANDARD_ERRORS * np.sqrt(6 / n))
    max_kurtosis = max(MIN_KURTOSIS, KURTOSIS_STANDARD_ERRORS * np.sqrt(24 / n))
    excess = np.maximum(
        np.abs((U**3).mean(axis=0)) / max_skewness, ((U**4).mean(axis=0) - 3) / max_kurtosis
    )
    if names := [fit.names.get_response(j) for j in np.argsort(-excess) if excess[j] > 1]:
        remedy = DISTRIBUTION_REMEDIES[fit.transform.name if fit.transform else None]
        yield (
            f"{len(names):,} of {Y.shape[1]:,} ({format_labels(names, MAX_LISTED_NAMES)}). "
            f"A few extreme samples can then select a false covariate or edge. {remedy}"
        )


def _check_added_effects(fit: PreprocessedFit, refit: Callable[..., Any]) -> Iterator[str]:
    added = set(list_effects(fit)).difference(list_effects(fit.stages[0]))
    if fit.options.refit == "gls" or not added:
        return
    try:
        dropped = sorted(added.difference(list_effects(refit(refit="gls"))))
    except DependentResponses:  # There is no GLS fit to compare with.
        return
    if dropped:
        names = [f"{fit.names.get_covariate(i)} → {fit.names.get_response(j)}" for j, i in dropped]
        yield (
            f"{len(dropped):,} of the {len(added):,} that stage {len(fit.stages)} added "
            f"({format_labels(names, MAX_LISTED_NAMES)}). "
            "They can come from a neighbour's estimation error. "
            'Use --refit gls (refit="gls").'
        )


def _check_graph_density(fit: PreprocessedFit, Y: Matrix) -> Iterator[str]:
    m = Y.shape[1] - len(fit.exact)
    pair_count = m * (m - 1) // 2
    if m < MIN_GRAPH_SIZE or len(fit.edges) < MIN_GRAPH_DENSITY * pair_count:
        return
    if Y.sum(axis=1).var() < MAX_ROW_SUM_VARIANCE * Y.var(axis=0).sum():
        cause = "The responses nearly sum to a constant, which links them all: leave one out."
    else:
        cause = "Look for a factor that all responses share, such as batch, and adjust for it."
    yield f"{len(fit.edges):,} of {pair_count:,} pairs, so an edge says little. {cause}"


def _check_ties(fit: PreprocessedFit) -> Iterator[str]:
    ties = dict.fromkeys(
        " = ".join(map(fit.names.get_covariate, (step.choice.candidate, *step.choice.ties)))
        for path in fit.paths
        for step in path.steps
        if step.accepted and not set(step.choice.ties) <= set(path.selected)
    )
    if ties:
        yield (
            f"{format_labels(list(ties), MAX_LISTED_NAMES)}. The data cannot tell duplicates "
            "apart, and the first was selected by its position alone. Report them together."
        )


def _check_numeric_codes(fit: PreprocessedFit, W: Matrix) -> Iterator[str]:
    variables = fit.adjustment.variables if fit.adjustment else ()
    numeric_names = {variable.name for variable in variables if variable.levels is None}
    for name, column in zip(fit.adjustment_terms, W.T, strict=True):
        values = np.unique(column)
        is_coded = 3 <= len(values) <= MAX_CODE_COUNT and (np.diff(values) == 1).all()
        if name in numeric_names and is_coded:
            yield (
                f"{name} takes the values {values[0]:g} to {values[-1]:g}, and is fitted as one "
                "linear term. If they are categories, write them as text, such as b1 and b2."
            )
