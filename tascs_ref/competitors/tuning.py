"""Five-fold cross-validation of the two penalties of MRCE and DML.

Both grids decrease. Small penalties overfit, and their fits take by far the longest, so the
search along each grid ends once the held-out loss has passed its minimum.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.competitors.data import split_folds
from tascs_ref.competitors.likelihood import Alternation, Problem, compute_residual_covariance
from tascs_ref.competitors.solver import NoMinimum
from tascs_ref.core.errors import InvalidData

TUNING_TOLERANCE = 3e-3
"""The tolerance of a fit to a fold, well below the coefficients' standard errors."""

MAX_LOSS_RATIO = 1.02
"""A loss has passed its minimum when it exceeds that minimum by this factor."""

MIN_DENSITY = 0.2
"""A path from B = 0 does not end until B has this many nonzeros for each entry of Y.

Until then, a rise in the loss may come from a few irrelevant covariates in large units.
"""

type Loss = Callable[[Matrix, Matrix], float]
"""A positive function of the held-out S and the estimated Ω."""


@dataclass(frozen=True)
class Fold:
    """The problem of the training rows, and the test rows, centred by the training means."""

    problem: Problem
    X_test: Matrix
    Y_test: Matrix

    def compute_test_covariance(self, B: Matrix) -> Matrix:
        """Return the held-out S."""
        return compute_residual_covariance(self.X_test, self.Y_test, B)


def select_penalties(
    X: Matrix,
    Y: Matrix,
    create_problem: Callable[[Matrix, Matrix], Problem],
    precision_grid: Sequence[float],
    coef_grid: Sequence[float],
    compute_loss: Loss,
) -> tuple[float, float]:
    """Return the (λ_Ω, λ_B) of least mean held-out loss. Ties go to the larger penalties."""
    if len(precision_grid) == len(coef_grid) == 1:
        return precision_grid[0], coef_grid[0]

    folds = []
    for train, test in split_folds(len(X)):
        if (is_constant := (Y[train] == Y[train[0]]).all(axis=0)).any():
            raise InvalidData(
                f"response {is_constant.argmax()} (counting from 0) is constant outside one fold "
                "of the cross-validation; remove it, or give both penalties"
            )
        A, C = X - X[train].mean(axis=0), Y - Y[train].mean(axis=0)
        folds.append(Fold(create_problem(A[train], C[train]), A[test], C[test]))

    losses: dict[tuple[float, float], float] = {}
    for precision_penalty in precision_grid:
        best_loss = min(losses.values(), default=math.inf)
        path = compute_path_losses(folds, precision_penalty, coef_grid, compute_loss, best_loss)
        losses |= {(precision_penalty, coef_penalty): path[coef_penalty] for coef_penalty in path}
        if min(path.values(), default=math.inf) > MAX_LOSS_RATIO * best_loss:
            break
    if not losses:
        raise NoMinimum("the objective has no minimum in some fold; use larger penalties")
    return min(losses, key=losses.__getitem__)


def compute_path_losses(
    folds: Sequence[Fold],
    precision_penalty: float,
    coef_grid: Sequence[float],
    compute_loss: Loss,
    best_loss: float,
) -> dict[float, float]:
    """Return the mean loss at each λ_B, until it has passed its minimum and exceeds `best_loss`.

    The path also ends if a fold's objective has no minimum. From B = 0, the steps for one λ_B
    pass near the solution for the previous, larger one. So such a fit continues from that solution,
    and the losses of its steps can end the path before it converges.
    """
    is_continued = not any(fold.problem.initial_coef.any() for fold in folds)
    losses: dict[float, float] = {}
    min_loss = math.inf
    with suppress(NoMinimum):
        for coef_penalty in coef_grid:
            if not (is_continued and losses):
                fits = [Alternation(fold.problem, TUNING_TOLERANCE) for fold in folds]
            unconverged = fits
            while unconverged:
                unconverged = [
                    f for f in unconverged if f.run_iteration(precision_penalty, coef_penalty)
                ]
                if is_continued or not unconverged:
                    loss = fmean(
                        compute_loss(fold.compute_test_covariance(fit.B), fit.omega)
                        for fold, fit in zip(folds, fits, strict=True)
                    )
                    min_loss = min(min_loss, loss)
                    density = np.count_nonzero(fits[0].B) / folds[0].problem.Y.size
                    may_end = density >= MIN_DENSITY or not is_continued
                    if may_end and loss > max(MAX_LOSS_RATIO * min_loss, best_loss):
                        return losses
            losses[coef_penalty], best_loss = loss, min(best_loss, loss)
    return losses
