"""Step 4: graph selection by sequential scaled pairwise selection.

The supplement defers to Jiang and Chen (2016), so the step is reconstructed. A zero column stands
for an exact response: it takes no part, and m counts the other columns.
"""

import math
from collections.abc import Iterable

import numpy as np

from tascs_ref.arrays import Edge, Matrix
from tascs_ref.core.choice import choose_largest
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.errors import DependentResponses
from tascs_ref.core.features import is_collinear, run_sequential_lasso
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO, TIE_RTOL
from tascs_ref.core.trace import Graph, Path, Scale, Step, Stop
from tascs_ref.kernels.columns import scale_columns
from tascs_ref.kernels.pair_scores import PairScores
from tascs_ref.kernels.projection import create_empty_fit
from tascs_ref.validation.options import Options


def select_edges(Z: Matrix, options: Options) -> Graph:
    """Select edges among the columns of Z (n, q)."""
    n, m = len(Z), int(Z.any(axis=0).sum())
    if m < 2:
        return Graph(Path((), Stop.NO_CANDIDATE))
    U = scale_columns(Z)  # 4.1: u'u = n.
    scales = estimate_scales(U, options)
    ebic = Criterion.from_options(n * m, m * (m - 1), options)
    return Graph(select_pairs(U, scales, ebic), scales)


def estimate_scales(U: Matrix, options: Options) -> tuple[Scale, ...]:
    """Rule 4.2: estimate each τ̂_j² by running step 2 for u_j on the other m - 1 columns."""
    responses, exact = np.flatnonzero(U.any(axis=0)), np.flatnonzero(~U.any(axis=0))
    n, m = len(U), len(responses)
    ineligible = np.column_stack([responses, np.tile(exact, (m, 1))])  # u_j and the zero columns.
    ebic = Criterion.from_options(n, m - 1, options)
    paths = run_sequential_lasso(U, U[:, responses], ineligible, ebic, cap=min(m - 1, n // 2))

    scales = []
    for j, path in zip(responses.tolist(), paths, strict=True):
        last = path.steps[-1]  # There is one, as u_j ≠ 0 and the cap is at least 1.
        rss = last.rss_after if last.accepted and last.rss_after is not None else last.rss_before
        if rss / n <= MIN_VARIANCE_RATIO:
            evidence = f"τ² = {rss / n:.1e} is at most {MIN_VARIANCE_RATIO:g} in rule 4.2"
            raise DependentResponses([j, *path.selected], evidence)
        scales.append(Scale(j, rss / n, path))
    return tuple(scales)


def select_pairs(U: Matrix, scales: tuple[Scale, ...], ebic: Criterion) -> Path[Edge]:
    """Rules 4.3 to 4.5: add pairs to the pooled regression while EBIC falls."""
    W = np.zeros_like(U)
    for scale in scales:
        W[:, scale.response] = U[:, scale.response] / math.sqrt(scale.variance)

    # 4.3: fits[j] regresses w_j on the columns t_j of U. With no edges, t_j = ∅ and r_j = w_j.
    fits = [create_empty_fit(W, j) for j in range(W.shape[1])]
    rss = [float(fit.rss) for fit in fits]
    rss_before, before = math.fsum(rss), ebic.evaluate_graph(rss, edge_count=0)
    scores = PairScores(compute_score_terms(W.T, U), nodes=U.any(axis=0), tie_rtol=TIE_RTOL)
    steps: list[Step[Edge]] = []

    # 4.4: propose the eligible pair j < k with the largest score, or stop if there is none.
    # `top_scores` omits only the pairs that are neither first, second nor tied with the first.
    while top_scores := scores.compute_top_scores():
        choice = choose_largest(top_scores)
        j, k = choice.candidate
        for endpoint, other in (j, k), (k, j):
            fit = fits[endpoint].add_column(U, other)
            if is_collinear(fit) or fit.rss <= MIN_VARIANCE_RATIO * fit.target_rss:
                evidence = f"the proposed edge {j, k} is collinear or leaves no variance"
                raise DependentResponses([endpoint, *fit.support], evidence)
            fits[endpoint], rss[endpoint] = fit, float(fit.rss)

        # 4.5: accept if EBIC strictly falls.
        rss_after, after = math.fsum(rss), ebic.evaluate_graph(rss, len(steps) + 1)
        steps.append(Step(choice, rss_before, rss_after, before, after, accepted=after < before))
        if not steps[-1].accepted:
            return Path.of(steps, Stop.EBIC, ebic.gamma)
        rss_before, before = rss_after, after

        # For 4.4: a pair is eligible if it is absent, and both ends have under ⌊n/2⌋ neighbours.
        scores.exclude_pair(j, k)
        for endpoint in j, k:
            scores.set_terms(endpoint, compute_score_terms(fits[endpoint].residual, U))
            if len(fits[endpoint].support) >= len(U) // 2:
                scores.exclude_node(endpoint)

    is_complete = len(steps) == math.comb(len(scales), 2)
    return Path.of(steps, Stop.NO_CANDIDATE if is_complete else Stop.CAP, ebic.gamma)


def compute_score_terms(residuals: Matrix, U: Matrix) -> Matrix:
    """Rule 4.4: return T_jk = (u_k'r_j)²/n for each row r_j. The score of (j, k) is T_jk + T_kj."""
    return np.asarray((residuals @ U) ** 2 / len(U))


def list_neighbours(q: int, edges: Iterable[Edge]) -> list[list[int]]:
    """Return t_j, the neighbours of each of q responses."""
    neighbours: list[list[int]] = [[] for _ in range(q)]
    for j, k in edges:
        neighbours[j].append(k)
        neighbours[k].append(j)
    return neighbours
