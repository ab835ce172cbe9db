"""The square in (5) is misplaced.

Claim: each step lowers RSS by at least C·n·λ_min·min|β|², for a constant C.
Design: no noise, β = (1, -1, 1), corr(x0, x1) = ρ, and an orthogonal x2. Then λ_min = 1 - ρ, and
    the second step lowers RSS by n(1 - ρ)². A3 lets λ_min tend to 0, so no C exists.
Rule: the RSS decrease over n·λ_min·min|β|² is not constant as ρ tends to 1.
Control: over n(λ_min·min|β|)², as in (7) and in the line that uses (5), it is 1 for every ρ.
"""

import math

from theory_checks.context import CheckContext
from theory_checks.designs import draw_orthogonal_columns, run_fixed_steps

N = 50


def compute_min_rss_decrease(context: CheckContext, rho: float) -> float:
    X = draw_orthogonal_columns(context.rng, N, 3)
    X[:, 1] = rho * X[:, 0] + math.sqrt(1 - rho**2) * X[:, 1]
    (path,) = run_fixed_steps(X, X @ [[1], [-1], [1]], [3])
    return min(step.rss_before - (step.rss_after or 0) for step in path.steps)


def run_check(context: CheckContext) -> None:
    decreases = {1 - rho: compute_min_rss_decrease(context, rho) for rho in (0.9, 0.99, 0.999)}
    for power, form in (1, "n·λ_min·min|β|²"), (2, "n(λ_min·min|β|)²"):
        ratios = [decrease / (N * lam**power) for lam, decrease in decreases.items()]
        evidence = f"{', '.join(f'{ratio:.4g}' for ratio in ratios)} at ρ = 0.9, 0.99, 0.999"
        is_constant = min(ratios) > max(ratios) / 2
        context.record_result(
            f"The RSS decrease over {form} is constant",
            is_constant,
            evidence,
            is_negative_control=power == 1,
        )
