"""Small cases for the shortcuts of optimised code: screening, updates, early stops and caches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tascs_ref.oracle.case import Case
from tascs_ref.oracle.judging import Dtype
from tascs_ref.oracle.suites import graphs
from tascs_ref.oracle.suites.factories import create_fit_case, draw_chain_errors, draw_normal
from tascs_ref.oracle.suites.probes import ProbeBuilder
from tascs_ref.problems import Recipe


def iter_cases(dtype: Dtype) -> Iterator[Case]:
    """Yield the cases, with margins for `dtype`."""
    yield from (replace(case, marginal=True) for case in _iter_near_tie_cases(dtype))
    yield from (replace(case, marginal=True) for case in _iter_close_stop_cases(dtype))
    yield from (replace(case, fit_only=True) for case in _iter_solver_cases())
    yield from _iter_layout_cases()
    yield from _iter_state_cases()


def _iter_near_tie_cases(dtype: Dtype) -> Iterator[Case]:
    def create_case(name: str, description: str, **options: Any) -> Case:
        return create_fit_case(f"near-tie/{name}", description, *builder.build(), **options)

    for size in 16, 64, 256, 1024:
        builder = ProbeBuilder(40, size + 3, dtype)
        builder.add_near_ties(size, response_count=8)
        description = f"{size} covariates nearly tie, and each response has another winner."
        yield create_case(f"cluster-{size}", description, stages=1)

    builder = ProbeBuilder(80, 50, dtype, lead_count=16)
    builder.add_near_ties(32, response_count=4, is_late=True)
    yield create_case("late", "32 covariates nearly tie, after 16 with large effects.", stages=1)

    builder = ProbeBuilder(150, 67, dtype, "genotypes")
    builder.add_near_ties(48, response_count=4)
    builder.add_rivals()
    yield create_case("genotypes", "48 genotypes nearly tie.", stages=1)

    builder = ProbeBuilder(170, 67, dtype, "sparse")
    builder.add_rivals()
    builder.add_single_row_covariates(4)
    yield create_case("sparse", "Two covariates that are mostly zero nearly tie.", stages=1)

    builder = ProbeBuilder(60, 131, dtype)
    builder.add_second_stage_pair(64)
    description = "64 covariates nearly tie in stage 2, and their scores are low in stage 1."
    yield replace(create_case("stage-2", description, gamma=1.0), fit_only=True)

    n, triangle_count = 80, 8
    Y = graphs.create_tied_triangles(n, triangle_count, dtype)
    gamma = graphs.compute_triangle_gamma(n, triangle_count)
    description = "24 pairs nearly tie, and their order decides which 16 enter."
    yield create_fit_case("near-tie/pairs", description, np.ones((n, 1)), Y, gamma=gamma, stages=1)


def _iter_close_stop_cases(dtype: Dtype) -> Iterator[Case]:
    for digits in range(4, 9):
        builder = ProbeBuilder(50 + digits, 12, dtype, gamma=1.0)
        builder.add_close_stops(10.0**-digits, response_count=6)
        description = f"The noise is 1e-{digits} of ‖y‖, and a covariate barely changes EBIC."
        id = f"faint-noise/1e-{digits}"
        yield create_fit_case(id, description, *builder.build(), gamma=1.0, stages=1)


def _iter_solver_cases() -> Iterator[Case]:
    X, E = np.ones((300, 1)), graphs.draw_ring_errors(300, 36, (1,), slack=0.001)
    description = "The graph is a long cycle with no chord, on which sweeps need about 400 passes."
    yield create_fit_case("solver/ring", description, X, E, gamma=graphs.GAMMA, stages=1)

    p, q = 12, 36
    X, B = draw_normal(1, 100, p), np.outer(np.geomspace(1, 30, p), np.ones(q))
    B[np.arange(q) // 3, np.arange(q)] = 0  # With equal supports, GLS would equal least squares.
    Y = X @ B + 0.3 * draw_chain_errors(2, 100, q, 0.999)
    description = "The GLS system is ill-conditioned: conjugate gradients need about 200 steps."
    yield create_fit_case("solver/gls", description, X, Y, gamma=1.0, refit="gls", stages=1)


def _iter_layout_cases() -> Iterator[Case]:
    X, Y = Recipe(21, 13, 5, signal=2).build()
    description = "A Python candidate receives column-major arrays."
    yield replace(create_fit_case("layout/fortran", description, X, Y), layout="F")
    description = "A Python candidate receives views of every second row and column of an array."
    yield replace(create_fit_case("layout/strided", description, X, Y), layout="strided")


def _iter_state_cases() -> Iterator[Case]:
    """Each edit is invisible to one kind of cache key: a sample, a rounded copy, a sum, a shape."""
    X, Y = Recipe(47, 23, 3).build()
    Y += 5 * X[:, [11]]

    def create_case(name: str, edit: str) -> Case:
        description = f"The data of the preceding case, {edit}. Earlier calls must have no effect."
        return replace(create_fit_case(f"state/{name}", description, X, Y), fit_only=True)

    yield replace(create_fit_case("state/first", "An ordinary problem.", X, Y), fit_only=True)
    for name, A, column in ("x", X, 11), ("y", Y, 1):
        A[29, column] += 1
        yield create_case(f"{name}-cell", f"with one cell of {name.upper()} changed")
        A[29, column] = np.float32(A[29, column])
        yield create_case(f"{name}-rounded", f"with one cell of {name.upper()} rounded to float32")
        A[[17, 29], column] = A[[29, 17], column]
        yield create_case(f"{name}-swapped", f"with two cells of {name.upper()} swapped")
    X[:, 11] /= 1024
    yield create_case("x-rescaled", "with one column of X in other units")
