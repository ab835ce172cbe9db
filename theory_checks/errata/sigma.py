"""σ is missing from the exponent of (2) and of r_1n.

Claim: P(max |x'e|/n ≥ √C·ln p/√n) ≤ 2σ/(√C·ln p)·exp(-(ln p)²/2 + ln p).
Design: orthogonal X with n = p = 100, β = 1 and so C = √n/ln p, and σ = 2. The scores are
    independent normals, so the probability is known exactly.
Rule: the frequency equals the exact value, and is above the printed bound.
Control: with C(ln p)²/(2σ²) in the exponent, the bound holds.
"""

import math

import numpy as np
from scipy import stats

from theory_checks.context import BinomialCount, CheckContext
from theory_checks.designs import draw_orthogonal_columns, draw_responses, run_fixed_steps

N, P, SIGMA = 100, 100, 2.0


def run_check(context: CheckContext) -> None:
    t = math.sqrt(math.sqrt(N) * math.log(P))  # √C·ln p
    exact = float(stats.halfnorm.cdf(t / SIGMA) ** P)
    printed_bound = 2 * SIGMA / t * P * math.exp(-(math.log(P) ** 2) / 2)
    corrected_bound = 2 * SIGMA / t * P * math.exp(-(t**2) / (2 * SIGMA**2))

    E = draw_responses(context, np.zeros(N), context.get_trial_count(4000), SIGMA)
    paths = run_fixed_steps(draw_orthogonal_columns(context.rng, N, P), E, [1] * E.shape[1])
    below_threshold_count = BinomialCount.from_events(
        [path.steps[0].choice.score < t * math.sqrt(N) for path in paths]
    )
    context.check_equal("The largest score stays below the threshold", below_threshold_count, exact)
    context.check_at_least(
        "The same, by the printed bound",
        below_threshold_count,
        1 - printed_bound,
        control_probability=exact,
    )
    context.check_at_least(
        "The same, with σ in the exponent", below_threshold_count, 1 - corrected_bound
    )
