"""The precision matrix by regression sweeps, with extrapolation.

W = Ω⁻¹ is the matrix of largest determinant that equals S on the edges and the diagonal. Given the
rest of W, the best row j comes from regressing variable j on its neighbours, and the same
regression gives row j of Ω with its zeros exact. The rows agree only at the solution.
"""

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Mask, Matrix
from tascs_ref.kernels.definiteness import is_positive_definite

EPS = float(np.finfo(np.float64).eps)

HISTORY_LENGTH = 8
"""The sweeps between extrapolations. Each stores a matrix of W's size."""

RIDGE_FRACTION = 0.01
"""The ridge that tests a singular W, as a fraction of 1/`divergence_limit`."""


def solve_by_sweeps(
    S: Matrix, adjacent: Mask, divergence_limit: float, max_sweeps: int
) -> Matrix | None:
    """Return Ω as `maximise_likelihood` does, or None if `max_sweeps` sweeps do not find it.

    From a singular S, W can stay singular even though Ω exists. A ridge makes the start positive
    definite, and shrinks Ω. So if Ω is past the limit with the ridge, it is without it too.
    """
    ridge = RIDGE_FRACTION / divergence_limit
    omega = _sweep_until_stationary(S, adjacent, 1 / ridge, max_sweeps)
    if omega is None or omega.diagonal().max() < 1 / ridge:
        return omega
    omega = _sweep_until_stationary(S + ridge * np.eye(len(S)), adjacent, 2 / ridge, max_sweeps)
    has_diverged = omega is not None and divergence_limit <= omega.diagonal().max() < 2 / ridge
    return omega if has_diverged else None


def _sweep_until_stationary(
    S: Matrix, adjacent: Mask, singular_limit: float, max_sweeps: int
) -> Matrix | None:
    """Sweep until W is stationary, and Ω is symmetric or has a diagonal of `singular_limit`."""
    neighbours, (j, k) = [row.nonzero()[0] for row in adjacent], adjacent.nonzero()
    W, omega, steps = S.copy(), np.zeros_like(S), np.empty((HISTORY_LENGTH, *S.shape))
    for sweep_index in range(max_sweeps):
        step = steps[sweep_index % HISTORY_LENGTH]
        step[:] = -W
        _run_sweep(W, omega, neighbours)
        step += W

        # A regression's rounding error grows with the precisions of the variables in it.
        diagonal = np.minimum(omega.diagonal(), singular_limit)
        tolerance = 2 * EPS * np.bincount(j, diagonal[k]).max()
        asymmetry = np.abs(omega[j, k] - omega[k, j]) / np.sqrt(diagonal[j] * diagonal[k])
        is_final = asymmetry.max() <= tolerance or diagonal.max() == singular_limit
        if is_final and np.abs(step).max() <= tolerance:
            return (omega + omega.T) / 2
        if (sweep_index + 1) % HISTORY_LENGTH == 0:
            W = extrapolate_limit(W, steps)
    return None


def _run_sweep(W: Matrix, omega: Matrix, neighbours: list[IndexArray]) -> None:
    """Update each row of W and of Ω in place. W stays equal to S on the edges and the diagonal."""
    for j, t in enumerate(neighbours):
        rows, s, variance = W.take(t, axis=0), W[j].take(t), W.item(j, j)
        block = rows.take(t, axis=1)
        block.ravel()[:: len(t) + 1] += 2 * EPS  # No more than rounding. W may start singular.
        beta = scipy.linalg.lapack.dgesv(block, s)[2]
        omega[j, j] = precision = 1 / max(variance - s.dot(beta), EPS)
        omega[j].put(t, -precision * beta)
        row = beta.dot(rows)
        row[t], row[j] = s, variance
        W[j] = W[:, j] = row


def extrapolate_limit(W: Matrix, steps: Matrix) -> Matrix:
    """Return Σ c_i W_i for the c with Σ c_i = 1 that minimises ‖Σ c_i steps[i]‖.

    W_i is the iterate after `steps[i]`, and W is the last. This reduced rank extrapolation removes
    the few slowest error modes, such as those of latent factors. If the result is not positive
    definite, return W.
    """
    flat_steps = steps.reshape(len(steps), -1)
    gram = flat_steps @ flat_steps.T
    if not gram.any():
        return W
    weights = np.linalg.solve(
        gram / gram.trace() + 10 * EPS * np.eye(len(gram)), np.ones(len(gram))
    )
    # W_i is W minus the steps after it. In this form, the constant entries of W stay exact.
    step_weights = np.cumsum(weights[:-1]) / weights.sum()
    limit: Matrix = W - np.tensordot(step_weights, steps[1:], axes=1)
    return limit if is_positive_definite(limit) else W
