"""An estimate of the time that the high-precision implementation needs."""

from collections import Counter
from collections.abc import Sequence

OPERATIONS_PER_UNIT = 20
"""The multiply-adds in one unit of cost. A unit takes about 20 µs."""

NEWTON_STEPS = 8
"""The typical number of Newton steps in step 5."""


def estimate_cost(
    n: int, p: int, supports: Sequence[Sequence[int]], edges: Sequence[Sequence[int]]
) -> float:
    """Return the cost of one stage that selects `supports` among p covariates, and `edges`."""
    q, degrees = len(supports), Counter(j for edge in edges for j in edge)

    def count_path_operations(column_count: int, length: int) -> int:
        """Each step scores every column, and forms two Gram matrices."""
        return sum(n * (column_count + 2 * k * (k + 4)) for k in range(1, length + 2))

    preparation = 5 * n * (p + q)
    covariates = sum(count_path_operations(p, len(support)) for support in supports)
    # A response's scale path, and its updates in step 4.4, are about as long as its degree.
    graph = sum(2 * count_path_operations(q, degrees[j]) for j in range(q))
    graph += 3 * q**2 * (len(edges) + 1)
    unknown_count = len(degrees) + len(edges)
    newton_step = unknown_count**3 // 6 + 8 * unknown_count**2 + 2 * len(degrees) ** 3
    return (preparation + covariates + graph + NEWTON_STEPS * newton_step) / OPERATIONS_PER_UNIT
