"""Lemma s2 needs bounded coefficients.

Claim: (6) and (11) hold with a generic constant, and so do Lemma s2 and Theorem 1 (i).
Design: β = (n, -n, n) and corr(x0, x1) = 1 - 1/n, with all else orthogonal. Then
    λ_min·min|β| = 1, and A1 to A4 hold. But the second step removes only about 1/(2n)
    of the RSS, so it gains about 1/2 in EBIC, and the path stops there.
Rule: recovery is below 0.9, though the true covariates would have entered first.
Control: with β = (2, -2, 2) and a correlation of 1/2, recovery is above 0.9.
"""

import itertools

from theory_checks.context import BinomialCount, CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    TRIAL_COUNT,
    create_cancelling_problem,
    draw_responses,
    run_fixed_steps,
    run_step_2,
)


def run_check(context: CheckContext) -> None:
    for bounded in False, True:
        series = "bounded β" if bounded else "β of size n"
        for n in 100, 400, 1600:
            X, mu = create_cancelling_problem(context.rng, n, bounded)
            Y = draw_responses(context, mu, context.get_trial_count(TRIAL_COUNT))
            events = [set(path.selected) == {0, 1, 2} for path in run_step_2(X, Y)]
            count = context.record_frequency("Recovery", series, n, events)
        context.check_at_least(
            f"Recovery with {series}",
            count,
            MIN_PROBABILITY,
            control_probability=None if bounded else 0.1,
        )
        true_first_events = [
            max(path.selected) < 3 for path in run_fixed_steps(X, Y, itertools.repeat(3))
        ]
        context.check_at_least(
            f"True covariates first with {series}",
            BinomialCount.from_events(true_first_events),
            MIN_PROBABILITY,
        )
