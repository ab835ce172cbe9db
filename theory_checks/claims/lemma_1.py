"""Lemma 1: the residuals' covariance concentrates.

Claim: P(max |z_j'z_k/n - σ_jk| ≤ c0·n^(-1/3)) tends to 1, for c0 ≥ max sd(e_j e_k), which is √2.
Design: stage 1's residuals on Types I to III, with p = 20 and q = ⌊n^(1/4)⌋, the maximum that the
    proof allows. The rate is the slope of ln(median deviation) on ln n.
Rule: the frequency is not significantly below 0.9 at the largest n.
Control: the threshold c0·n^(-1/2).
"""

import math

import numpy as np

from tascs_ref.simulation import Design, Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    REGULAR_TYPES,
    TRIAL_COUNT,
    compute_stage_1_residuals,
)


def compute_max_deviation(sample: Sample) -> float:
    Z = compute_stage_1_residuals(sample)
    return float(np.abs(Z.T @ Z / len(Z) - np.linalg.inv(sample.precision)).max())


def is_within_threshold(sample: Sample) -> bool:
    """Use the c0 of normal errors, √2·max σ_jj."""
    c0 = math.sqrt(2) * float(np.linalg.inv(sample.precision).max())
    return compute_max_deviation(sample) <= c0 / math.cbrt(len(sample.X))


def run_check(context: CheckContext) -> None:
    panel = "Deviation within the threshold"
    sizes, seed = context.get_sample_sizes(100, 400, 1600, full=6400), context.draw_seed()
    for covariate_type in REGULAR_TYPES:
        medians = []
        for n in sizes:
            design = Design(covariate_type, n, p=20, q=math.isqrt(math.isqrt(n)), p0=2)
            deviations = np.array(
                [
                    compute_max_deviation(design.draw(seed, r))
                    for r in range(context.get_trial_count(TRIAL_COUNT))
                ]
            )
            medians.append(np.median(deviations))
            count = context.record_frequency(
                panel, f"Type {covariate_type}", n, deviations <= math.sqrt(2) * n ** (-1 / 3)
            )
            if covariate_type == "I":
                control_count = context.record_frequency(
                    panel, "Type I, n^(-1/2)", n, deviations <= math.sqrt(2 / n)
                )
        context.check_at_least(f"Within √2·n^(-1/3), Type {covariate_type}", count, MIN_PROBABILITY)
        slope = np.polyfit(np.log(sizes), np.log(medians), 1)[0]
        context.measurements.append(
            f"Type {covariate_type}: the median deviation decreases as n^({slope:.2f})."
        )
    context.check_at_least(
        "Within √2·n^(-1/2), Type I", control_count, MIN_PROBABILITY, control_probability=0.3
    )
