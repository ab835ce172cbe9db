"""Theorem 1 needs limits on γ and on q.

Claim: A1 to A4 suffice for every γ and q.
Design: p = n, independent Gaussian X and errors, and two strong true covariates. One response
    overfits with a probability near p^(1 - γ)/√n, so all q are correct only if
    γ > 1 + (ln q - ½ ln n)/ln p. The exact distribution of `overfitting` extends this to n = 1e8.
Rule: recovery is below 0.9 for γ = 0.25 with q = 1, and for γ = 1 with q = n.
Control: with γ = 2 and q = n, which meets the limit, recovery is above 0.9.
"""

from theory_checks.claims.overfitting import compute_overfitting_probability
from theory_checks.context import CheckContext
from theory_checks.designs import MIN_PROBABILITY, TRIAL_COUNT, draw_responses, run_step_2


def are_supports_recovered(context: CheckContext, n: int, q: int, gamma: float) -> bool:
    X = context.rng.standard_normal((n, n))
    paths = run_step_2(X, draw_responses(context, X[:, :2] @ [4, 2], q), gamma)
    return all(set(path.selected) == {0, 1} for path in paths)


def run_check(context: CheckContext) -> None:
    for gamma, is_q_equal_to_n, control_probability in (
        (0.25, False, 0.45),
        (1.0, True, 0.3),
        (2.0, True, None),
    ):
        series = f"γ = {gamma:g}, q = {'n' if is_q_equal_to_n else 1}"
        predicted = {
            n: (1 - compute_overfitting_probability(n, n, gamma)) ** (n if is_q_equal_to_n else 1)
            for n in (50, 100, 200, 400, 10**8)
        }
        for n in context.get_sample_sizes(50, 100, 200, full=400):
            events = [
                are_supports_recovered(context, n, n if is_q_equal_to_n else 1, gamma)
                for _ in range(context.get_trial_count(TRIAL_COUNT))
            ]
            count = context.record_frequency(
                "Every support is recovered", series, n, events, predicted[n]
            )
        context.check_at_least(
            f"Recovery with {series}",
            count,
            MIN_PROBABILITY,
            control_probability=control_probability,
        )
        context.measurements.append(
            f"{series}: at n = 1e8 the distribution predicts {predicted[10**8]:.3g}."
        )
