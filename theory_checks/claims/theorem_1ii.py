"""Theorem 1 (ii): stage 2 recovers every support.

Claim: if stage 1 also finds the graph, all q supports of stage 2 are correct with probability
    tending to 1.
Design: the whole method on Types I to III along n, with an error correlation of 0.5.
Rule: the frequency is not significantly below 0.9 at the largest n.
Control: an error correlation of 0.99. The erratum `neighbours` explains it.
"""

from tascs_ref.simulation import Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    are_supports_equal,
    check_limit_is_one,
    fit_without_intercept,
    measure_frequencies,
)


def are_supports_recovered(sample: Sample) -> bool:
    return are_supports_equal(fit_without_intercept(sample.X, sample.Y).supports, sample.supports)


def run_check(context: CheckContext) -> None:
    panel = "Stage 2 recovers every support"
    check_limit_is_one(context, panel, are_supports_recovered)
    count = measure_frequencies(
        context, panel, are_supports_recovered, "I", "Type I, ρ = 0.99", rho=0.99
    )
    context.check_at_least(f"{panel}, ρ = 0.99", count, MIN_PROBABILITY, control_probability=0.3)
