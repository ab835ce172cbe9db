"""The exact distributions that the proofs use.

Claim: for fixed sets, and with e divided by σ, the quadratic forms of (8), (12), (13), (I) and
    Case II are χ², and the cross terms of (9) and (III) are standard normal. A conditional target
    whose neighbours' errors are known has a χ² noise, on the scale τ² = 1/ω_jj.
Design: n = 60, correlated covariates, p0 = 3, and residuals from the package's least squares.
Rule: Kolmogorov-Smirnov does not reject.
Control: σ = 2 without scaling, as printed; the selected set, in place of a fixed one; and σ²
    in place of τ².
"""

import itertools
import math

import numpy as np
from scipy import stats

import tascs_ref
from tascs_ref.arrays import Matrix, Support, Vector
from tascs_ref.core.regression import compute_residuals, regress_responses
from tascs_ref.simulation import Design
from theory_checks.context import CheckContext
from theory_checks.designs import draw_orthogonal_columns, draw_responses, run_fixed_steps

N = 60


def check_fixed_sets(context: CheckContext, trial_count: int) -> None:
    X = Design("II", N, p=6, p0=3).draw(context.draw_seed()).X
    mu, E = X[:, :3].sum(axis=1), draw_responses(context, np.zeros(N), trial_count)

    def compute_support_residuals(s: Support, Y: Matrix) -> Matrix:
        supports = [s] * Y.shape[1]
        return compute_residuals(X, Y, supports, regress_responses(X, Y, supports)).T

    def compute_delta(s: Support, Y: Matrix) -> Vector:
        return np.asarray(np.square(compute_support_residuals(s, Y)).sum(axis=1))

    def standardise_cross_term(v: Vector) -> Vector:
        return np.asarray(v @ E / np.linalg.norm(v))

    s0, Y, chi2, normal = (0, 1, 2), mu[:, None] + E, stats.chi2, stats.norm()
    before, after, omitted_signal = (
        compute_support_residuals(s, mu[:, None])[0] for s in [(0,), (0, 1), (0, 4)]
    )
    one_step_gain = compute_delta((0,), E) - compute_delta((0, 1), E)
    overfitting_gain = compute_delta(s0, Y) - compute_delta((*s0, 3, 5), Y)
    for statement, sample, distribution in [
        ("(8): one step's Δ(e) is χ²(1)", one_step_gain, chi2(1)),
        ("(9): Z_jk is N(0, 1)", standardise_cross_term(before - after), normal),
        ("(12): Δ(s, e) is χ²(n - k - 1)", compute_delta((0, 1), E), chi2(N - 2)),
        ("(13): Δ(s0, y) is χ²(n - p0)", compute_delta(s0, Y), chi2(N - 3)),
        ("(I): e'H(s0)e is χ²(p0)", compute_delta((), E) - compute_delta(s0, E), chi2(3)),
        ("(III): Z(s) is N(0, 1)", standardise_cross_term(omitted_signal), normal),
        ("Case II: the gain is χ²(l)", overfitting_gain, chi2(2)),
    ]:
        context.check_distribution(statement, sample, distribution)
    context.check_distribution(
        "(13) as printed, at σ = 2",
        compute_delta(s0, 2 * Y),
        stats.chi2(N - 3),
        control_distance=0.99,
    )


def check_selected_set(context: CheckContext, trial_count: int) -> None:
    """With ten equal coefficients, the first Z is the largest of ten, and Φ - Φ¹⁰ reaches 0.69."""
    X = draw_orthogonal_columns(context.rng, N, 10)
    E = draw_responses(context, np.zeros(N), trial_count)
    paths = run_fixed_steps(X, X.sum(axis=1)[:, None] + E, itertools.repeat(1))
    Z = (X[:, [path.selected[0] for path in paths]] * E).sum(axis=0) / math.sqrt(N)
    context.check_distribution(
        "(9) as printed, for the covariate that was chosen", Z, stats.norm(), control_distance=0.69
    )


def check_conditional_noise(context: CheckContext, trial_count: int) -> None:
    design, seed, squares = Design(n=N, p=1, q=3, p0=1, rho=0.8), context.draw_seed(), []
    for replication in range(trial_count):
        sample = design.draw(seed, replication)
        mu = sample.X @ sample.coef
        targets = tascs_ref.conditional_targets(sample.Y, sample.Y - mu, sample.edges)
        squares.append(np.square(targets - mu)[:, 1].sum())
    distribution, sums_of_squares = stats.chi2(N - 2), np.array(squares)
    context.check_distribution(
        "A target's noise is τ²·χ²(n - 2)", sums_of_squares * sample.precision[1, 1], distribution
    )
    context.check_distribution(
        "The same, with σ² for τ²", sums_of_squares, distribution, control_distance=0.99
    )


def run_check(context: CheckContext) -> None:
    for check in check_fixed_sets, check_selected_set, check_conditional_noise:
        check(context, context.get_trial_count(2000))
