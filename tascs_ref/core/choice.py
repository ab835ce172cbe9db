"""The tie rule of 2.2 and 4.4."""

from collections.abc import Mapping

from tascs_ref.arrays import Edge
from tascs_ref.core.thresholds import TIE_RTOL
from tascs_ref.core.trace import Choice


def choose_largest[T: int | Edge](scores: Mapping[T, float]) -> Choice[T]:
    """Choose the lowest index, or pair, among those tied for the largest score."""
    largest = max(scores.values())
    chosen, *ties = sorted([c for c in scores if scores[c] >= (1 - TIE_RTOL) * largest])

    # The runner-up and the margin are only recorded.
    if len(scores) == 1:
        return Choice(chosen, largest, None, None, ())
    runner_up = max([c for c in scores if c != chosen], key=scores.__getitem__)
    margin = (scores[chosen] - scores[runner_up]) / largest if largest > 0 else 0.0
    return Choice(chosen, scores[chosen], runner_up, margin, tuple(ties))
