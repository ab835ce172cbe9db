"""Stage 2 selects its neighbours' covariates.

Claim: Theorem 1 (ii), by applying Lemma s3 to the conditional target.
Design: q = 2 with error correlation ρ = 0.99, disjoint supports of p0 = ⌈n^0.15⌉, p = n, and the
    true graph. The neighbour's estimation error lies along its own covariates, where it gives
    the target a score of variance near 1, while EBIC expects 1 - ρ². So stage 2 is correct with a
    probability near F((1 - ρ²)(ln n + 2 ln p))^(2 p0), for the χ²(1) CDF F, which tends to 0.
    This depends on our reconstruction of stage 2.
Rule: stage 2's recovery is below 0.9.
Control: stage 1, and stage 2 under `refit="gls"`, are above 0.9 on the same draws.
"""

import math

import numpy as np
from scipy import stats

from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    TRIAL_COUNT,
    are_supports_equal,
    fit_without_intercept,
)

RHO = 0.99


def simulate_recovery(context: CheckContext, n: int, p0: int) -> list[bool]:
    X, true_supports = context.rng.standard_normal((n, n)), np.arange(2 * p0).reshape(2, p0)
    E = context.rng.multivariate_normal([0, 0], [[1, RHO], [RHO, 1]], n, method="cholesky")
    Y = X[:, true_supports].sum(axis=2) + E
    ols, gls = (
        fit_without_intercept(X, Y, refit=r, graph_selector=lambda *_: [(0, 1)])
        for r in ("ols", "gls")
    )
    return [are_supports_equal(stage.supports, true_supports) for stage in (*ols.stages, gls)]


def run_check(context: CheckContext) -> None:
    panel = "Both supports are recovered"
    for n in context.get_sample_sizes(100, 200, 400, full=800):
        p0 = math.ceil(n**0.15)
        events = np.array(
            [simulate_recovery(context, n, p0) for _ in range(context.get_trial_count(TRIAL_COUNT))]
        ).T
        predicted = float(stats.chi2.cdf((1 - RHO**2) * 3 * math.log(n), 1) ** (2 * p0))
        stage_1_count = context.record_frequency(panel, "Stage 1", n, events[0])
        stage_2_count = context.record_frequency(panel, "Stage 2", n, events[1], predicted)
        gls_count = context.record_frequency(panel, "Stage 2 after GLS", n, events[2])
    context.check_at_least(
        "Recovery in stage 2", stage_2_count, MIN_PROBABILITY, control_probability=0.1
    )
    context.check_at_least("Recovery in stage 1", stage_1_count, MIN_PROBABILITY)
    context.check_at_least("Recovery in stage 2 after GLS", gls_count, MIN_PROBABILITY)
