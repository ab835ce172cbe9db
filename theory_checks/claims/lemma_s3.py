"""Lemma s3: the true set minimises EBIC.

Claim: under A1 to A4, with probability tending to 1, every other set of at most k·p0 covariates
    has a larger EBIC. As printed, the minimum includes the true set, and the event is impossible.
Design: all 1,471 sets of at most 4 of p = 14 covariates, with p0 = 2, q = 1 and h = 0.5. A2 is not
    required, so Type IV is covered too, with h = 0.8.
Rule: the frequency is not significantly below 0.9 at the largest n.
Control: no penalty. γ = 0 is no control, as BIC is consistent when p is fixed.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

import tascs_ref
from tascs_ref.arrays import IndexArray, Matrix, Support, Vector
from tascs_ref.core.errors import TooLarge
from tascs_ref.simulation import Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    REGULAR_TYPES,
    UnpenalisedCriterion,
    measure_frequencies,
)

type Ebic = Callable[[float, int, int, int], float]

EBIC = partial(tascs_ref.ebic, gamma=1)
SIZES = {"p": 14, "q": 1, "p0": 2}
SAMPLE_SIZES = (50, 100, 200, 400, 800)
"""Even in the quick run: under Type IV the probability is still near 0.9 at n = 400."""

MAX_SUBSET_COUNT = 200_000
"""The limit of the exhaustive search, for one response and one size."""


@cache
def list_subsets(p: int, size: int) -> IndexArray:
    if math.comb(p, size) > MAX_SUBSET_COUNT:
        raise TooLarge(
            f"lemma_s3 would search over {MAX_SUBSET_COUNT:,} sets of {size} of p = {p} "
            "covariates; lower p or p0"
        )
    return np.array(list(itertools.combinations(range(p), size)))


def find_optimal_support(X: Matrix, y: Vector, max_size: int, ebic: Ebic) -> Support:
    """Return the set of at most `max_size` covariates that minimises `ebic`, by enumeration."""
    n, p = X.shape
    ebics: dict[Support, float] = {(): ebic(float(y @ y), n, p, 0)}
    for subsets in [list_subsets(p, size) for size in range(1, min(max_size, p, n - 1) + 1)]:
        grams, products = (X.T @ X)[subsets[:, :, None], subsets[:, None]], (y @ X)[subsets]
        rss = y @ y - np.vecdot(np.linalg.solve(grams, products[..., None])[..., 0], products)
        ebics[tuple(subsets[rss.argmin()])] = ebic(float(rss.min()), n, p, subsets.shape[1])
    return min(ebics, key=ebics.__getitem__)


def is_true_support_optimal(sample: Sample, ebic: Ebic = EBIC) -> bool:
    """Return True if each true support minimises `ebic` among sets of at most twice its size."""
    pairs = zip(sample.Y.T, sample.supports, strict=True)
    return all(find_optimal_support(sample.X, y, 2 * len(s), ebic) == s for y, s in pairs)


def compute_unpenalised_ebic(rss: float, n: int, p: int, k: int) -> float:
    return float(UnpenalisedCriterion(n, p, 0.0, "linear")(rss, k))


def run_check(context: CheckContext) -> None:
    panel, event = "The true set minimises EBIC", is_true_support_optimal
    for covariate_type in (*REGULAR_TYPES, "IV"):
        h = 0.8 if covariate_type == "IV" else 0.5
        count = measure_frequencies(
            context, panel, event, covariate_type, "", SAMPLE_SIZES, h=h, **SIZES
        )
        context.check_at_least(f"{panel}, Type {covariate_type}", count, MIN_PROBABILITY)
    event = partial(is_true_support_optimal, ebic=compute_unpenalised_ebic)
    count = measure_frequencies(
        context, panel, event, "I", "No penalty", SAMPLE_SIZES, h=0.5, **SIZES
    )
    context.check_at_least(
        f"{panel}, with no penalty", count, MIN_PROBABILITY, control_probability=0.0
    )
