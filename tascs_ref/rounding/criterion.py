"""The rounding error of evaluating EBIC's formula, for a given RSS."""

import math

from tascs_ref.core.criterion import Criterion
from tascs_ref.rounding.arithmetic import SAFETY_FACTOR, Arithmetic


def bound_ebic_error(ebic: Criterion, rss: float, k: int, arithmetic: Arithmetic) -> float:
    """Bound the error of `ebic(rss, k)`, also if ln C(p, k) is computed from log-gammas."""
    magnitude = ebic.n * (abs(math.log(rss / ebic.n)) + math.sqrt(ebic.n)) + ebic.compute_penalty(k)
    if ebic.penalty == "binomial":
        magnitude += 4 * ebic.gamma * (1 + math.lgamma(ebic.p + 1))
    return SAFETY_FACTOR * arithmetic.roundoff * magnitude
