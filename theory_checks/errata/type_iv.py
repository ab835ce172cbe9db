"""Type IV often violates A2.

Claim: none in the supplement, which does not say that Type IV meets A2. A reader might assume so.
Design: the population covariance, with no sampling error, for p = 40 and p0 = 4. A false
    covariate is the mean of the first true ones plus noise. Its variance is below 1, so scaling
    it to x'x = n raises its score above theirs.
Rule: A2 holds for significantly fewer than 90% of the draws of β.
Control: under Types I to III it holds for every draw.
"""

import numpy as np

from tascs_ref.simulation import Design, conditions
from theory_checks.context import BinomialCount, CheckContext
from theory_checks.designs import MIN_PROBABILITY, REGULAR_TYPES


def simulate_a2_margins(context: CheckContext, design: Design, trial_count: int) -> list[float]:
    """L' has the population covariance as its Gram matrix, so it can replace X."""
    X, seed = design.covariates.compute_loadings(np.eye(design.p)), context.draw_seed()
    draws = (design.draw(seed, r).coef for r in range(trial_count))
    return [conditions(X, coef, k=1, intercept=False).a2_margin.value for coef in draws]


def run_check(context: CheckContext) -> None:
    margins = simulate_a2_margins(context, Design("IV", p=40, q=1), context.get_trial_count(600))
    context.check_at_least(
        "A2 holds under Type IV",
        BinomialCount.from_events(np.greater(margins, 0)),
        MIN_PROBABILITY,
        control_probability=0.7,
    )
    for covariate_type in REGULAR_TYPES:
        min_margin = min(
            simulate_a2_margins(
                context, Design(covariate_type, p=40, q=1), context.get_trial_count(100)
            )
        )
        context.record_result(
            f"A2 holds under Type {covariate_type}",
            min_margin > 0,
            f"the minimum margin is {min_margin:.3f}",
        )
