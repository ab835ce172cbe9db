"""Lemma s1: the true covariates enter first.

Claim: under A1 to A3, with probability tending to 1, each response's first p0 choices are its
    true covariates.
Design: Types I to III along n. Also orthogonal X with p = 50, two coefficients of 0.5 and σ = 1,
    where the probability is a one-dimensional integral.
Rule: the frequency is not significantly below 0.9 at the largest n, and equals the integral at
    every n.
Control: Type IV, which violates A2; and the integral for σ = 1.3.
"""

import itertools
import math

from scipy import integrate, stats

from tascs_ref.simulation import Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    check_limit_is_one,
    draw_orthogonal_columns,
    draw_responses,
    measure_frequencies,
    run_fixed_steps,
    selects_true_covariates_first,
)

P, P0, BETA = 50, 2, 0.5


def compute_probability(n: int, sigma: float = 1.0) -> float:
    """Return P(every true |N(β√n/σ, 1)| exceeds the largest of p - p0 null |N(0, 1)|)."""
    true, null = stats.foldnorm(BETA * math.sqrt(n) / sigma), stats.halfnorm()

    def evaluate_integrand(t: float) -> float:
        return float(true.sf(t) ** P0 * (P - P0) * null.cdf(t) ** (P - P0 - 1) * null.pdf(t))

    return min(integrate.quad(evaluate_integrand, 0, 12)[0], 1.0)


def selects_true_covariates_first_in_stage_1(sample: Sample) -> bool:
    return selects_true_covariates_first(sample, sample.Y)


def run_check(context: CheckContext) -> None:
    panel = "True covariates first"
    check_limit_is_one(context, panel, selects_true_covariates_first_in_stage_1)
    count = measure_frequencies(context, panel, selects_true_covariates_first_in_stage_1, "IV")
    context.check_at_least(f"{panel}, Type IV", count, MIN_PROBABILITY, control_probability=0.4)

    for n in 50, 70, 100, 200:
        X = draw_orthogonal_columns(context.rng, n, P)
        Y = draw_responses(context, BETA * X[:, :P0].sum(axis=1), context.get_trial_count(4000))
        events = [max(path.selected) < P0 for path in run_fixed_steps(X, Y, itertools.repeat(P0))]
        count = context.record_frequency(
            "The same, orthogonal X", "Observed", n, events, compute_probability(n)
        )
        context.check_equal(f"Orthogonal X, n = {n}", count, compute_probability(n))
        if n == 100:
            context.check_equal(
                "The same, as if σ = 1.3",
                count,
                compute_probability(n, 1.3),
                control_probability=compute_probability(n),
            )
