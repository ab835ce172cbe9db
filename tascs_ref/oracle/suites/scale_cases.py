"""The scale suite: cases past the sizes at which optimised code changes path or overflows.

Nearly every n, p and q is a prime, so that no tile size or thread count divides them. The two
"aligned" cases have powers of two, for the paths that require them.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.oracle.case import DEFAULTS, Case, LazyData
from tascs_ref.oracle.judging import Dtype
from tascs_ref.oracle.suites import graphs
from tascs_ref.oracle.suites.factories import draw_normal
from tascs_ref.oracle.suites.probes import ProbeBuilder

type Data = tuple[Matrix, Matrix]

PROBE_CASES: dict[str, tuple[int, int, int, dict[str, Any]]] = {
    # n, p, q, and the arguments of `_build_probes`.
    "size/medium": (263, 4099, 37, {}),
    "size/p": (101, 66_029, 29, {}),
    "size/n": (66_029, 67, 29, {}),
    "size/q": (131, 257, 1031, {}),
    "size/n-p": (4099, 4127, 29, {}),
    "size/n-q": (8209, 131, 263, {}),
    "size/p-q": (101, 66_029, 263, {"effect_count": 2}),
    "size/n-p-q": (1031, 10_007, 131, {}),
    "size/largest-p": (47, 1_048_583, 3, {}),
    "size/largest-n": (1_048_583, 11, 3, {}),
    "size/one-response": (503, 20_011, 1, {}),
    "size/aligned-p": (256, 16_384, 64, {}),
    "size/aligned-n": (4096, 256, 256, {}),
    "design/binary": (307, 10_007, 29, {"design": "binary"}),
    "design/blocks": (503, 100_003, 29, {"design": "blocks"}),
    "design/genotypes": (307, 20_011, 29, {"design": "genotypes"}),
    "design/genotypes-n": (66_029, 67, 29, {"design": "genotypes"}),
    "design/dosages": (307, 20_011, 29, {"design": "dosages"}),
    "design/counts": (307, 5003, 29, {"design": "counts"}),
    "design/sparse": (521, 10_007, 29, {"design": "sparse"}),
    "design/sparse-n": (66_029, 67, 29, {"design": "sparse"}),
    "units/wild-p": (263, 20_011, 29, {"units": "wild"}),
    "units/wild-n": (20_011, 131, 29, {"units": "wild"}),
    "units/wild-q": (131, 257, 263, {"units": "wild", "refit": "gls"}),
    "units/offset-p": (263, 20_011, 29, {"units": "offset", "gamma": 1.0}),
    "units/offset-n": (10_007, 131, 29, {"units": "offset", "gamma": 1.0}),
    "options/no-intercept": (521, 10_007, 37, {"design": "sparse", "intercept": False}),
    "options/binomial": (263, 20_011, 29, {"penalty": "binomial", "gamma": 1.0, "lead_count": 9}),
    "options/three-stages": (263, 10_007, 67, {"stages": 3, "refit": "gls", "max_features": 5}),
    "support/p": (1031, 10_007, 3, {"lead_count": 67, "stages": 1}),
    "support/q": (521, 257, 131, {"effect_count": 69}),
    "support/largest": (601, 281, 3, {"lead_count": 263, "penalty": "binomial", "stages": 1}),
    "support/cap": (263, 4099, 3, {"gamma": 0.0, "stages": 1}),
    "gls/largest": (263, 131, 541, {"effect_count": 67, "refit": "gls", "stages": 1}),
    "gls/q": (211, 521, 1031, {"effect_count": 10, "refit": "gls", "stages": 1}),
    "gls/support": (521, 263, 43, {"effect_count": 69, "refit": "gls", "rho": 0.99}),
}

EDGE_SIGNS = {"accepted": -1, "rejected": 1}
"""The sign of the change in EBIC of a close edge."""


def iter_cases(dtype: Dtype) -> Iterator[Case]:
    """Yield the cases, with margins for `dtype`. None of them builds its data yet."""
    for name, (n, p, q, arguments) in PROBE_CASES.items():
        settings = "".join(f", {key} = {value}" for key, value in arguments.items())
        options = {key: value for key, value in arguments.items() if key in DEFAULTS}
        description = f"Near-ties and close stops at n = {n:,}, p = {p:,}, q = {q:,}{settings}."
        build = partial(_build_probes, n, p, q, dtype, **arguments)
        yield replace(_create_case(name, description, build, **options), marginal=True)
    description = "Each of 8,209 covariates is in some response's support."
    build = partial(_build_ordinary, 263, 8209, 521, effect_count=17)
    yield _create_case("support/all-covariates", description, build, stages=1)
    description = "One path is much longer than the others in its batch."
    build = partial(_build_ordinary, 263, 4099, 127, effect_count=2, long_count=1)
    yield _create_case("support/uneven", description, build)
    yield from _iter_graph_cases(dtype)
    yield from _iter_edited_cases()


def _create_case(name: str, description: str, build: Callable[[], Data], **options: Any) -> Case:
    return Case(f"scale/{name}", "fit", LazyData(build), DEFAULTS | options, description)


def _build_probes(
    n: int, p: int, q: int, dtype: Dtype, effect_count: int = 4, rho: float = 0.6, **arguments: Any
) -> Data:
    """Return a problem with every probe if q allows, and ordinary responses for the rest."""
    builder = ProbeBuilder(n, p, dtype, **arguments)
    cluster_size = min(20_011, max(4, (p - len(builder.leads)) // 8))
    if q <= 3:
        builder.add_near_ties(cluster_size, response_count=1, is_late=True)
        builder.add_close_stops(1e-6, response_count=q - 1)
        return builder.build()
    builder.add_near_ties(cluster_size, response_count=3)
    builder.add_suppressor()
    builder.add_rivals()
    builder.add_second_stage_pair(cluster_size // 4)
    builder.add_near_ties(5, response_count=2, is_late=True)
    for noise, response_count in (0.3, 2), (3e-5, 2), (2e-6, 4), (1e-7, 2):
        builder.add_close_stops(noise, response_count)
    builder.add_single_row_covariates(4)
    builder.add_degenerate_columns()
    builder.add_ordinary_responses(q - len(builder.responses), effect_count, rho)
    return builder.build()


def _build_ordinary(n: int, p: int, q: int, effect_count: int, long_count: int = 0) -> Data:
    """Return a problem with no probes, in which `long_count` responses have 19 effects."""
    builder = ProbeBuilder(n, p, "float64")
    builder.add_ordinary_responses(q - long_count, effect_count)
    builder.add_ordinary_responses(long_count, 19)
    return builder.build()


def _build_rings(n: int, q: int, offsets: tuple[int, ...], slack: float, copies: int = 1) -> Data:
    """Return `copies` rings, with effects so weak that an error in a target changes its support."""
    E = graphs.draw_ring_errors(n * copies, q, offsets, slack).reshape(n, -1)
    X = draw_normal(1, n, 13)
    return X, E + X @ draw_normal(2, 13, q * copies) * E.std(axis=0) / np.sqrt(n)


def _build_hub(n: int, q: int) -> Data:
    """Return a hub with an effect that only conditioning on all its neighbours reveals."""
    X, Y = draw_normal(1, n, 3), graphs.draw_hub_errors(n, q)
    Y[:, -1] += 0.2 * X[:, -1]
    return X, Y


def _add_constant_covariate(create_responses: Callable[..., Matrix], *arguments: Any) -> Data:
    Y = create_responses(*arguments)
    return np.ones((len(Y), 1)), Y


def _iter_graph_cases(dtype: Dtype) -> Iterator[Case]:
    build_bare_hub = partial(_add_constant_covariate, graphs.draw_hub_errors)
    for name, description, build in [
        (
            "ring",
            "Sweeps converge slowly on a cycle",
            partial(_build_rings, 1031, 101, (1,), 0.001),
        ),
        (
            "lattice",
            "One component has over 1,024 edges",
            partial(_build_rings, 907, 541, (1, 23), 0.02),
        ),
        ("edges", "There are over 4,096 edges", partial(_build_rings, 613, 71, (1, 7), 0.02, 31)),
        ("degree", "A response has over 256 neighbours", partial(build_bare_hub, 547, 263)),
        ("degree-cap", "A response reaches n/2 neighbours", partial(build_bare_hub, 523, 263)),
        ("targets", "A target depends on over 256 neighbours", partial(_build_hub, 769, 263)),
        (
            "colliders",
            "Uncorrelated responses have edges",
            partial(_add_constant_covariate, graphs.draw_collider_errors, 307, 173),
        ),
    ]:
        options = (
            {"gamma": 0.5, "stages": 1}
            if name in ("edges", "degree", "degree-cap")
            else {"gamma": 1.0}
        )
        yield _create_case(f"graph/{name}", f"{description}.", build, **options)

    pairs = itertools.product([(8209, 67), (101, 521)], EDGE_SIGNS)
    for (n, q), name in *pairs, ((101, 4099), "accepted"):
        build = partial(
            _add_constant_covariate, graphs.create_close_edge, n, q, dtype, EDGE_SIGNS[name]
        )
        description = f"The last edge among {q:,} responses is barely {name}."
        case = _create_case(f"graph/{name}-{q}", description, build, gamma=graphs.GAMMA, stages=1)
        yield replace(case, marginal=True)

    n, triangle_count = 541, 173
    build = partial(_add_constant_covariate, graphs.create_tied_triangles, n, triangle_count, dtype)
    description = "519 pairs nearly tie, and their order decides which 346 enter."
    gamma = graphs.compute_triangle_gamma(n, triangle_count)
    case = _create_case("graph/near-ties", description, build, gamma=gamma, stages=1)
    yield replace(case, marginal=True)


def _iter_edited_cases() -> Iterator[Case]:
    """Yield edits of one problem, which is large enough for a port to skip checks or to cache."""

    def create_case(name: str, description: str, edit: Callable[..., object]) -> Case:
        def build() -> Data:
            edit(*(data := _build_ordinary(131, 8209, 131, effect_count=2)))
            return data

        return _create_case(name, description, build, gamma=1.0)

    def keep_data(X: Matrix, Y: Matrix) -> None:
        pass

    description = "A Python candidate receives large arrays that are not in C order."
    yield replace(create_case("layout/fortran", description, keep_data), layout="F")
    yield replace(create_case("layout/strided", description, keep_data), layout="strided")
    yield create_case("state/first", "An ordinary problem.", keep_data)
    description = "The data of the preceding case, with one cell of X changed."
    yield create_case("state/x-cell", description, lambda X, _: np.put(X[:, 4095], 77, 3))
    description = "The last value of X is NaN."
    yield create_case("refuse/nan", description, lambda X, _: np.put(X, -1, np.nan))
    description = "The last value of Y is above 1e100."
    yield create_case("refuse/huge", description, lambda _, Y: np.put(Y, -1, 2e100))
    description = "The last response repeats the first."
    yield create_case("refuse/dependent", description, lambda _, Y: np.copyto(Y[:, -1], Y[:, 0]))
    description = "Each of the last 4,096 covariates repeats an earlier one, in another tile."
    yield create_case("tie", description, lambda X, _: np.copyto(X[:, -4096:], X[:, :4096]))
    description = "Every other response is exact."
    yield create_case("exact", description, lambda X, Y: np.copyto(Y[:, ::2], X[:, -66:]))
