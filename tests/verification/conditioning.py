"""float64 against 50 digits as conditioning worsens.

Run `python -m tests.verification.conditioning` for the table in the docs.
"""

import numpy as np

import tascs_ref
from tascs_ref import high_precision

CONDITION_NUMBERS = [10.0**k for k in range(9)]


def draw_ill_conditioned(kappa, seed):
    """Return 40×4 X of that condition number, and two connected responses that use every column."""
    rng = np.random.default_rng(seed)
    Q = np.sqrt(40) * np.linalg.qr(np.c_[np.ones(40), rng.normal(size=(40, 6))])[0][:, 1:]
    X = Q[:, :4].copy()
    X[:, 0], X[:, 1] = (Q[:, 0] + sign * Q[:, 1] / kappa for sign in (1, -1))
    B = rng.uniform(1, 2, (4, 2)) * [[9], [1], [3], [3]]
    return X, Q[:, :4] @ B + 0.3 * Q[:, 4:] @ [[1, 0.8], [0, 0.6]]


if __name__ == "__main__":
    print(
        "| Condition number | Same decisions | Coefficients | Precision matrix |\n|---|---|---|---|"
    )
    for kappa in CONDITION_NUMBERS:
        match_count, coef, precision = 0, 0.0, 0.0
        for seed in range(20):
            X, Y = draw_ill_conditioned(kappa, seed)
            actual, exact = tascs_ref.fit(X, Y), high_precision.fit(X, Y)
            match_count += (actual.supports, actual.edges) == (exact.supports, exact.edges)
            coef = max(coef, np.abs(actual.coef - exact.coef).max() / np.abs(exact.coef).max())
            precision = max(precision, np.abs(actual.precision / exact.precision - 1).max())
        print(f"| {kappa:.0e} | {match_count} of 20 | {coef:.0e} | {precision:.0e} |")
