"""The four types of X, and their supports, from section 2.1 of the supplement.

A row of X is Lz for a standard normal z. Each type applies L and L' in time linear in p, so
Σ_X = LL' is never formed.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Matrix

AR_COEFFICIENT = 0.5
"""Correlated covariates have Σ_ik = AR_COEFFICIENT^|i - k|."""

PROXY_NOISE_SD = math.sqrt(0.08)
"""The sd of Type IV's noise term. We interpret the supplement's N(0, 0.08) as a variance."""


@dataclass(frozen=True)
class CovariateDistribution(ABC):
    """The distribution of `p` covariates, and of a support of at most `p0` of them."""

    p: int
    p0: int

    @abstractmethod
    def transform_normals(self, Z: Matrix) -> Matrix:
        """Return X = ZL' for standard normal Z (n, p)."""

    @abstractmethod
    def compute_loadings(self, B: Matrix) -> Matrix:
        """Return L'B for B (p, q). Its column norms are the sds of x'B."""

    @abstractmethod
    def draw_support(self, rng: np.random.Generator) -> IndexArray:
        """Draw one response's true covariates."""


class Independent(CovariateDistribution):
    """Type I: independent covariates, and a random support."""

    def transform_normals(self, Z: Matrix) -> Matrix:
        return Z

    def compute_loadings(self, B: Matrix) -> Matrix:
        return B

    def draw_support(self, rng: np.random.Generator) -> IndexArray:
        return rng.choice(self.p, self.p0, replace=False)


class Autoregressive(CovariateDistribution):
    """Type II: AR(1) covariates, and a support of contiguous indices."""

    def transform_normals(self, Z: Matrix) -> Matrix:
        return _apply_ar1(Z)

    def compute_loadings(self, B: Matrix) -> Matrix:
        return _compute_ar1_loadings(B)

    def draw_support(self, rng: np.random.Generator) -> IndexArray:
        return _draw_contiguous_indices(rng, 0, self.p, self.p0)


class Mixed(CovariateDistribution):
    """Type III: the first half of the covariates and of the support as in I, the rest as in II."""

    def transform_normals(self, Z: Matrix) -> Matrix:
        return np.hstack([Z[:, : self.p // 2], _apply_ar1(Z[:, self.p // 2 :])])

    def compute_loadings(self, B: Matrix) -> Matrix:
        return np.vstack([B[: self.p // 2], _compute_ar1_loadings(B[self.p // 2 :])])

    def draw_support(self, rng: np.random.Generator) -> IndexArray:
        random_indices = rng.choice(self.p // 2, self.p0 // 2, replace=False)
        return np.append(
            random_indices,
            _draw_contiguous_indices(rng, self.p // 2, self.p, self.p0 - self.p0 // 2),
        )


class Proxies(CovariateDistribution):
    """Type IV: ⌊p0/2⌋ true covariates as in II, and all others their mean plus noise.

    The support adds from 1 to ⌊p0/2⌋ of the others, so its size varies.
    """

    def transform_normals(self, Z: Matrix) -> Matrix:
        base = _apply_ar1(Z[:, : self.p0 // 2])
        return np.hstack([base, base.mean(axis=1)[:, None] + PROXY_NOISE_SD * Z[:, self.p0 // 2 :]])

    def compute_loadings(self, B: Matrix) -> Matrix:
        base, proxies = B[: self.p0 // 2], B[self.p0 // 2 :]
        mean_contribution = proxies.sum(axis=0) / len(base)
        return np.vstack(
            [_compute_ar1_loadings(base + mean_contribution), PROXY_NOISE_SD * proxies]
        )

    def draw_support(self, rng: np.random.Generator) -> IndexArray:
        base_count = self.p0 // 2
        proxies = rng.choice(self.p - base_count, rng.integers(1, base_count + 1), replace=False)
        return np.append(np.arange(base_count), base_count + proxies)


@dataclass(frozen=True)
class GivenRows(CovariateDistribution):
    """A given X with standardised columns, and the supports of another distribution.

    A new row is one of X's, so Σ_X = X'X/n.
    """

    X: Matrix
    support_distribution: CovariateDistribution

    def transform_normals(self, Z: Matrix) -> Matrix:
        return self.X.copy()

    def compute_loadings(self, B: Matrix) -> Matrix:
        return np.asarray(self.X @ B / math.sqrt(len(self.X)))

    def draw_support(self, rng: np.random.Generator) -> IndexArray:
        return self.support_distribution.draw_support(rng)


DISTRIBUTIONS: dict[str, type[CovariateDistribution]] = {
    "I": Independent,
    "II": Autoregressive,
    "III": Mixed,
    "IV": Proxies,
}


def _compute_innovation_sds(size: int) -> Matrix:
    """Return the sd of each innovation u_k in x_k = AR_COEFFICIENT·x_(k-1) + u_k."""
    return np.where(np.arange(size) == 0, 1, math.sqrt(1 - AR_COEFFICIENT**2))


def _apply_ar1(Z: Matrix) -> Matrix:
    return np.asarray(
        scipy.signal.lfilter([1], [1, -AR_COEFFICIENT], Z * _compute_innovation_sds(Z.shape[1]))
    )


def _compute_ar1_loadings(B: Matrix) -> Matrix:
    reversed_sums = np.asarray(scipy.signal.lfilter([1], [1, -AR_COEFFICIENT], B[::-1], axis=0))
    loadings: Matrix = reversed_sums[::-1] * _compute_innovation_sds(len(B))[:, None]
    return loadings


def _draw_contiguous_indices(
    rng: np.random.Generator, start: int, end: int, length: int
) -> IndexArray:
    return int(rng.integers(start, end - length + 1)) + np.arange(length)
