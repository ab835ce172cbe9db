"""A2 needs a margin.

Claim: Lemma s1 and Theorem 1 (i) hold when true scores merely exceed false ones.
Design: orthogonal columns, y = x0 + x1 + e, and a false x2 = a(x0 + x1) + √(1 - 2a²)w. With
    2a = 1 - 1/n, A1 to A4 hold, but the gap shrinks faster than the noise. The probability that x2
    enters first is a normal orthant probability that tends to 1/4, and x2 is never removed.
Rule: that frequency equals the prediction at every n, and recovery is below 0.9.
Control: with 2a = 0.7, a fixed margin, recovery is above 0.9.
"""

import math

from scipy import stats

from theory_checks.context import BinomialCount, CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    draw_orthogonal_columns,
    draw_responses,
    run_step_2,
)


def compute_false_entry_probability(n: int, a: float) -> float:
    """Return P(x2's score exceeds both true scores). Both gaps have one normal distribution."""
    variance, covariance = 2 - 2 * a, 1 - 2 * a
    distribution = stats.multivariate_normal(
        [0, 0], [[variance, covariance], [covariance, variance]]
    )
    return float(distribution.cdf([(2 * a - 1) * math.sqrt(n)] * 2))


def simulate_supports(context: CheckContext, n: int, a: float) -> list[tuple[int, ...]]:
    X = draw_orthogonal_columns(context.rng, n, n // 4)
    mu = X[:, 0] + X[:, 1]
    X[:, 2] = a * mu + math.sqrt(1 - 2 * a**2) * X[:, 2]
    return [
        path.selected
        for path in run_step_2(X, draw_responses(context, mu, context.get_trial_count(1500)))
    ]


def run_check(context: CheckContext) -> None:
    for n in 100, 400, 1600:
        a = (1 - 1 / n) / 2
        supports = simulate_supports(context, n, a)
        supports_with_margin = simulate_supports(context, n, 0.35)
        false_entry_count = BinomialCount.from_events([s[0] == 2 for s in supports])
        context.check_equal(
            f"The false covariate enters first, n = {n}",
            false_entry_count,
            compute_false_entry_probability(n, a),
        )
        panel = "Recovery, and its predicted upper bound"
        upper_bound = 1 - compute_false_entry_probability(n, a)
        without_margin = context.record_frequency(
            panel, "No margin", n, [set(s) == {0, 1} for s in supports], upper_bound
        )
        with_margin = context.record_frequency(
            panel, "Margin 0.3", n, [set(s) == {0, 1} for s in supports_with_margin]
        )
    context.check_at_least(
        "Recovery without a margin",
        without_margin,
        MIN_PROBABILITY,
        control_probability=upper_bound,
    )
    context.check_at_least("Recovery with a margin of 0.3", with_margin, MIN_PROBABILITY)
