"""The explicit tail bounds, against exact values at 30 digits.

Claim: each bound holds on its grid. (2), (8), (9) and (19) carry the σ that is missing in print,
    and the generic constant is √(2/π) for the normal tails and 1 in (16) and (17). None is fitted.
Design: grids from the smallest sizes to p = 1e9, with union bounds summed exactly.
Rule: the exact value is at most the bound at every point.
Control: (13) and (I) as printed, at σ > 1; and (17) with ln p in place of m_l.
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import mpmath

from theory_checks.context import CheckContext

mp = mpmath.mp.clone()
mp.dps = 30
UNION_GRID = list(product([20, 100, 10**4, 10**9], [1, 2, 5, 10], [1.01, 1.5, 2]))


def compute_chi2_tail(x: Any, df: int) -> Any:
    return mp.gammainc(mp.mpf(df) / 2, mp.mpf(x) / 2, regularized=True)


# Each evaluate_* function returns (exact probability, bound).


def evaluate_max_score_bound(p: int, c: float, sigma: float) -> tuple[Any, Any]:
    t = mp.sqrt(c) * mp.log(p) / sigma
    return p * compute_chi2_tail(t**2, 1), mp.sqrt(2 / mp.pi) * p / t * mp.exp(-(t**2) / 2)


def evaluate_one_step_bound(d: float) -> tuple[Any, Any]:
    return compute_chi2_tail(mp.sqrt(d), 1), mp.sqrt(2 / mp.pi) / mp.root(d, 4) * mp.exp(
        -mp.sqrt(d) / 2
    )


def evaluate_chebyshev_bound(n: int, delta: float, sigma: float = 1) -> tuple[Any, Any]:
    df, gap = n - 5, mp.mpf(n) ** (-delta / 2)
    above, below = (compute_chi2_tail(df * (1 + side * gap) / sigma**2, df) for side in (1, -1))
    return above + 1 - below, 2 / (gap**2 * df)


def evaluate_markov_bound(p0: int, signal: float, sigma: float = 1) -> tuple[Any, Any]:
    return compute_chi2_tail(signal / sigma**2, p0), mp.mpf(p0) / signal


def compute_threshold(p: int, k: int, d: float) -> Any:
    return 2 * d * k * (mp.log(p) + mp.log(d * k * mp.log(p)))


def evaluate_subset_union_bound(p: int, k: int, d: float) -> tuple[Any, Any]:
    m = compute_threshold(p, k, d)
    union = mp.fsum(mp.binomial(p, size) * compute_chi2_tail(m, size) for size in range(1, k + 1))
    return union, 1 / (m * mp.mpf(p) ** (d - 1))


def evaluate_superset_union_bound(
    p: int, k: int, d: float, m: Callable[..., Any] = compute_threshold
) -> tuple[Any, Any]:
    terms = (
        mp.binomial(p, size) * compute_chi2_tail(m(p, size, d), size) for size in range(1, k + 1)
    )
    return mp.fsum(terms), 1 / (mp.mpf(p) ** (d - 1) * mp.log(p))


def run_check(context: CheckContext) -> None:
    def check_bound(
        name: str,
        evaluate_bound: Callable[..., tuple[Any, Any]],
        grid: Iterable[tuple[Any, ...]],
        is_negative_control: bool = False,
    ) -> None:
        ratios = [float(mp.fdiv(*evaluate_bound(*point))) for point in grid]
        evidence = f"exact/bound is at most {max(ratios):.6g} at {len(ratios)} point(s)"
        context.record_result(name, max(ratios) <= 1, evidence, is_negative_control)

    check_bound(
        "(2) and (19)",
        evaluate_max_score_bound,
        product([10, 100, 10**6], [0.5, 1, 9], [0.5, 1, 3]),
    )
    check_bound("(8) and (9)", evaluate_one_step_bound, product([1, 16, 81, 10**4]))
    check_bound(
        "(12) and (13)", evaluate_chebyshev_bound, product([30, 200, 2000], [0.1, 0.5, 0.9])
    )
    check_bound("(I)", evaluate_markov_bound, product([1, 2, 10], [5, 20, 200]))
    check_bound("(16)", evaluate_subset_union_bound, UNION_GRID)
    check_bound("(17)", evaluate_superset_union_bound, UNION_GRID)
    check_bound(
        "(13) as printed, at σ = 2",
        evaluate_chebyshev_bound,
        [(1000, 0.5, 2)],
        is_negative_control=True,
    )
    check_bound(
        "(I) as printed, at σ = 5", evaluate_markov_bound, [(2, 20, 5)], is_negative_control=True
    )
    check_bound(
        "(17) with ln p",
        evaluate_superset_union_bound,
        [(20, 1, 1.01, lambda p, *_: mp.log(p))],
        is_negative_control=True,
    )
