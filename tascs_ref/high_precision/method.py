"""Steps 0, 3 and 7 of the definition, and the loop over stages, at 50 digits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tascs_ref.high_precision.estimation import estimate_precision, refit_gls
from tascs_ref.high_precision.linear import (
    Columns,
    compute_squared_norm,
    mp,
    solve_least_squares,
    subtract_fitted,
)
from tascs_ref.high_precision.selection import (
    Ebic,
    Refused,
    is_negligible,
    select_features,
    select_graph,
    standardise_column,
)

Array = NDArray[np.float64]


@dataclass(frozen=True)
class HighPrecisionStage:
    """One stage's answer, rounded to float64 only at the end."""

    supports: tuple[tuple[int, ...], ...]
    edges: tuple[tuple[int, int], ...]
    coef: Array
    intercept: Array
    precision: Array


@dataclass(frozen=True)
class HighPrecisionFit(HighPrecisionStage):
    """The last stage's answer, and all stages."""

    stages: tuple[HighPrecisionStage, ...]


def fit(
    X: Array,
    Y: Array,
    *,
    gamma: float | str = "auto",
    penalty: str = "linear",
    stages: int = 2,
    refit: str = "ols",
    max_features: int | None = None,
    intercept: bool = True,
) -> HighPrecisionFit:
    """Run the method on 2-D float64 arrays. The types of the options are not validated."""
    _validate_data(X, Y)
    if not (gamma == "auto" or 0 <= float(gamma) < np.inf) or (max_features or 0) < 0 or stages < 1:
        raise Refused(f"the options are {gamma=}, {max_features=} and {stages=}")
    (n, p), q = X.shape, Y.shape[1]
    xs, x_means = _centre_columns(X, intercept)
    ys, y_means = _centre_columns(Y, intercept)
    eligible = {i: standardise_column(x) for i, x in enumerate(xs) if compute_squared_norm(x) > 0}
    cap = min(p, n // 2) if max_features is None else min(p, n - 2, max_features)
    ebic = Ebic(gamma, penalty)

    history = []
    targets = ys
    for _ in range(stages):
        supports = [select_features(eligible, target, p, cap, ebic) for target in targets]
        designs = [[xs[i] for i in s] for s in supports]
        betas = [solve_least_squares(A, y) for A, y in zip(designs, ys, strict=True)]
        residuals = map(subtract_fitted, ys, designs, betas, strict=True)
        Z = {j: z for j, z in enumerate(residuals) if not is_negligible(z, ys[j], "1e-10")}
        edges = select_graph(Z, n, ebic)
        omega = estimate_precision(Z, n, edges)
        if refit == "gls":
            for j, beta in refit_gls({j: designs[j] for j in Z}, ys, omega).items():
                betas[j], Z[j] = beta, subtract_fitted(ys[j], designs[j], beta)

        coef, a, Omega = np.zeros((p, q)), np.zeros(q), np.diag(np.full(q, np.inf))
        for j, s in enumerate(supports):
            coef[s, j] = betas[j]
            a[j] = y_means[j] - mp.fdot([x_means[i] for i in s], betas[j])
        for entry, value in omega.items():
            Omega[entry] = value
        history.append(
            HighPrecisionStage(tuple(map(tuple, supports)), tuple(edges), coef, a, Omega)
        )

        targets = list(ys)
        for j, z in Z.items():
            neighbours = [Z[k] for k in Z if (j, k) in edges or (k, j) in edges]
            targets[j] = subtract_fitted(ys[j], neighbours, solve_least_squares(neighbours, z))
    return HighPrecisionFit(**vars(history[-1]), stages=tuple(history))


def _validate_data(X: Array, Y: Array) -> None:
    if len(X) < 4 or len(X) != len(Y) or X.size == 0 or Y.size == 0:
        raise Refused(f"the shapes are {X.shape} and {Y.shape}")
    for column in (*X.T, *Y.T):
        largest = np.abs(column).max()
        if not (largest == 0 or 1e-100 <= largest <= 1e100):
            raise Refused(f"a column's largest magnitude is {largest}")


def _centre_columns(A: Array, intercept: bool) -> tuple[Columns, list[object]]:
    columns, means = [], []
    for values in A.T.tolist():
        x = [mp.mpf(value) for value in values]
        mean = mp.fsum(x) / len(x) if intercept else 0
        constant = intercept and max(x) - min(x) <= mp.mpf("1e-13") * max(map(abs, x))
        columns.append([mp.zero if constant else value - mean for value in x])
        means.append(mean)
    return columns, means
