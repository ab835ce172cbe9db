"""Small regression problems, for the deterministic statements."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from hypothesis import strategies as st

from tascs_ref.arrays import Matrix, Support, Vector
from tascs_ref.kernels.columns import compute_column_scales
from tascs_ref.kernels.least_squares import solve_least_squares
from theory_checks.designs import draw_orthogonal_columns

N, P = 30, 8

ROUNDING_TOLERANCE = 1e-9
"""The relative tolerance of comparisons: some instances attain a bound exactly."""


@dataclass(frozen=True)
class Instance:
    """y = Xβ + e, with the true covariates first. The defaults attain most of the bounds.

    Attributes:
        seed: The seed of X, β and e.
        p0: The number of true covariates.
        k: The size of the subset s, the first k of them.
        mixing: 0 makes the columns orthogonal.
        dispersion: 0 makes every |β| equal to 1.
    """

    seed: int = 0
    p0: int = 2
    k: int = 0
    mixing: float = 0.0
    dispersion: float = 0.0

    def _draw_normal(self, stream: int, *shape: int) -> Matrix:
        return np.random.default_rng([self.seed, stream]).standard_normal(shape)

    @cached_property
    def X(self) -> Matrix:
        """(n, p) with x'x = n."""
        X = draw_orthogonal_columns(np.random.default_rng(self.seed), N, P)
        X = X + self.mixing * X @ self._draw_normal(1, P, P)
        return np.asarray(X / compute_column_scales(X))

    @cached_property
    def beta(self) -> Vector:
        """(p0,) the nonzero coefficients."""
        z = self._draw_normal(2, self.p0)
        beta: Vector = np.sign(z) * (1 + self.dispersion * np.abs(z))
        return beta

    @cached_property
    def mu(self) -> Vector:
        """Xβ."""
        return np.asarray(self.X[:, : self.p0] @ self.beta)

    @cached_property
    def e(self) -> Vector:
        """The errors."""
        return self._draw_normal(3, N)

    @property
    def s(self) -> Support:
        """A proper subset of the support."""
        return tuple(range(self.k % self.p0))

    @property
    def signal_bound(self) -> float:
        """λ_min(X(s0)'X(s0)/n)·min|β|."""
        X_true = self.X[:, : self.p0]
        return float(np.linalg.eigvalsh(X_true.T @ X_true / N)[0] * np.abs(self.beta).min())

    def compute_residual(self, s: Support, v: Vector) -> Vector:
        """Return (I - H(s))v."""
        return np.asarray(v - self.X[:, s] @ solve_least_squares(self.X[:, s], v))

    def compute_delta(self, s: Support, u: Vector, v: Vector | None = None) -> float:
        """Return Δ(s, u, v) = u'(I - H(s))v, where v is u unless given."""
        return float(self.compute_residual(s, u) @ self.compute_residual(s, u if v is None else v))

    def compute_scores(self, s: Support, v: Vector) -> Vector:
        """Return |x'(I - H(s))v|/n for every covariate."""
        scores: Vector = np.abs(self.compute_residual(s, v) @ self.X) / N
        return scores


INSTANCES = st.builds(
    Instance,
    seed=st.integers(0, 2**32),
    p0=st.integers(2, 5),
    k=st.integers(0, 4),
    mixing=st.sampled_from([0.0, 0.01, 0.1, 0.3, 1.0]),
    dispersion=st.sampled_from([0.0, 0.01, 1.0, 5.0]),
)


def is_at_most(left: float, right: float) -> bool:
    """Return True if `left` ≤ `right`, within `ROUNDING_TOLERANCE`."""
    return left <= right + ROUNDING_TOLERANCE * max(abs(left), abs(right), 1)


def is_close(left: float, right: float) -> bool:
    """Return True if `left` = `right`, within `ROUNDING_TOLERANCE`."""
    return math.isclose(left, right, rel_tol=ROUNDING_TOLERANCE, abs_tol=ROUNDING_TOLERANCE)
