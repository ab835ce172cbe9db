"""Cases in which one rule, cap or threshold of steps 2 to 7 decides the final answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from tascs_ref.oracle.case import Case
from tascs_ref.oracle.suites.factories import (
    create_fit_case,
    create_orthogonal_columns,
    draw_chain_errors,
    draw_normal,
)
from tascs_ref.problems import Recipe

THRESHOLD_FACTORS = {"under": 0.97, "over": 1.03}
"""The tested quantity on each side of a threshold, as a multiple of that threshold."""


def iter_cases() -> Iterator[Case]:
    """Yield the cases of every rule."""
    for iter_group in (
        _iter_cap_cases,
        _iter_perfect_fit_cases,
        _iter_collinearity_cases,
        _iter_tie_cases,
        _iter_dependence_cases,
        _iter_precision_cases,
        _iter_recipe_cases,
    ):
        yield from iter_group()


def _iter_cap_cases() -> Iterator[Case]:
    description = "With γ = 0 and many covariates, only the cap ends a path."
    for n in 4, 5, 10, 11:
        X, y = draw_normal(n, n, 40), draw_normal(n + 1, n, 1)
        yield create_fit_case(f"cap/half-of-{n}", description, X, y, gamma=0.0)
    X, y = draw_normal(1, 8, 200), draw_normal(2, 8, 1)
    for max_features in 0, 1, 5, 6, 100:
        yield create_fit_case(
            f"cap/max-features-{max_features}",
            description,
            X,
            y,
            gamma=0.0,
            max_features=max_features,
        )
    for name, cap in {"no-intercept": None, "no-intercept-max-features": 100}.items():
        yield create_fit_case(
            f"cap/{name}", description, X, y, gamma=0.0, max_features=cap, intercept=False
        )
    X = np.transpose(create_orthogonal_columns(10)[:8])
    description = "A max_features of p or more still raises the cap above n/2."
    for max_features in 7, 9:
        y = X @ np.geomspace(1, 1e-4, 8)[:, None]
        yield create_fit_case(
            f"cap/max-features-{max_features}-of-7",
            description,
            X[:, :7],
            y,
            max_features=max_features,
        )
    X, Y = Recipe(40, 3, 2, effects=3, signal=3).build()
    yield create_fit_case("cap/all-covariates", "Every covariate enters.", X, Y, penalty="binomial")
    X, Y = Recipe(60, 8, 6, errors="factor", effects=3).build()
    for max_features in 0, 1:
        description = "max_features limits every stage's covariates, and nothing in the graph."
        yield create_fit_case(
            f"cap/graph-with-max-features-{max_features}",
            description,
            X,
            Y,
            max_features=max_features,
        )


def _iter_perfect_fit_cases() -> Iterator[Case]:
    a, b, c, d, e, *_ = create_orthogonal_columns(16)
    basis = [a, b, c]
    for side, factor in THRESHOLD_FACTORS.items():
        residual_ratio = factor * 1e-10
        description = (
            f"The first covariate leaves {residual_ratio:.3g} of ‖y‖, and the threshold is 1e-10."
        )
        yield create_fit_case(
            f"perfect/stop-{side}", description, basis, [a + residual_ratio * (0.96 * b + 0.28 * d)]
        )
        yield create_fit_case(
            f"perfect/exact-{side}", description, basis, [a + residual_ratio * d, b + d + 0.5 * e]
        )
    description = "A fit is perfect relative to the centred target."
    yield create_fit_case("perfect/offset", description, basis, [300 + a + 1e-8 * (b + d)])
    description = "A perfect fit is accepted even if EBIC rises."
    yield create_fit_case(
        "perfect/against-ebic", description, basis, [b + 1e-12 * d, c + 1e-9 * d], gamma=1e4
    )
    description = "The noise is small, but far above rounding error."
    X, E = draw_normal(1, 30, 10), draw_chain_errors(2, 30, 3, 0.8)
    yield create_fit_case(
        "perfect/faint-noise", description, X, X[:, :3] + X[:, 3:6] * 1e-4 + 3e-9 * E
    )
    for refit in "ols", "gls":
        X, Y = Recipe(40, 10, 5, seed=1, exact=2, signal=2).build()
        description = "Exact responses are excluded from steps 4 to 6."
        yield create_fit_case(
            f"perfect/two-exact-{refit}", description, X, Y[:, [2, 0, 3, 1, 4]], refit=refit
        )
    yield create_fit_case("perfect/one-left", "With m = 1 there is no graph.", X, Y[:, :3])


def _iter_collinearity_cases() -> Iterator[Case]:
    # In powers of two even the Gram matrix is exact, so a Cholesky update can decide these too.
    _, a, b, c, d, *_ = scipy.linalg.hadamard(64)
    near_collinear, y = [a, a + 2.0**-27 * b, a + 2.0**-26 * c], 4 * a - b - 0.45 * c + 0.1 * d
    description = "The winner is 7.5e-9 from the span. The path stops, and tries no other."
    yield create_fit_case("collinear/under", description, near_collinear, [y])
    _, a, b, c, *_ = scipy.linalg.hadamard(16)
    description = "The winner is 4.8e-7 from the span, and enters."
    yield create_fit_case("collinear/over", description, [a, a + 2.0**-21 * b], [a - b + 0.8 * c])
    X, Y = draw_normal(1, 30, 2), draw_chain_errors(2, 30, 2, 0.7)
    description = "Only a combination of the selected covariates is left."
    yield create_fit_case(
        "collinear/sum", description, [*X.T, X.sum(axis=1)], X @ [[3, 1], [-2, 4]] + Y
    )
    dummies = np.eye(3)[np.arange(30) % 7 % 3]
    yield create_fit_case(
        "collinear/dummies", description, dummies, dummies @ [[0, 9], [4, 0], [9, 5]] + Y
    )
    for digits in 2, 4:
        a, b, *_ = draw_normal(digits, 5, 40)
        description = f"The selected covariates have a condition number near 1e{digits}."
        Y = (a - b)[:, None] + 0.3 * draw_chain_errors(3, 40, 2, 0.7)
        near_collinear = [a, a + 10.0**-digits * b]
        yield create_fit_case(
            f"collinear/condition-1e{digits}", description, near_collinear, Y + np.outer(a, [1, 2])
        )


def _iter_tie_cases() -> Iterator[Case]:
    a, b, c, d, e, f, *_ = create_orthogonal_columns(20)
    description = "The tie goes to the lowest index, or outside strict mode to any."
    yield create_fit_case("tie/multiples", description, [c, a, b, 3 * a, -a], [2 * a + b + 0.3 * d])
    yield create_fit_case("tie/equal-effects", description, [a, b, c, d], [b + c - d])
    Y = [a + b + 0.3 * d, 2 * c + b + 0.3 * e, f + d]
    yield create_fit_case("tie/changes-the-graph", description, [a, b, c], Y, max_features=1)
    yield create_fit_case(
        "tie/within-1e-10", description, [a, b], [a + (1 + 7e-11) * b + c], max_features=1
    )
    Y = [a + 0.6 * b, a + 0.6 * c, a + 0.6 * d]
    yield create_fit_case(
        "tie/edges", "Three pairs are tied, and two of them enter.", [e], Y, gamma=0.5
    )
    description = "A relative score difference of 1.3e-10 is not a tie."
    yield create_fit_case(
        "tie/beyond-1e-10", description, [a, b], [a + (1 + 1.3e-10) * b + c], max_features=1
    )


def _iter_dependence_cases() -> Iterator[Case]:
    X, Y = Recipe(30, 5, 3, signal=2).build()
    y = Y[:, 0]
    description = "Two responses have the same residual."
    yield create_fit_case("dependent/twice", description, X, [*Y.T, y])
    yield create_fit_case(
        "dependent/other-units", description, X, [(1.8 * y + 32).astype(np.float32), *Y.T]
    )
    description = "The responses sum to a constant."
    yield create_fit_case(
        "dependent/sum", description, X, [*Y.T, 100 - Y.sum(axis=1)], max_features=0
    )

    a, b, c, x, *_ = create_orthogonal_columns(64)
    for side, factor in THRESHOLD_FACTORS.items():
        description = (
            f"One τ² is {factor * 1e-8:.3g}, and γ prevents rule 4.4 from detecting it (rule 4.2)."
        )
        responses = [a, b, a + b + np.sqrt(2e-8 * factor) * c]
        yield create_fit_case(f"dependent/scale-{side}", description, [x], responses, gamma=20.0)

    # If a chain's ends are correlated given its centre, ω_jj exceeds what any regression shows.
    a, b, c, x, *_ = create_orthogonal_columns(12)
    for side, factor in {"under": 0.9, "over": 1.1}.items():
        description = f"One 1/ω_jj is {factor * 1e-8:.2g}, and step 4 does not detect it (rule 5)."
        step = np.sqrt(2e-8 * factor)
        responses = [a + step * b, a, a + step * (0.4 * b + 0.9165 * c)]
        yield create_fit_case(
            f"dependent/precision-{side}", description, [x], responses, gamma=0.5, stages=1
        )


def _iter_precision_cases() -> Iterator[Case]:
    X = draw_normal(1, 200, 3)
    description = "Regression sweeps need a few hundred passes."
    yield create_fit_case(
        "precision/slow-chain",
        description,
        X,
        draw_chain_errors(2, 200, 16, 0.9),
        gamma=1.0,
        stages=1,
    )
    omega = scipy.linalg.circulant([1, -0.45, 0, 0, 0, -0.45])
    ring = draw_normal(3, 200, 6) @ np.linalg.inv(np.linalg.cholesky(omega))
    description = "The graph has a cycle with no chord, so Ω has no closed form."
    yield create_fit_case(
        "precision/ring", description, X, ring + X[:, [0, 1, 2, 0, 1, 2]], refit="gls"
    )
    description = "Ω has entries near 1e6 on the correlation scale."
    yield create_fit_case(
        "precision/tight-chain", description, X, draw_chain_errors(4, 200, 3, 1 - 1e-6), gamma=2.0
    )


def _iter_recipe_cases() -> Iterator[Case]:
    """Yield cases for rules that rarely decide. Their recipes come from a random search."""

    def create_case(
        id: str, description: str, recipe: Recipe, gamma: Any = "auto", **options: Any
    ) -> Case:
        X, Y = recipe.build()
        return create_fit_case(id, description, X, Y, gamma=gamma, **{"stages": 1} | options)

    description = "The answer still changes after stage 5."
    yield create_case(
        "stages/seven", description, Recipe(20, 8, 4, 17, errors="factor", signal=0.6), stages=7
    )
    description = "A response that has lost its edges has its own response as the target again."
    yield create_case("stages/edge-lost", description, Recipe(16, 8, 3, 121, signal=0.6), stages=3)
    description = "A response that is exact in stage 2 is not in stage 3."
    recipe = Recipe(12, 6, 3, 143, effects=4, signal=2, exact=1)
    yield create_case("perfect/exact-no-longer", description, recipe, 0.0, stages=3)

    description = "A response that is not exact in stage 1 is exact in stage 2."
    recipe = Recipe(20, 6, 3, 87, "correlated", effects=4, signal=5, exact=1)
    yield create_case("perfect/exact-later", description, recipe, 2.0, stages=2)

    description = "A scale's path ends at n/2 responses."
    yield create_case("cap/scale", description, Recipe(8, 2, 8, 873, errors="factor", effects=1))
    description = "A response with n/2 neighbours is ineligible, and selection continues."
    yield create_case(
        "cap/degree-odd", description, Recipe(5, 1, 8, 598, errors="sum", effects=0), 0.0
    )
    recipe = Recipe(7, 2, 8, 780, errors="factor", effects=1, signal=5)
    yield create_case("cap/degree-goes-on", description, recipe, 0.5)

    description = "max_features changes neither of the graph's caps."
    recipe = Recipe(8, 1, 6, 23, errors="factor", effects=0)
    yield create_case("cap/degree-with-max-features", description, recipe, 0.0, max_features=5)
    recipe = Recipe(8, 2, 7, errors="factor", effects=1)
    yield create_case("cap/scale-with-max-features", description, recipe, max_features=1)

    description = "Y has less than full rank, which only an optional input check detects."
    yield create_case(
        "dependent/unseen", description, Recipe(30, 2, 12, 1, errors="sum", effects=0)
    )
    description = "Z has less than full rank, but no rule detects it, so there is no refusal."
    recipe = Recipe(30, 1, 12, 1, errors="sum", effects=1, signal=10)
    yield create_case("dependent/unseen-residuals", description, recipe)
    description = "Only stage 2 refuses."
    yield create_case("dependent/in-stage-2", description, Recipe(6, 6, 5, 41, effects=1), stages=2)
    description = "Only the proposed pair shows the dependence (rule 4.4)."
    yield create_case("dependent/pair-one-end", description, Recipe(4, 1, 5, 334, effects=0), 0.0)
    yield create_case("dependent/pair-other-end", description, Recipe(4, 1, 6, 576, effects=0), 0.0)
    recipe = Recipe(5, 2, 6, 625, errors="tight", effects=1, signal=5)
    yield create_case("dependent/pair-near-threshold", description, recipe, 0.5)
    recipe = Recipe(5, 1, 8, 545, errors="tight", effects=1, signal=5)
    yield create_case("dependent/pair-that-ebic-rejects", description, recipe)
