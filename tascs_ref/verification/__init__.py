"""Verification of a fit by four verifiers: the oracle's judge, statsmodels, mpmath, equations."""

from typing import Any

from numpy.typing import ArrayLike

from tascs_ref.core.errors import InvalidOption
from tascs_ref.core.results import FitResult
from tascs_ref.preprocessing.method import fit_preprocessed
from tascs_ref.preprocessing.variables import Variables
from tascs_ref.verification.report import Check, Report

__all__ = ["WITNESS_LIMIT", "Check", "Report", "verify"]

WITNESS_LIMIT = 250_000
"""The largest estimated cost at which mpmath runs by default: about 5 seconds."""


def verify(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    result: FitResult | None = None,
    adjust: Variables | None = None,
    witness_limit: float = WITNESS_LIMIT,
    **options: Any,
) -> Report:
    """Check every decision and every estimate of a fit, and report the largest errors.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        result: The fit of X and Y to check. By default, they are fitted with `options`.
        adjust: The adjustment variables. An adjusted `result` needs them, as it needs X and Y.
        witness_limit: Skip the 50-digit implementation if its estimated cost exceeds this.
            A unit of cost is about 20 µs.
        **options: The six options of `tascs_ref.fit` and its `transform`, if there is no `result`.
    """
    # Imported here so that `import tascs_ref` loads neither statsmodels nor mpmath.
    from tascs_ref.verification import (
        by_equations,
        by_judge,
        by_mpmath,
        by_regression,
        by_statsmodels,
    )
    from tascs_ref.verification.context import Context

    if result is None:
        result = fit_preprocessed(X, Y, adjust=adjust, **options)
    elif not isinstance(result, FitResult):
        raise InvalidOption(f"result must be a tascs_ref.Fit, not {type(result).__name__}")
    elif options:
        raise InvalidOption(f"result has its own options, so {', '.join(options)} cannot be given")

    X, Y, result, reduction_checks = by_regression.reduce_fit(X, Y, adjust, result)
    context = Context.from_fit(X, Y, result)
    decisions = by_judge.run_checks(context)
    checks = (
        *decisions,
        *by_statsmodels.run_checks(context),
        *by_mpmath.run_checks(context, witness_limit, all(check.ok for check in decisions)),
        *by_equations.run_checks(context),
        *reduction_checks,
    )
    return Report(checks)
