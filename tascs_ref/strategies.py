"""Hypothesis strategies for testing an implementation of TASCs.

Uniformly random arrays rarely have a tie, an exact response or an edge. These strategies
draw a `Recipe` that constructs them, and shrink towards small, simple problems.

Examples:
    >>> from hypothesis import given, settings
    >>> import tascs_ref
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(problems(recipes(q=st.just(1))))
    ... def test_one_response_has_no_edges(problem):
    ...     assert tascs_ref.fit(problem.X, problem.Y, **problem.options).edges == ()
    >>> test_one_response_has_no_edges()
"""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tascs_ref.arrays import Matrix
from tascs_ref.problems import Design, Errors, Recipe, Units

__all__ = ["Problem", "finite_data", "options", "problems", "recipes"]


@dataclass(frozen=True, eq=False)
class Problem:
    """The arguments of one fit, and the recipe that generated them."""

    recipe: Recipe
    options: dict[str, Any]
    X: Matrix = field(repr=False)
    Y: Matrix = field(repr=False)


def recipes(**fields: st.SearchStrategy[Any]) -> st.SearchStrategy[Recipe]:
    """Draw recipes. A keyword replaces the strategy for that field of `Recipe`."""
    defaults = {
        "n": st.one_of(
            st.integers(4, 6), st.integers(4, 12), st.integers(13, 60), st.integers(30, 60)
        ),
        # A collinear stop requires all other covariates to be selected, so p must be small.
        "p": st.one_of(st.integers(1, 30), st.integers(2, 5)),
        "q": st.one_of(st.integers(1, 6), st.integers(2, 14)),
        "seed": st.integers(0, 2**32 - 1),
        "design": st.sampled_from(get_args(Design)),
        "errors": st.sampled_from(("chain", "factor", *get_args(Errors))),
        "effects": st.sampled_from([1, 2, 3, 6, 0]),
        "signal": st.sampled_from([1.0, 0.4, 5.0]),
        "exact": st.sampled_from([0, 0, 0, 1, 2]),
        "units": st.sampled_from(("plain", *get_args(Units))),
    }
    return st.builds(Recipe, **(defaults | fields))


def options(**fields: st.SearchStrategy[Any]) -> st.SearchStrategy[dict[str, Any]]:
    """Draw the six options of `fit`. A keyword replaces the strategy for that option."""
    defaults: dict[str, st.SearchStrategy[Any]] = {
        "gamma": st.one_of(st.just("auto"), st.sampled_from([1.0, 0.0, 0.5]), st.floats(0, 3)),
        "penalty": st.sampled_from(["linear", "binomial"]),
        "stages": st.sampled_from([1, 2, 2, 3]),
        "refit": st.sampled_from(["ols", "gls"]),
        "max_features": st.sampled_from([None, None, None, 0, 1, 3, 100]),
        "intercept": st.sampled_from([True, True, False]),
    }
    return st.fixed_dictionaries(defaults | fields)


def problems(
    recipes: st.SearchStrategy[Recipe] = recipes(),  # noqa: B008 (strategies are immutable)
    options: st.SearchStrategy[dict[str, Any]] = options(),  # noqa: B008
) -> st.SearchStrategy[Problem]:
    """Draw data and options. The method may refuse some of them."""
    return st.builds(lambda r, o: Problem(r, o, *r.build()), recipes, options)


@st.composite
def finite_data(draw: st.DrawFn) -> tuple[Matrix, Matrix]:
    """Draw small X and Y with no structure: repeats, zeros, huge and subnormal values."""
    n, p, q = draw(st.integers(3, 9)), draw(st.integers(1, 5)), draw(st.integers(1, 4))
    elements = draw(
        st.sampled_from(
            [
                st.integers(-2, 2).map(float),
                st.floats(-10, 10),
                st.floats(-1e100, 1e100),
                st.floats(allow_nan=False, allow_infinity=False),
            ]
        )
    )
    fill = draw(st.sampled_from([st.nothing(), elements]))
    X, Y = (draw(arrays.arrays(np.float64, (n, k), elements=elements, fill=fill)) for k in (p, q))
    return X, Y
