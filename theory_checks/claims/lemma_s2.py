"""Lemma s2: EBIC decreases at each of the first p0 steps.

Claim: under A1 to A3, with probability tending to 1, no response stops before p0 steps.
Design: Types I to III along n. We include the first step, which the lemma omits.
Rule: the frequency is not significantly below 0.9 at the largest n.
Control: two true covariates that nearly cancel, with coefficients of size n.
"""

from tascs_ref.simulation import Sample
from theory_checks.context import BinomialCount, CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    TRIAL_COUNT,
    check_limit_is_one,
    create_cancelling_problem,
    draw_responses,
    run_step_2,
)


def has_p0_accepted_steps(sample: Sample) -> bool:
    pairs = zip(run_step_2(sample.X, sample.Y), sample.supports, strict=True)
    return all(len(path.selected) >= len(support) for path, support in pairs)


def run_check(context: CheckContext) -> None:
    check_limit_is_one(context, "EBIC decreases p0 times", has_p0_accepted_steps)
    X, mu = create_cancelling_problem(context.rng, 400)
    events = [
        len(path.selected) >= 3
        for path in run_step_2(X, draw_responses(context, mu, context.get_trial_count(TRIAL_COUNT)))
    ]
    context.check_at_least(
        "EBIC decreases p0 times, cancelling covariates",
        BinomialCount.from_events(events),
        MIN_PROBABILITY,
        control_probability=0.1,
    )
