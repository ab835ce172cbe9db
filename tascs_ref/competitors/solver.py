"""Minimise f(x) + Σ w_i |x_i|, for a smooth convex f, by Newton's method on an active set.

scikit-learn's lasso cannot couple the responses through Ω, and its graphical lasso has neither
weights nor an initial value. This solver serves both. Its iteration count hardly depends on the
conditioning, but an iteration is cubic in the number of nonzeros.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Matrix, Vector
from tascs_ref.core.errors import InvalidData, TooLarge

MAX_ACTIVE_COUNT = 5000
"""The most nonzeros of x. Their Hessian takes 200 MB, and about a second to factorise."""

MAX_ITERATIONS = 500

MIN_ENTERING_COUNT, ENTERING_FRACTION = 20, 0.25
"""An iteration activates at most this many zeros, plus this fraction of the nonzero count."""

DAMPING = 1e-11
"""The relative increase of the Hessian's diagonal, which makes a singular one positive definite."""

OBJECTIVE_RTOL = 1e-11
"""A step may raise the objective by this fraction of 1 + its magnitude, as rounding error."""

TRIAL_EXPONENTS = np.linspace(1, 0, 6)[:, None]
"""A step that first changes a sign at the length t is tried at t to these powers."""


class NoMinimum(InvalidData):
    """The objective is unbounded below, or too ill-conditioned for its minimum to be found."""


@dataclass(frozen=True)
class SmoothFunction:
    """A convex f. Its value is ∞ outside its domain, and its Hessian is for the given indices."""

    compute_value: Callable[[Vector], float]
    compute_gradient: Callable[[Vector], Vector]
    compute_hessian: Callable[[Vector, IndexArray], Matrix]


def minimise_l1(f: SmoothFunction, weights: Vector, x: Vector, tolerances: Vector) -> Vector:
    """Start at x, and return a point whose optimality conditions hold within `tolerances`.

    They are ∂f/∂x_i = -w_i·sign(x_i) where x_i ≠ 0, and |∂f/∂x_i| ≤ w_i elsewhere.
    """
    for _ in range(MAX_ITERATIONS):
        gradient = f.compute_gradient(x)
        signs = np.sign(np.where(x != 0, x, -gradient))
        slopes = signs * gradient + weights  # The objective's derivatives with respect to |x_i|.
        (nonzero,) = x.nonzero()
        (entering,) = ((x == 0) & (slopes < -tolerances)).nonzero()
        if entering.size == 0 and (np.abs(slopes) <= tolerances)[nonzero].all():
            return x

        entering_count = MIN_ENTERING_COUNT + int(ENTERING_FRACTION * nonzero.size)
        active = np.append(nonzero, entering[slopes[entering].argsort()[:entering_count]])
        if active.size > MAX_ACTIVE_COUNT:
            raise TooLarge(
                f"the estimate needs more than {MAX_ACTIVE_COUNT:,} nonzero entries, which is the "
                "limit; use larger penalties or fewer responses"
            )
        step = np.zeros_like(x)
        hessian, signs = f.compute_hessian(x, active), signs[active]
        step[active] = _minimise_on_orthant(hessian, signs * slopes[active], x[active], signs)
        x = _search_line(f, weights, x, step)
    raise NoMinimum(f"no minimum was found in {MAX_ITERATIONS} iterations; use larger penalties")


def _minimise_on_orthant(H: Matrix, g: Vector, x: Vector, signs: Vector) -> Vector:
    """Return a step d that lowers g'd + d'Hd/2, and changes no sign of x to its opposite.

    An entry that reaches zero is fixed there, and the step is optimal for the other entries.
    """
    H.flat[:: len(H) + 1] *= 1 + DAMPING
    step, is_free = np.zeros_like(x), np.ones(len(x), dtype=bool)
    while is_free.any():
        free_hessian = H if is_free.all() else H[is_free].compress(is_free, axis=1)
        _, solution, info = scipy.linalg.lapack.dposv(free_hessian.T, (g + H @ step)[is_free], 1)
        if info:
            raise NoMinimum("the objective's Hessian is singular; use larger penalties")
        direction = np.zeros_like(x)
        direction[is_free] = -solution
        crosses = signs * (x + step + direction) < 0
        if not crosses.any():
            return step + direction

        # The model falls until the first entry reaches zero. A longer step may fix many at once.
        zero_lengths = np.full_like(x, np.inf)
        zero_lengths[crosses] = np.abs((x + step)[crosses] / direction[crosses])
        lengths = zero_lengths.min() ** TRIAL_EXPONENTS
        is_zero = zero_lengths <= lengths
        trials = np.where(is_zero, -x, step + lengths * direction)
        best = np.vecdot(g + trials @ H / 2, trials).argmin()
        step, is_free = trials[best], is_free & ~is_zero[best]
    return step


def _search_line(f: SmoothFunction, weights: Vector, x: Vector, step: Vector) -> Vector:
    """Return x + step, with the step halved until the objective does not rise."""

    def compute_objective(x: Vector) -> float:
        is_nonzero = x != 0  # A weight may be ∞.
        return f.compute_value(x) + float(weights[is_nonzero] @ np.abs(x[is_nonzero]))

    objective = compute_objective(x)
    while compute_objective(x + step) > objective + OBJECTIVE_RTOL * (1 + abs(objective)):
        step = step / 2
    return x + step
