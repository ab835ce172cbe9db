"""The screening bounds of docs/fast-ports.md, and its example port."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest

from tascs_ref import oracle

DOCS = Path(__file__).parents[2] / "docs"


def round_significand(A, bit_count, round_integer=np.rint):
    fraction, exponent = np.frexp(A)
    return np.ldexp(round_integer(fraction * 2.0**bit_count), exponent - bit_count)


def compute_scores(X, R, input_bits, round_input, round_sum, output_bits):
    """Emulate the dot product of each column of X with that of R, summed sequentially."""
    X, R = (round_significand(round_significand(A, 24), input_bits, round_input) for A in (X, R))
    total = 0
    for products in round_significand(X * R, 24, round_sum):
        total = round_significand(total + products, 24, round_sum)
    return np.abs(round_significand(total, output_bits))


@pytest.mark.parametrize(
    ("name", "arithmetic", "u_in", "u_acc", "u_out", "attained_fraction"),
    [
        ("float32", (24, np.rint, np.rint, 24), 0, 2**-24, 0, 0.2),
        ("TF32", (11, np.trunc, np.trunc, 24), 2**-10, 2**-23, 0, 0.9),
        ("bfloat16, float32 scores", (8, np.rint, np.trunc, 24), 2**-8, 2**-23, 0, 0.9),
        ("bfloat16, bfloat16 scores", (8, np.rint, np.trunc, 8), 2**-8, 2**-23, 2**-8, 0.6),
    ],
)
def test_screening_bound_holds_and_is_not_far_too_large(
    name, arithmetic, u_in, u_acc, u_out, attained_fraction
):
    def compute_bound(n):
        return math.expm1(2 * u_in + (n + 3) * u_acc + u_out)

    n, rng = 500, np.random.default_rng(0)
    # In a constant column every entry has the same rounding error, so the errors add up.
    constants = np.ones((n, 1)) * (1 + np.geomspace(1e-5, 1, 1000))
    X, R = (np.hstack([constants, rng.normal(size=(n, 200))]) for _ in range(2))
    errors = np.abs(compute_scores(X, R, *arithmetic) - np.abs(np.vecdot(X, R, axis=0)))
    max_error = np.max(errors / np.linalg.norm(X, axis=0) / np.linalg.norm(R, axis=0))
    assert attained_fraction < max_error / compute_bound(n) <= 1

    page = (DOCS / "fast-ports.md").read_text(encoding="utf-8")
    row = page.partition(f"\n| {name} |")[2].splitlines()[0]
    expected = [compute_bound(500), compute_bound(10_000), max_error]
    assert list(map(float, row.split("|")[2:5])) == pytest.approx(expected, rel=0.05)


@pytest.mark.slow
def test_example_port_passes_the_quick_suite():
    with oracle.Program([sys.executable, str(DOCS / "examples/fast_port.py")]) as program:
        report = oracle.check(program, strict=True, fail_on_skip=True)
    assert report.ok, report
