"""The decisions and estimates of a fit, against those of the 50-digit implementation."""

from dataclasses import asdict, replace

import numpy as np

from tascs_ref import high_precision
from tascs_ref.verification.context import Context
from tascs_ref.verification.report import Check


def run_checks(context: Context, max_cost: float, rounding_allows_fit: bool) -> list[Check]:
    """Compare every stage, unless the estimated cost exceeds `max_cost`.

    At a tie within rounding, float64 and 50 digits may both be correct. So a different selection
    is a failure only if the judge did not accept the fit's: that is `rounding_allows_fit`.
    """
    decisions = Check("mpmath", "supports and edges, in order")
    coef = Check("mpmath", "coefficients and intercepts")
    precision = Check("mpmath", "precision matrix")
    checks = [decisions, coef, precision]

    def record_difference(difference: str) -> list[Check]:
        decisions.require_condition(rounding_allows_fit, difference)
        if rounding_allows_fit:
            decisions.note = f"{difference}, at a decision where rounding allows both."
        return checks

    n, p = context.X.shape
    cost = sum(high_precision.estimate_cost(n, p, s.supports, s.edges) for s in context.fit.stages)
    if cost > max_cost:
        decisions.note = (
            f"skipped, as its estimated cost of {cost:,.0f} exceeds the witness limit of "
            f"{max_cost:,.0f}."
        )
        return checks
    try:
        reference = high_precision.fit(context.X, context.Y, **asdict(context.fit.options))
    except high_precision.Refused as refusal:
        return record_difference(f"it refuses the data ({refusal})")

    for number, (bounds, stage) in enumerate(zip(context.stages, reference.stages, strict=True), 1):
        actual = bounds.stage
        exact = tuple(np.flatnonzero(np.isinf(stage.precision.diagonal())).tolist())
        if (actual.supports, actual.exact, actual.edges) != (stage.supports, exact, stage.edges):
            return record_difference(f"its selection differs in stage {number}")
        decisions.count += sum(len(path) + 1 for path in (*actual.supports, actual.edges))
        estimates = bounds.estimates
        coef.compare_bounded(stage.coef, replace(estimates.coef, value=actual.coef))
        coef.compare_bounded(stage.intercept, replace(estimates.intercept, value=actual.intercept))
        precision.compare_bounded(stage.precision, estimates.precision)
    return checks
