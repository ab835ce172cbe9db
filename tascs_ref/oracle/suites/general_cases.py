"""Cases of many shapes, designs and options, and real data."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from tascs_ref.datasets import load_nutrimouse_arrays
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.suites.factories import create_fit_case, draw_chain_errors, draw_normal
from tascs_ref.problems import Design, Recipe

SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "gls": {"refit": "gls", "stages": 3},
    "binomial": {"penalty": "binomial", "gamma": 0.5},
    "no-intercept": {"intercept": False, "gamma": 1.0},
    "one-stage": {"stages": 1, "gamma": 0.0},
    "five-stages": {"stages": 5, "max_features": 3},
}


def iter_quick_cases() -> Iterator[Case]:
    """Yield the simplest cases first, so that a basic bug fails on one of them."""
    for name, options in SETTINGS.items():
        X, Y = Recipe(40, 12, 4).build()
        yield create_fit_case(f"plain/{name}", "An ordinary problem.", X + 1, Y - 2, **options)
    for n, p, q in (4, 1, 1), (20, 1, 3), (20, 2, 2), (30, 6, 6), (12, 30, 16), (1030, 7, 3):
        yield _create_size_case(n, p, q)
    yield from _iter_combined_cases()
    yield _create_size_case(50, 6, 70, gamma=1.0, stages=1)
    yield _create_size_case(40, 10, 35)
    yield _create_size_case(300, 150, 1, effects=130, stages=1)
    yield from _iter_dense_cases()
    for p in 130, 1030, 5003:
        yield _create_wide_case(p)
    yield from _iter_nutrimouse_cases("default", "gls")
    yield from _iter_random_cases(1)


def iter_full_cases() -> Iterator[Case]:
    """Yield the cases that the full suite adds."""
    for n, p, q in (4100, 9, 4), (66_000, 4, 2), (100, 200, 50), (200, 400, 20), (30, 20, 130):
        yield _create_size_case(n, p, q, effects=4)
    yield _create_size_case(60, 10, 260, gamma=1.0)
    yield _create_size_case(800, 300, 1, effects=260)
    for p in 257, 2049, 10_007, 66_000:
        yield _create_wide_case(p)
    yield _create_size_case(400, 3000, 1, effects=160, penalty="binomial")
    yield from _iter_nutrimouse_cases("binomial", "no-intercept", "one-stage", "five-stages")
    for seed in range(2, 102):
        yield from _iter_random_cases(seed)


def _iter_combined_cases() -> Iterator[Case]:
    """Options that work separately can fail in combination, or with an ineligible column."""
    choices = itertools.product(("ols", "gls"), (True, False), ("linear", "binomial"), (1, 2, 3))
    for (index, values), is_degenerate in itertools.product(enumerate(choices), (False, True)):
        options = dict(zip(("refit", "intercept", "penalty", "stages"), values, strict=True))
        options["gamma"] = ("auto", 0.3, "auto", 1.0, 0.0)[index % 5]
        options["max_features"] = (None, 2, None, 20, None, None, 4)[index % 7]
        X, Y = Recipe(24, 9, 5, index, errors="factor", effects=3, signal=0.7).build()
        X, Y = X + 0.5, Y - 1
        if is_degenerate:
            Y = np.column_stack([np.full(24, -0.1), Y[:, :2], X[:, 2] - 3 * X[:, 5], Y[:, 2:]])
            X = np.column_stack([np.full(24, -0.7), np.zeros(24), X])
            X, Y = (A * 10.0 ** (9 * (np.arange(A.shape[1]) % 3 - 1)) for A in (X, Y))
        description = (
            "Combined options"
            + ", with constants, an exact response and extreme scales" * is_degenerate
        )
        id = f"combined/{'odd' if is_degenerate else 'plain'}-{'-'.join(map(str, values)).lower()}"
        yield replace(create_fit_case(id, f"{description}.", X, Y, **options), fit_only=True)


def _iter_dense_cases() -> Iterator[Case]:
    E = draw_normal(1, 300, 34)
    E[:, 5] += np.delete(E, 5, axis=1) @ np.geomspace(1, 6, 33) / 1.5
    description = "One response has over 32 neighbours."
    yield create_fit_case("size/hub", description, draw_normal(2, 300, 2), E, stages=1)
    description = "All 120 pairs are edges."
    E = draw_normal(3, 300, 16)
    E[:, 5] = E.sum(axis=1) - 0.6 * E[:, 5]
    yield create_fit_case(
        "size/clique", description, draw_normal(4, 300, 2), E, gamma=0.0, stages=1
    )
    X, Y = Recipe(100, 24, 18, errors="independent", effects=13, signal=20).build()
    shared_errors = np.repeat(draw_normal(5, 100, 9), 2, axis=1)
    description = "GLS has over 200 coefficients, and strong weights."
    yield create_fit_case(
        "size/gls", description, X, Y / 30 + shared_errors / 5, refit="gls", stages=1
    )


def _create_size_case(n: int, p: int, q: int, effects: int = 2, **options: Any) -> Case:
    X, Y = Recipe(n, p, q, effects=effects, signal=2).build()
    if effects > 10:  # Equal effects would mask each other, and end the path early.
        Y = X[:, -effects:] @ np.geomspace(1, 1e6, effects)[:, None] + 0.2 * draw_normal(1, n, q)
    description = f"n = {n}, p = {p}, q = {q}, with {effects} effects on each response."
    return create_fit_case(f"size/{n}x{p}x{q}", description, X, Y, **options)


def _create_wide_case(p: int) -> Case:
    X, E = draw_normal(p, 50, p), draw_chain_errors(1, 50, 2, 0.7)
    X[:, -1] = X[:, -1] + X[:, 0]
    first, last = (x - x.mean() for x in (X[:, 0], X[:, -1]))
    uncorrelated = first - last * (first @ last) / (last @ last)
    block = 2 ** ((p - 1).bit_length() - 1)
    Y = (
        np.column_stack([8 * uncorrelated, 4 * X[:, block - 1] + 2 * X[:, min(block, p - 2)]])
        + E / 2
    )
    description = (
        "The last covariate enters though uncorrelated with y, and others straddle a block."
    )
    return create_fit_case(f"size/wide-{p}", description, X, Y, gamma=1.0, penalty="binomial")


def _iter_nutrimouse_cases(*settings: str) -> Iterator[Case]:
    X, Y = load_nutrimouse_arrays()
    for name in settings:
        yield create_fit_case(
            f"nutrimouse/{name}", "Real data, with p > n.", X, Y, **SETTINGS[name]
        )


def _iter_random_cases(seed: int) -> Iterator[Case]:
    """Yield each design twice, cycling through `SETTINGS`."""
    rng = np.random.RandomState(seed)
    settings = itertools.islice(itertools.cycle(SETTINGS.values()), seed, None)
    for design, errors in itertools.product(get_args(Design), ("chain", "factor")):
        n, p, q, effects = rng.randint([16, 4, 2, 1], [60, 30, 8, 5]).tolist()
        recipe = Recipe(n, p, q, seed, design, errors, effects)
        id = f"random/{design}-{errors}-{seed}"
        yield create_fit_case(id, f"{recipe}.", *recipe.build(), **next(settings))
