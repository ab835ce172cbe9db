"""Cases for single steps. Most are derived from the first stage of a case for `fit`."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tascs_ref.core.errors import DependentResponses
from tascs_ref.core.method import fit
from tascs_ref.core.prepare import prepare_data
from tascs_ref.core.regression import compute_residuals, regress_responses
from tascs_ref.core.trace import Path
from tascs_ref.oracle.case import SIGNATURES, Case, Function
from tascs_ref.oracle.suites.factories import draw_chain_errors, draw_normal
from tascs_ref.steps import select_graph
from tascs_ref.validation.matrices import validate_data


def iter_standalone_cases() -> Iterator[Case]:
    """Yield the cases that are not derived from a case for `fit`."""
    sizes = [(50, 1, 1), (50, 3, 2), (20, 100, 0), (20, 100, 7), (500, 10_000, 200), (900, 6, 6)]
    for (n, p, k), gamma, penalty in itertools.product(
        sizes, ("auto", 0.0, 1.5), ("linear", "binomial")
    ):
        id, rss = f"ebic/{n}-{p}-{k}-{gamma}-{penalty}", 7.3 * 10.0 ** -(k % 9)
        yield Case.of(id, "The formula.", "ebic", rss, n, p, k, gamma=gamma, penalty=penalty)

    Z, ring = (
        draw_chain_errors(1, 30, 5, 0.6) * [1, 100, 1, 0.01, 1],
        [(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)],
    )
    complete = list(itertools.combinations(range(5), 2))
    for name, edges in {"empty": [], "ring": ring, "complete": complete}.items():
        description = f"A given {name} graph."
        yield Case.of(f"estimate_precision/{name}", description, "estimate_precision", Z, edges)
        Y = Z + draw_normal(2, 30, 5)
        yield Case.of(
            f"conditional_targets/{name}", description, "conditional_targets", Y, Z, edges
        )
    description = "S is singular, but Ω exists on this graph."
    yield Case.of("estimate_precision/singular", description, "estimate_precision", Z[:4], ring)
    description = "S is singular and the graph complete, so there is no Ω."
    yield Case.of("estimate_precision/none", description, "estimate_precision", Z[:4], complete)


def derive_step_cases(case: Case) -> Iterator[Case]:
    """Yield a case for each step of the first stage of `case`, up to any refusal."""
    X, Y = case.data.values()

    def create_step_case(function: Function, *data: Any) -> Case:
        options = {name: case.options[name] for name in SIGNATURES[function].options}
        step_case = Case.of(f"{function}/{case.id}", case.about, function, *data, **options)
        return replace(step_case, marginal=case.marginal)

    first_stage = fit(X, Y, **{**case.options, "stages": 1}, graph_selector=lambda *_: [])
    j = (
        int(np.argmin(list(map(_compute_smallest_margin, first_stage.paths))))
        if case.marginal
        else 0
    )
    yield create_step_case("select_features", X, Y[:, j].copy())

    data = prepare_data(*validate_data(X, Y), case.options["intercept"])
    betas = regress_responses(data.X, data.Y, first_stage.supports)
    Z = compute_residuals(data.X, data.Y, first_stage.supports, betas).copy()
    Z[:, first_stage.exact] = 0
    if Y.shape[1] == 1:
        return
    yield (graph := create_step_case("select_graph", Z))
    try:
        edges = list(select_graph(Z, **graph.options).edges)
    except DependentResponses:
        return
    if edges and not case.marginal:
        yield create_step_case("estimate_precision", Z, edges)
        yield create_step_case("conditional_targets", data.Y, Z, edges)


def _compute_smallest_margin(path: Path[int]) -> float:
    """Return the smallest score margin or absolute change in EBIC of `path`."""
    changes = [s.ebic_after - s.ebic_before for s in path.steps if s.ebic_after is not None]
    score_margins = [s.choice.margin for s in path.steps if s.choice.margin is not None]
    return min(map(abs, changes + score_margins), default=math.inf)
