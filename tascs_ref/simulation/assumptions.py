"""The quantities behind the supplement's conditions A2 to A4, for one X and B.

The conditions are about sequences of designs, so no single n satisfies or breaks A3 or A4. A2
can be decided. Covariates are scaled to x'x = n, as in the method, and β is in those units.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.core.prepare import centre_matrix
from tascs_ref.core.thresholds import COLLINEARITY_RTOL
from tascs_ref.kernels.columns import compute_column_scales
from tascs_ref.runtime.text import format_table
from tascs_ref.validation.fields import is_integer_at_least
from tascs_ref.validation.matrices import validate_matrix

MAX_SUBSETS = 5000
"""The maximum number of subsets searched for one response: A2 is exact up to p0 = 12."""

MAX_MULTIPLICATIONS = 10**10
"""The limit of `is_affordable`: a few seconds of computation."""


@dataclass(frozen=True)
class Quantity:
    """A value for the worst response. Unless it is exact, it is an upper bound."""

    value: float
    response: int
    exact: bool = True

    def __str__(self) -> str:
        return f"{self.value:.3g}" if self.exact else f"at most {self.value:.3g} (a bound)"


@dataclass(frozen=True, repr=False)
class Conditions:
    """The quantities of A2 to A4. Responses with an empty support are excluded.

    Attributes:
        a2_margin: 1 - (best false score)/(best true score) without noise, at the worst proper
            subset of the support. A2 holds if it is positive, and the proofs need it
            bounded away from 0.
        a3: λ_min(X(s0)'X(s0)/n)·min|β|. A3 requires that it shrink more slowly than n^(-1/6).
        a4: The minimum Δ(s, μ)/(p0 ln p) over sets of at most k·p0 that omit a true covariate.
            A4 requires that it grow without bound.
        c_n: √n·a3/ln p. Lemma s1's bound needs it above both σ² and 4/margin².
    """

    a2_margin: Quantity
    a3: Quantity
    a4: Quantity
    c_n: Quantity

    def rows(self) -> list[tuple[str, str, str, str]]:
        """Return the quantities as table rows, preceded by the column names."""
        margin = self.a2_margin
        a2_status = "fails" if margin.value <= 0 else "holds" if margin.exact else "may hold"
        entries = [
            ("A2 margin", margin, f"A2 {a2_status}"),
            ("A3: λ_min·min|β|", self.a3, "must shrink more slowly than n^(-1/6)"),
            ("A4: min Δ/(p0 ln p)", self.a4, "must be large relative to σ²"),
            ("C_n", self.c_n, "Lemma s1's bound needs more than σ² and 4/margin²"),
        ]
        rows = [(name, str(q), str(q.response), note) for name, q, note in entries]
        return [("Quantity", "Value", "Worst response", "Meaning"), *rows]

    def __repr__(self) -> str:
        return "\n".join(format_table(self.rows()))


def conditions(X: ArrayLike, coef: ArrayLike, *, k: int = 2, intercept: bool = True) -> Conditions:
    """Compute the conditions for X (n, p) and the true B (p, q), with A4's constant `k`.

    Above `MAX_SUBSETS` subsets, the searches are greedy and return upper bounds.

    Examples:
        >>> X = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
        >>> round(conditions(X, [2, 1, 0]).a2_margin.value, 9)  # Orthogonal columns.
        1.0
    """
    A = centre_matrix(validate_matrix("X", X), intercept)[0]
    B = validate_matrix("coef", coef, allow_vector=True).values
    (n, p), scales = A.shape, compute_column_scales(A)
    if p < 2:
        raise InvalidData(f"X must have at least 2 columns, not {p}")
    if len(B) != p:
        raise InvalidData(f"coef has {len(B)} rows but X has {p} columns")
    if not B.any():
        raise InvalidData("coef must have a nonzero entry")
    if not is_integer_at_least(k, 1):
        raise InvalidOption(f"k must be an integer >= 1, not {k!r}")
    A /= scales

    margins, a3_values, a4_values = [], [], []
    for j in np.flatnonzero(B.any(axis=0)).tolist():
        beta = B[:, j] * scales
        support = np.flatnonzero(beta).tolist()
        mu = A[:, support] @ beta[support]
        min_eigenvalue = max(np.linalg.eigvalsh(A[:, support].T @ A[:, support] / n)[0], 0)
        a3_values.append(Quantity(float(min_eigenvalue * np.abs(beta[support]).min()), j))
        margins.append(_compute_a2_margin(A, mu, support, j))
        a4_values.append(_compute_a4(A, mu, support, min(k * len(support), p - 1), j))
    a3 = _get_minimum(a3_values)
    c_n = Quantity(a3.value * math.sqrt(n) / math.log(p), a3.response)
    return Conditions(_get_minimum(margins), a3, _get_minimum(a4_values), c_n)


def is_affordable(n: int, p: int, q: int, p0: int) -> bool:
    """Return True if `conditions` accepts these sizes and needs at most `MAX_MULTIPLICATIONS`."""
    return p > 1 and n * p * q * min(2**p0, MAX_SUBSETS) <= MAX_MULTIPLICATIONS


def _get_minimum(quantities: list[Quantity]) -> Quantity:
    minimum = min(quantities, key=lambda quantity: quantity.value)
    return Quantity(minimum.value, minimum.response, all(q.exact for q in quantities))


def _compute_residual(A: Matrix, subset: list[int] | tuple[int, ...], y: Matrix) -> Matrix:
    """Project by SVD: unlike a support of the method, these subsets may be collinear."""
    residual: Matrix = (
        y - A[:, subset] @ np.linalg.lstsq(A[:, subset], y, rcond=COLLINEARITY_RTOL)[0]
    )
    return residual


def _compute_a2_margin(A: Matrix, mu: Vector, support: list[int], j: int) -> Quantity:
    def iter_noiseless_path() -> Iterator[tuple[int, ...]]:
        path: tuple[int, ...] = ()
        while len(path) < len(support):
            yield path
            r = _compute_residual(A, path, mu)
            path += (max(set(support) - set(path), key=lambda i: abs(A[:, i] @ r)),)

    exact = 2 ** len(support) <= MAX_SUBSETS
    all_subsets = (s for size in range(len(support)) for s in itertools.combinations(support, size))
    subsets = iter(all_subsets if exact else iter_noiseless_path())
    ratio = 0.0
    while batch := list(itertools.islice(subsets, 64)):
        scores = np.abs(np.array([_compute_residual(A, s, mu) for s in batch]) @ A)
        best_true = np.maximum(scores[:, support].max(axis=1), np.finfo(float).tiny ** 0.5)
        scores[:, support] = 0
        ratio = max(ratio, float((scores.max(axis=1) / best_true).max()))
    return Quantity(1 - ratio, j, exact)


def _compute_a4(A: Matrix, mu: Vector, support: list[int], size: int, j: int) -> Quantity:
    """Search subsets of exactly `size`, which suffices because Δ is non-increasing in the set."""
    p = A.shape[1]
    exact = math.comb(p, size) <= MAX_SUBSETS
    all_subsets = (s for s in itertools.combinations(range(p), size) if not set(support) <= set(s))
    subsets = (
        all_subsets
        if exact
        else (_find_substitute_support(A, mu, support, omitted, size) for omitted in support)
    )
    minimum = min(float(np.square(_compute_residual(A, s, mu)).sum()) for s in subsets)
    return Quantity(minimum / (len(support) * math.log(p)), j, exact)


def _find_substitute_support(
    A: Matrix, mu: Vector, support: list[int], omitted: int, size: int
) -> tuple[int, ...]:
    """Return `support` without `omitted`, extended greedily to `size` covariates."""
    subset = [i for i in support if i != omitted]
    while len(subset) < size:
        scores = np.abs(_compute_residual(A, subset, mu) @ A)
        scores[[omitted, *subset]] = -1
        subset.append(int(scores.argmax()))
    return tuple(subset)
