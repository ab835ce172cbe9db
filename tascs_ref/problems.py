"""Degenerate and ill-conditioned regression problems, built from a few parameters.

A `Recipe` is small enough to print and to shrink. `tascs_ref.strategies` draws recipes for
Hypothesis, and the oracle's suites list them.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.validation.fields import validate_literal

Design = Literal[
    "gaussian", "correlated", "duplicated", "collinear", "dummies", "genotypes", "constants"
]
Errors = Literal["independent", "chain", "factor", "tight", "repeated", "sum"]
Units = Literal["plain", "wild", "offset"]


@dataclass(frozen=True)
class Recipe:
    """The parameters of one problem.

    Attributes:
        n: The number of samples.
        p: The number of covariates.
        q: The number of responses.
        seed: The seed of NumPy's legacy generator, whose stream is the same in every release.
        design: The kind of X. "duplicated" and "genotypes" produce ties.
        errors: The errors' correlation structure. "repeated" and "sum" make them dependent.
        effects: The number of true covariates of each response.
        signal: The typical size of an effect, where errors have variance near 1.
        exact: The number of responses with zero error.
        units: "wild" rescales columns by up to 1e±30, and "offset" shifts them by up to 1e6.
    """

    n: int
    p: int
    q: int
    seed: int = 0
    design: Design = "gaussian"
    errors: Errors = "chain"
    effects: int = 2
    signal: float = 1.0
    exact: int = 0
    units: Units = "plain"

    def __post_init__(self) -> None:
        for name, literal in {"design": Design, "errors": Errors, "units": Units}.items():
            validate_literal(self, name, literal)

    def build(self) -> tuple[Matrix, Matrix]:
        """Return X (n, p) and Y (n, q)."""
        rng = np.random.RandomState(self.seed)
        X, E = self._draw_design(rng), self._draw_errors(rng)
        E[:, : self.exact] = 0
        B = np.zeros((self.p, self.q))
        for column in B.T:
            support = rng.permutation(self.p)[: self.effects]
            column[support] = rng.choice([-1, 1], len(support)) * rng.uniform(
                0.5, 1.5, len(support)
            )
        Y = X @ (self.signal * B) + E
        if self.errors == "repeated" and self.q > 1:
            Y[:, -1] = 2.5 * Y[:, 0]
        return self._apply_units(X, rng), self._apply_units(Y, rng)

    def _draw_design(self, rng: np.random.RandomState) -> Matrix:
        n, p = self.n, self.p
        X = rng.standard_normal((n, p))
        permutation = rng.permutation(p)
        match self.design:
            case "correlated":
                X = 0.4 * X + rng.standard_normal((n, 2)) @ rng.standard_normal((2, p))
            case "duplicated":
                X[:, permutation[: p // 2]] = X[:, permutation[p - p // 2 :]] * rng.choice(
                    [1, -1, 3], p // 2
                )
            case "collinear":  # Sums of two columns: exact, or perturbed by as little as 1e-12.
                for a, b, c in permutation[: p - p % 3].reshape(-1, 3):
                    X[:, a] = X[:, b] + X[:, c] + X[:, a] * rng.choice([0, 1e-12, 1e-4, 1e-2])
            case "dummies":
                levels = min(p, 4)
                X[:, permutation[:levels]] = np.eye(levels)[rng.randint(levels, size=n)]
            case "genotypes":
                X = rng.binomial(2, 0.3, (n, p)).astype(np.float64)
            case "constants":
                X[:, permutation[: (p + 1) // 2]] = rng.choice([0, 1, 14.62], (p + 1) // 2)
        return X

    def _draw_errors(self, rng: np.random.RandomState) -> Matrix:
        E: Matrix = rng.standard_normal((self.n, self.q))
        match self.errors:
            case "chain" | "tight":
                E = correlate_columns(E, 0.7 if self.errors == "chain" else 0.9999)
                E = E[:, rng.permutation(self.q)] * rng.choice([-1, 1], self.q)
            case "factor":
                E = 0.5 * E + 0.7 * rng.standard_normal((self.n, 2)) @ rng.randn(2, self.q)
            case "sum":
                E -= E.mean(axis=1, keepdims=True)
        return E

    def _apply_units(self, A: Matrix, rng: np.random.RandomState) -> Matrix:
        column_count = A.shape[1]
        match self.units:
            case "wild":
                A = A * 10.0 ** rng.randint(-30, 31, column_count)
            case "offset":
                A = A + rng.standard_normal(column_count) * 10.0 ** rng.randint(0, 7, column_count)
        return np.ascontiguousarray(A)


def correlate_columns(noise: Matrix, rho: float) -> Matrix:
    """Transform independent `noise` so that adjacent columns have correlation ρ."""
    E = noise.copy()
    for j in range(1, E.shape[1]):
        E[:, j] = rho * E[:, j - 1] + np.sqrt(1 - rho**2) * E[:, j]
    return E
