"""Theorem 2: the graph is recovered.

Claim: under conditions B1 to B4, the selected edges are correct with probability tending to 1.
    The supplement states neither those conditions nor the step, so this checks our reconstruction.
Design: stage 1's graph on Types I to III along n. The true graph is a chain.
Rule: the frequency is not significantly below 0.9 at the largest n.
Control: the graph of Y itself, in place of the residuals'.
"""

import tascs_ref
from tascs_ref.simulation import Sample
from theory_checks.context import CheckContext
from theory_checks.designs import (
    MIN_PROBABILITY,
    check_limit_is_one,
    fit_without_intercept,
    measure_frequencies,
)


def is_graph_recovered_from_residuals(sample: Sample) -> bool:
    return set(fit_without_intercept(sample.X, sample.Y, stages=1).edges) == set(sample.edges)


def is_graph_recovered_from_responses(sample: Sample) -> bool:
    return set(tascs_ref.select_graph(sample.Y, gamma=1).edges) == set(sample.edges)


def run_check(context: CheckContext) -> None:
    panel = "The graph is recovered"
    check_limit_is_one(context, panel, is_graph_recovered_from_residuals)
    count = measure_frequencies(
        context, panel, is_graph_recovered_from_responses, "I", "Type I, graph of Y"
    )
    context.check_at_least(f"{panel} from Y", count, MIN_PROBABILITY, control_probability=0.3)
