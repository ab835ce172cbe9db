"""Theorem 1 (i): stage 1 recovers every support.

Claim: under A1 to A4, all q supports of stage 1 are correct with probability tending to 1.
Design: Types I to III along n, with q fixed and γ = 1. The errata show why those two matter.
Rule: the frequency is not significantly below 0.9 at the largest n. A few percent of overfitting
    remain there, as `overfitting` predicts.
Control: Type IV, which violates A2.
"""

from tascs_ref.simulation import Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    are_supports_equal,
    check_limit_is_one,
    measure_frequencies,
    run_step_2,
)


def are_supports_recovered(sample: Sample) -> bool:
    return are_supports_equal(
        [path.selected for path in run_step_2(sample.X, sample.Y)], sample.supports
    )


def run_check(context: CheckContext) -> None:
    panel = "Stage 1 recovers every support"
    check_limit_is_one(context, panel, are_supports_recovered)
    context.check_at_least(
        f"{panel}, Type IV",
        measure_frequencies(context, panel, are_supports_recovered, "IV"),
        MIN_PROBABILITY,
        control_probability=0.3,
    )
