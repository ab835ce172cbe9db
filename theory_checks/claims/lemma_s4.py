"""Lemma s4: in stage 2 too, the true covariates enter first.

Claim: under A1 to A3, if stage 1 finds the graph, each conditional target's first p0 choices are
    the true covariates, with probability tending to 1.
Design: Types I to III along n, with the true graph supplied. Stage 2 is our reconstruction.
Rule: the frequency is not significantly below 0.9 at the largest n.
Control: Type IV, which violates A2.
"""

import tascs_ref
from tascs_ref.simulation import Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    check_limit_is_one,
    compute_stage_1_residuals,
    measure_frequencies,
    selects_true_covariates_first,
)


def selects_true_covariates_first_in_stage_2(sample: Sample) -> bool:
    Z = compute_stage_1_residuals(sample)
    return selects_true_covariates_first(
        sample, tascs_ref.conditional_targets(sample.Y, Z, sample.edges)
    )


def run_check(context: CheckContext) -> None:
    panel = "True covariates first in stage 2"
    check_limit_is_one(context, panel, selects_true_covariates_first_in_stage_2)
    count = measure_frequencies(context, panel, selects_true_covariates_first_in_stage_2, "IV")
    context.check_at_least(f"{panel}, Type IV", count, MIN_PROBABILITY, control_probability=0.4)
