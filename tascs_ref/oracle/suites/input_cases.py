"""Cases for step 0: invalid inputs, valid inputs near a limit, and changes of units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.suites.factories import create_fit_case, draw_chain_errors, draw_normal


def iter_cases() -> Iterator[Case]:
    """Yield the cases. Each modifies one small problem, in which x1 and x4 have effects."""
    X = draw_normal(1, 24, 6)
    Y = X[:, [1, 4]] @ [[2, 0, 0], [-1.5, 2, 0]] + 0.5 * draw_chain_errors(2, 24, 3, 0.8)
    yield from (replace(case, fit_only=True) for case in _iter_refusal_cases(X, Y))
    yield from _iter_constant_cases(X, Y)
    yield from _iter_unit_cases(X, Y)


def _replace_values(A: Matrix, index: int | tuple[int, int], value: Vector | float) -> Matrix:
    modified = A.copy()
    modified[index if isinstance(index, tuple) else (..., index)] = value
    return modified


def _scale_to_peak(x: Vector, peak: float) -> Vector:
    scaled: Vector = x / x[np.abs(x).argmax()] * peak
    return scaled


def _iter_refusal_cases(X: Matrix, Y: Matrix) -> Iterator[Case]:
    yield create_fit_case("refuse/three-rows", "n = 3 is too few.", X[:3], Y[:3, :1])
    yield create_fit_case("refuse/no-covariates", "p = 0.", X[:, :0], Y)
    yield create_fit_case("refuse/no-responses", "q = 0.", X, Y[:, :0])
    yield create_fit_case("refuse/x-shorter", "The row counts differ.", X[:-1], Y)
    yield create_fit_case("refuse/y-shorter", "The row counts differ.", X, Y[:-1])
    for name, value in {"nan": np.nan, "inf": np.inf, "minus-inf": -np.inf}.items():
        description = "One value is not finite."
        yield create_fit_case(
            f"refuse/{name}-in-x", description, _replace_values(X, (23, 5), value), Y
        )
        yield create_fit_case(
            f"refuse/{name}-in-y", description, X, _replace_values(Y, (7, 2), value)
        )
    for name, peak in {"huge": 1.01e100, "huge-negative": -1.01e100, "tiny": 0.99e-100}.items():
        description = f"A column's largest magnitude is {abs(peak):g}."
        yield create_fit_case(
            f"refuse/{name}-x", description, _replace_values(X, 5, _scale_to_peak(X[:, 5], peak)), Y
        )
        yield create_fit_case(
            f"refuse/{name}-y", description, X, _replace_values(Y, 2, _scale_to_peak(Y[:, 2], peak))
        )
    yield create_fit_case(
        "refuse/huge-constant", "Limits apply before centring.", _replace_values(X, 5, 2e100), Y
    )
    for name, gamma in {"negative": -0.01, "nan": np.nan, "inf": np.inf}.items():
        yield create_fit_case(
            f"refuse/gamma-{name}", "γ must be finite and ≥ 0.", X, Y, gamma=gamma
        )
    yield create_fit_case("refuse/max-features", "max_features must be ≥ 0.", X, Y, max_features=-1)


def _iter_constant_cases(X: Matrix, Y: Matrix) -> Iterator[Case]:
    def create_case(
        name: str, description: str, X: Matrix, Y: Matrix, intercept: bool = True
    ) -> Case:
        return create_fit_case(f"constant/{name}", description, X, Y, intercept=intercept)

    padded = np.column_stack([np.full((24, 3), [0, 1, 14.62]), X])
    yield create_case("covariates", "Constant covariates are never selected.", padded, Y)
    yield create_case("all-covariates", "No covariate is eligible.", padded[:, :3], Y)
    yield create_case("all-but-one", "Only one covariate is eligible.", padded[:, [0, 1, 2, 7]], Y)
    description = "Without an intercept, only a zero column is constant."
    yield create_case(
        "covariate-no-intercept", description, padded[:, [0, 2, 4, 7]], Y + 5, intercept=False
    )
    yield create_case(
        "response-no-intercept",
        description,
        X,
        _replace_values(_replace_values(Y, 0, 0), 2, 14.62),
        intercept=False,
    )
    yield create_case(
        "response",
        "A constant response is exact, and has no edge.",
        X,
        _replace_values(Y, 0, 14.62),
    )
    yield create_case("all-responses", "Every response is exact.", X, np.full((24, 2), [0, 14.62]))

    # Eight rows keep the error bound of a near-constant column small, and powers of two are exact.
    sign = np.tile([1.0, -1.0], 4)
    y = (sign + 0.2 * draw_normal(3, 8))[:, None]
    for name, step in {"under": 2.0**-45, "over": 2.0**-42}.items():
        description = f"A column's range is {2 * step:.1e} of its size, and the threshold is 1e-13."
        near_constant = 1024 * (1 + step * sign)[:, None]
        yield create_case(f"faint-covariate-{name}", description, near_constant, y)
        yield create_case(
            f"faint-response-{name}", description, draw_normal(4, 8, 1), near_constant
        )


def _iter_unit_cases(X: Matrix, Y: Matrix) -> Iterator[Case]:
    description = "Units and origins change no decision."
    yield create_fit_case(
        "units/loud-noise", description, X * [1e3, 1, 1, 1e3, 1e-3, 1], Y * [1e3, 1, 1e-3]
    )
    yield create_fit_case("units/tiny-responses", description, X, Y * 1e-20)
    yield create_fit_case("units/huge-responses", description, X, Y * 1e20)
    yield create_fit_case("units/wild-covariates", description, X * [1, 1e16, 1, 1, 1e-16, 1], Y)
    yield create_fit_case(
        "units/wild-gls", description, X * 1e-9, Y * [1e12, 1e-12, 1], refit="gls"
    )
    yield create_fit_case("units/timestamps", description, X * 10 + 4e9, Y)
    yield create_fit_case(
        "units/offset-responses", description, X + 30, Y + np.array([1e6, -50, 0])
    )

    description = "The limits on a column's largest magnitude are inclusive."
    for name, peak in {"largest": 1e100, "smallest": 1e-100}.items():
        yield create_fit_case(
            f"units/{name}-x", description, _replace_values(X, 1, _scale_to_peak(X[:, 1], peak)), Y
        )
        yield create_fit_case(
            f"units/{name}-y", description, X, _scale_to_peak(Y[:, 0], peak)[:, None]
        )
    description = "The lower limit is on a column, not on each value."
    yield create_fit_case(
        "units/one-tiny-value",
        description,
        _replace_values(X, (0, 1), 1e-150),
        _replace_values(Y, (3, 0), 1e-150),
    )
