"""Step 2: covariate selection by the sequential lasso.

The selections of different targets are independent. They advance together, one covariate a step,
so each rule is an array expression, and `fits` has a row for each target that has not stopped.
"""

import numpy as np

from tascs_ref.arrays import IndexArray, Mask, Matrix, Vector
from tascs_ref.core.choice import choose_largest
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.thresholds import COLLINEARITY_RTOL, PERFECT_FIT_RTOL, TIE_RTOL
from tascs_ref.core.trace import Path, Step, Stop
from tascs_ref.kernels.columns import find_zero_columns
from tascs_ref.kernels.projection import Projection, iter_initial_fit_batches
from tascs_ref.kernels.scores import ColumnScorer
from tascs_ref.validation.options import Options


def select_covariates(X: Matrix, targets: Matrix, options: Options) -> list[Path[int]]:
    """Select columns of X (n, p), which have x'x = n or 0, for each column of `targets` (n, q)."""
    n, p = X.shape
    constant = np.tile(find_zero_columns(X), (targets.shape[1], 1))
    cap = get_max_support_size(n, p, options.max_features)
    return run_sequential_lasso(X, targets, constant, Criterion.from_options(n, p, options), cap)


def get_max_support_size(n: int, p: int, max_features: int | None) -> int:
    """Return the cap of rule 2.1."""
    return min(p, n // 2) if max_features is None else min(p, n - 2, max_features)


def run_sequential_lasso(
    X: Matrix, targets: Matrix, ineligible: IndexArray, ebic: Criterion, cap: int
) -> list[Path[int]]:
    """Run rules 2.1 to 2.4. Row j of `ineligible` lists the columns that target j may not use."""
    eligible_count = X.shape[1] - ineligible.shape[1]
    scorer = ColumnScorer(X, TIE_RTOL)
    steps: list[list[Step[int]]] = [[] for _ in targets.T]
    perfect = ~targets.any(axis=0)  # With r = y, the fit is perfect only if y = 0.

    for fits in iter_initial_fit_batches(targets):  # s = ∅ and r = y. Batches bound the memory.
        # 2.1: stop at the cap, when no eligible covariate is left, or at a perfect fit.
        for k in range(min(cap, eligible_count)):
            fits = fits.select_rows(~perfect[fits.target_index])
            if fits.rss.size == 0:
                break

            # 2.2: the candidate has the largest |x_l'r| among the eligible l outside s. The
            # scorer omits only scores that are neither first, second nor tied with the first.
            excluded = np.hstack([ineligible[fits.target_index], fits.support])
            choices = list(map(choose_largest, scorer.compute_top_scores(fits.residual, excluded)))
            trials = fits.add_column(X, [choice.candidate for choice in choices])  # s ∪ l and r⁺.

            # 2.3: a collinear candidate ends the path. No other is tried.
            collinear = is_collinear(trials)

            # 2.4: accept if EBIC strictly falls, or if the fit is perfect. Otherwise stop.
            before, after = ebic(fits.rss, k), ebic(trials.rss, k + 1)
            perfect[fits.target_index] = is_perfect_fit(trials.rss, trials.target_rss)
            accepted = ~collinear & ((after < before) | perfect[fits.target_index])

            # Record each step. A collinear candidate has no RSS or EBIC.
            rss_after, ebic_after = np.where(collinear, np.array(None), [trials.rss, after])
            records = fits.rss, rss_after, before, ebic_after, accepted
            new_steps = map(Step, choices, *(values.tolist() for values in records), strict=True)
            for j, step in zip(fits.target_index.tolist(), new_steps, strict=True):
                steps[j].append(step)
            fits = trials.select_rows(accepted)

    stops = [get_stop_reason(s, perfect[j], cap) for j, s in enumerate(steps)]
    return [Path.of(s, stop, ebic.gamma) for s, stop in zip(steps, stops, strict=True)]


def is_perfect_fit(rss: Vector, target_rss: Vector) -> Mask:
    """Rules 2.1, 2.4 and 3: return whether ‖r‖ ≤ PERFECT_FIT_RTOL·‖y‖, given ‖r‖² and ‖y‖²."""
    return rss <= PERFECT_FIT_RTOL**2 * target_rss


def is_collinear(fit: Projection) -> Mask:
    """Rule 2.3: return whether ‖(I - H(s))x‖ ≤ COLLINEARITY_RTOL·‖x‖ for the x just added to s."""
    return fit.independent_fraction <= COLLINEARITY_RTOL


def get_stop_reason(steps: list[Step[int]], perfect: bool, cap: int) -> Stop:
    """Return the rule that ended a path, for the trace."""
    if steps and not steps[-1].accepted:
        return Stop.COLLINEAR if steps[-1].rss_after is None else Stop.EBIC
    if perfect:
        return Stop.PERFECT_FIT
    return Stop.CAP if len(steps) == cap else Stop.NO_CANDIDATE
