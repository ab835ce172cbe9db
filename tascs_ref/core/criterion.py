"""Step 1: the extended Bayesian information criterion."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tascs_ref.arrays import Vector
from tascs_ref.validation.options import Options, Penalty


@dataclass(frozen=True)
class Criterion:
    """The EBIC of one selection, which has n observations and p columns to choose from."""

    n: int
    p: int
    gamma: float
    penalty: Penalty

    @classmethod
    def from_options(cls, n: int, p: int, options: Options) -> Criterion:
        """Create the criterion of a selection, with γ = "auto" resolved from its own n and p."""
        gamma = compute_auto_gamma(n, p) if options.gamma == "auto" else options.gamma
        return cls(n, p, gamma, options.penalty)

    @np.errstate(divide="ignore")  # EBIC is -∞ at RSS = 0.
    def __call__(self, rss: Vector | float, k: int) -> Any:
        """Return n ln(RSS/n) + k ln n + 2γ M(p, k) for each RSS. k excludes the intercept."""
        return self.n * np.log(rss / self.n) + self.compute_penalty(k)

    def evaluate_graph(self, rss: list[float], edge_count: int) -> float:
        """Rule 4.5: pool the responses' RSS. An edge is two coefficients."""
        return float(self(math.fsum(rss), 2 * edge_count))

    def compute_penalty(self, k: int) -> float:
        """Return k ln n + 2γ M(p, k), with M = k ln p (linear) or ln C(p, k) (binomial)."""
        # C(p, k) is an exact integer: a difference of log-gammas loses digits when p is large.
        M = k * math.log(self.p) if self.penalty == "linear" else math.log(math.comb(self.p, k))
        return k * math.log(self.n) + 2 * (self.gamma * M)


def compute_auto_gamma(n: int, p: int) -> float:
    """Return max(0, 1 - ln n / (2.1 ln p)), or 0 if p = 1."""
    return 0.0 if p == 1 else max(0.0, 1 - math.log(n) / (2.1 * math.log(p)))
