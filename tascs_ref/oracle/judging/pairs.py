"""Steps 4.3 to 4.5, with every decision that rounding allows."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tascs_ref.arrays import Edge, Matrix, Support
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO, TIE_RTOL
from tascs_ref.oracle.judging.comparisons import Caveats, Comparison, compare_at_most
from tascs_ref.oracle.judging.paths import (
    Transition,
    create_ebic_transition,
    find_top_candidates,
    sort_tied_candidates,
)
from tascs_ref.oracle.judging.target import Target
from tascs_ref.rounding.columns import BoundedFit
from tascs_ref.rounding.criterion import bound_ebic_error
from tascs_ref.validation.options import Options

type Edges = tuple[Edge, ...]


@dataclass(frozen=True)
class NodeFit:
    """The regression of w_j = u_j/τ_j on the neighbours of response j, with residual r_j.

    Attributes:
        neighbours: The neighbours t_j.
        rss: ‖r_j‖².
        rss_error: The error bound of `rss`.
        fit: The regression of u_j, whose residual is τ_j r_j.
        caveats: The caveats of these bounds.
    """

    neighbours: Support
    rss: float
    rss_error: float
    fit: BoundedFit
    caveats: Caveats


class PairSelection:
    """The transitions of the pooled regression.

    `targets` and `scale_fits` map each response j that is not exact to u_j, and to the fit
    that defines τ_j. The selection keeps the fits of the last path that it was asked about, so
    that a step to an adjacent path costs O(nq), and not O(q²).
    """

    item_name = "edge"
    choice_rule = "4.4"

    def __init__(
        self, targets: Mapping[int, Target], scale_fits: Mapping[int, BoundedFit], options: Options
    ) -> None:
        self.targets, self.scale_fits = targets, scale_fits
        U, m = next(iter(targets.values())).columns, len(targets)
        self.n, self.q = U.values.shape
        self.arithmetic = U.arithmetic
        self.ebic = Criterion.from_options(self.n * m, m * (m - 1), options)
        self._path: Edges = ()
        self._nodes: dict[int, NodeFit] = {}
        self._caveats: dict[int, Caveats] = {}
        self._rss = np.zeros((2, self.q))
        self._scores = PairScoreBounds(self.q)
        for j in targets:
            self._set_neighbours(j, ())

    def compute_scores(self, path: Edges, items: Sequence[Edge]) -> tuple[list[float], Caveats]:
        """Return ((u_k'r_j)² + (u_j'r_k)²)/n for each pair, or 0 if it has an exact response."""

        def compute_term(j: int, k: int) -> float:
            if j not in self.targets or k not in self.targets:
                return 0.0
            product = self.targets[k].y @ self._nodes[j].fit.residual
            return float(product / self.scale_fits[j].norm) ** 2

        caveats = self._set_path(path)
        return [compute_term(j, k) + compute_term(k, j) for j, k in items], caveats

    def iter_transitions(
        self, path: Edges, preferred_items: Collection[Edge], strict: bool
    ) -> Iterator[Transition[Edge]]:
        """Rule 4.4: propose each pair that may have the top score, and refuse a dependent one."""
        self._set_path(path)
        pairs = self._scores.find_top_pairs(strict)
        scores, node_caveats = self.compute_scores(path, pairs)
        if not pairs:
            yield Transition("stop", None, "4.4", "no pair is still eligible", node_caveats)
        # The selection moves to other paths while this generator is suspended.
        nodes = {j: self._nodes[j] for pair in pairs for j in pair}
        other_totals = np.delete(self._rss, list(nodes), axis=1).sum(axis=1).tolist()

        for j, k in sort_tied_candidates(pairs, scores, preferred_items):
            dependent = self._compare_dependence(j, nodes[j].neighbours, k)
            dependent |= self._compare_dependence(k, nodes[k].neighbours, j)
            caveats = node_caveats | dependent.caveats
            for is_dependent in dependent.values:
                if is_dependent:
                    reason = f"the edge {j, k} is collinear or leaves no variance"
                    yield Transition("refuse", (j, k), "4.4", reason, caveats)
                    continue
                for transition in self._decide_pair(nodes, (j, k), len(path), *other_totals):
                    yield transition.add_caveats(caveats)

    def _compare_dependence(self, j: int, neighbours: Support, k: int) -> Comparison:
        """Compare whether u_k is collinear with `neighbours`, or leaves u_j no variance."""
        target = self.targets[j]
        collinear = target.compare_collinearity("4.4", neighbours, k)
        if collinear.is_certain:
            return collinear
        rtol = math.sqrt(MIN_VARIANCE_RATIO)
        return collinear | target.compare_residual("4.4", (*neighbours, k), rtol)

    def _decide_pair(
        self,
        nodes: Mapping[int, NodeFit],
        pair: Edge,
        edge_count: int,
        other_rss: float,
        other_error: float,
    ) -> Iterator[Transition[Edge]]:
        """Rule 4.5: accept `pair` if the pooled EBIC falls. `other_*` are sums outside `nodes`."""
        trials = {j: self.fit_node(j, (*nodes[j].neighbours, k)) for j, k in (pair, pair[::-1])}
        before = other_rss + math.fsum(node.rss for node in nodes.values())
        after = other_rss + math.fsum(node.rss for node in {**nodes, **trials}.values())
        size = 2 * (edge_count + 1)
        change = float(self.ebic(after, size) - self.ebic(before, size - 2))

        # The errors of the other responses are the same before and after, so they nearly cancel.
        pair_error = sum(trials[j].rss_error + nodes[j].rss_error for j in pair)
        total_error = other_error + sum(node.rss_error for node in nodes.values())
        error = self.ebic.n * (pair_error + total_error * abs(1 - after / before)) / after
        error += 2 * bound_ebic_error(self.ebic, before, size, self.arithmetic)
        caveats = trials[pair[0]].caveats | trials[pair[1]].caveats
        for accepted in compare_at_most(change, error, 0).values:
            yield create_ebic_transition(pair, "4.5", accepted, change, error).add_caveats(caveats)

    def _set_path(self, path: Edges) -> Caveats:
        """Remove and add edges until the fits are those of `path`. Return all their caveats."""
        while self._path != path[: len(self._path)]:
            for j in self._path[-1]:
                self._set_neighbours(j, self._nodes[j].neighbours[:-1])
            self._path = self._path[:-1]
        for pair in path[len(self._path) :]:
            for j, k in pair, pair[::-1]:
                self._set_neighbours(j, (*self._nodes[j].neighbours, k))
        self._path = path
        return frozenset().union(*filter(None, self._caveats.values()))

    def _set_neighbours(self, j: int, neighbours: Support) -> None:
        self._nodes[j] = node = self.fit_node(j, neighbours)
        self._caveats[j], self._rss[:, j] = node.caveats, (node.rss, node.rss_error)
        self._scores.set_terms(j, self.bound_score_terms(j, node))

    def fit_node(self, j: int, neighbours: Support) -> NodeFit:
        """Rule 4.3: regress w_j on `neighbours`."""
        fit, caveats = self.targets[j].fit_clamped(neighbours)
        scale_fit = self.scale_fits[j]
        rss = self.n * (fit.norm / scale_fit.norm) ** 2
        rss_error = 2 * rss * (fit.relative_error + scale_fit.relative_error) if rss else 0.0
        return NodeFit(neighbours, rss, rss_error, fit, caveats)

    def bound_score_terms(self, j: int, node: NodeFit) -> Matrix:
        """Return (2, q) lower and upper bounds on (u_k'r_j)²/n, or -∞ where k may not join t_j."""
        target, scale_fit = self.targets[j], self.scale_fits[j]
        products = target.compute_products(node.fit)
        errors = (
            target.bound_products(node.fit, target.columns.errors)
            + products * scale_fit.relative_error
        )
        bounds = (np.maximum([products - errors, products + errors], 0) / scale_fit.norm) ** 2
        has_max_degree = len(node.neighbours) >= self.n // 2
        bounds[:, slice(None) if has_max_degree else [j, *node.neighbours]] = -np.inf
        return bounds


class PairScoreBounds:
    """Lower and upper bounds on the scores T_jk + T_kj, for a T whose rows change one at a time.

    No pair's upper bound exceeds the `row_limits` of both its ends. A change to row j keeps that
    true by recomputing limit j alone. The others may become too high, until they are looked at.
    """

    def __init__(self, q: int) -> None:
        self.lower, self.upper = self.terms = np.full((2, q, q), -np.inf)
        self.row_limits = np.full(q, -np.inf)

    def set_terms(self, j: int, bounds: Matrix) -> None:
        """Replace the (2, q) bounds on row j of T. A pair with a term of -∞ is not eligible."""
        self.terms[:, j] = bounds
        self.row_limits[j] = (self.upper[j] + self.upper[:, j]).max()

    def find_top_pairs(self, strict: bool) -> list[Edge]:
        """Return the eligible pairs that may be chosen, in lexicographic order."""
        while True:
            top = self.row_limits.argmax()
            limit = (self.upper[top] + self.upper[:, top]).max()
            if limit >= self.row_limits[top]:
                break
            self.row_limits[top] = limit
        cutoff = (1 - TIE_RTOL) * max((self.lower[top] + self.lower[:, top]).max(), 0)
        (rows,) = (self.row_limits >= cutoff).nonzero()
        row_indices, columns = (self.upper[rows] + self.upper.T[rows] >= cutoff).nonzero()
        ends = zip(rows[row_indices].tolist(), columns.tolist(), strict=True)
        if not (pairs := sorted({(min(pair), max(pair)) for pair in ends})):
            return []
        j, k = np.transpose(pairs)
        lower, upper = self.terms[:, j, k] + self.terms[:, k, j]
        return [pairs[index] for index in find_top_candidates(lower, upper, strict)]
