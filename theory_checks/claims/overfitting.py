"""The probability of a false covariate, as a function of γ.

Claim: once the true set is selected, a null covariate's squared partial correlation with y is
    Beta(1/2, (n - p0 - 1)/2), and it enters if that exceeds 1 - exp(-(ln n + 2γ ln p)/n). This is
    our exact form of Case II in the proof of Lemma s3.
Design: p = n and p0 = 2, with coefficients so large that both enter first. Each null covariate is
    redrawn in each trial, uniformly from the directions orthogonal to the true ones.
Rule: the frequency of overfitting equals the prediction, at every n and γ.
Control: the prediction for γ = 0.25, applied to γ = 0.5.
"""

import math
from typing import Any

import numpy as np
from scipy import stats

from tascs_ref.arrays import Matrix
from tascs_ref.core.criterion import compute_auto_gamma
from theory_checks.context import CheckContext
from theory_checks.designs import draw_orthogonal_columns, draw_responses, run_step_2

P0 = 2
GAMMAS = (0.25, 0.5, "auto", 1.0)


def compute_overfitting_probability(n: int, p: int, gamma: Any) -> float:
    """Return the probability that some null covariate lowers EBIC."""
    gamma = compute_auto_gamma(n, p) if gamma == "auto" else gamma
    threshold = -math.expm1(-(math.log(n) + 2 * gamma * math.log(p)) / n)
    return -math.expm1((p - P0) * math.log1p(-stats.beta.sf(threshold, 0.5, (n - P0 - 1) / 2)))


def simulate_overfitting(context: CheckContext, X_true: Matrix) -> list[bool]:
    n = len(X_true)
    X_null = context.rng.standard_normal((n, n - P0))
    X = np.hstack([X_true, X_null - X_true @ (X_true.T @ X_null) / n])
    y = draw_responses(context, X_true @ [10, 3], 1)
    return [len(run_step_2(X, y, gamma)[0].selected) > P0 for gamma in GAMMAS]


def run_check(context: CheckContext) -> None:
    for n in context.get_sample_sizes(50, 100, 200, full=400):
        X_true = draw_orthogonal_columns(context.rng, n, P0)
        events = np.array(
            [simulate_overfitting(context, X_true) for _ in range(context.get_trial_count(1000))]
        )
        for gamma, column in zip(GAMMAS, events.T, strict=True):
            predicted = compute_overfitting_probability(n, n, gamma)
            count = context.record_frequency(
                "A false covariate enters", f"γ = {gamma}", n, column, predicted
            )
            context.check_equal(f"Overfitting at n = p = {n}, γ = {gamma}", count, predicted)
            if (n, gamma) == (100, 0.5):
                context.check_equal(
                    "The same, as if γ = 0.25",
                    count,
                    compute_overfitting_probability(n, n, 0.25),
                    control_probability=predicted,
                )
