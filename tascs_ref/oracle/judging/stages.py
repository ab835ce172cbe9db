"""The whole method as a search over the branches of its stages."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tascs_ref.arrays import Matrix, Support
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.features import get_max_support_size
from tascs_ref.core.thresholds import PERFECT_FIT_RTOL
from tascs_ref.oracle.judging.answers import ReportedSelection
from tascs_ref.oracle.judging.branches import (
    REFIT_COST,
    RESELECTION_COST,
    Branch,
    BudgetExceeded,
    SearchContext,
    combine_branches,
    extend_branches,
    filter_branches,
)
from tascs_ref.oracle.judging.comparisons import Comparison
from tascs_ref.oracle.judging.features import FeatureSelection, prefetch_paths
from tascs_ref.oracle.judging.graph import iter_graphs, iter_precisions, match_graph
from tascs_ref.oracle.judging.pairs import Edges
from tascs_ref.oracle.judging.paths import iter_terminal_paths, match_path
from tascs_ref.oracle.judging.target import Target, create_targets
from tascs_ref.oracle.verdict import Verdict
from tascs_ref.rounding.arithmetic import Arithmetic
from tascs_ref.rounding.columns import BoundedData, BoundedFit, BoundedMatrix
from tascs_ref.rounding.estimates import (
    BoundedEstimates,
    bound_residuals,
    bound_targets,
)
from tascs_ref.validation.options import Options

COUNTING_BUDGET = 100
"""The search budget for each response that is matched only to count the affected ones."""


@dataclass(frozen=True)
class ResponseFit:
    """The result of steps 2 and 3 for one response."""

    support: Support
    fit: BoundedFit
    is_exact: bool


@dataclass(frozen=True)
class CompletedStage:
    """The result of steps 2 to 6."""

    supports: Sequence[Support]
    edges: Edges
    estimates: BoundedEstimates


class StageSearch:
    """The branches of the method on prepared data. Step 0 is treated as exact.

    An `iter_*` method yields every branch of some steps. A `match_*` method follows only the
    branches that agree with the candidate's reported selection.
    """

    def __init__(self, data: BoundedData, options: Options) -> None:
        self.data, self.options = data, options
        self.responses = create_targets(self.data.X, self.data.Y)
        (n, self.p), self.q = data.X.values.shape, len(self.responses)
        self.ebic = Criterion.from_options(n, self.p, options)
        self.max_size = get_max_support_size(n, self.p, options.max_features)
        self.constant_indices = np.flatnonzero(self.data.X.errors == 0)

    @classmethod
    def from_arrays(
        cls, X: Matrix, Y: Matrix, options: Options, arithmetic: Arithmetic
    ) -> StageSearch:
        """Run step 0, or raise its `Refusal`."""
        return cls(BoundedData.from_arrays(X, Y, options.intercept, arithmetic), options)

    def iter_final_targets(
        self, context: SearchContext, reported: Sequence[ReportedSelection] = ()
    ) -> Iterator[Branch[list[Target]]]:
        """Yield the possible targets of the last stage.

        If `reported` has every stage, the earlier stages must match it. If it has only the last,
        its items are searched first in each tie.
        """

        def run_stage(index: int, targets: list[Target]) -> Iterator[Branch[list[Target]]]:
            if len(reported) > 1:
                stages = self._match_stage(targets, context, reported[index], f"Stage {index + 1}")
            else:
                stages = self.iter_stages(targets, context, *reported, merge_duplicates=True)
            return (branch.map_result(self._create_next_targets) for branch in stages)

        branches = iter([Branch(self.responses)])
        for index in range(self.options.stages - 1):
            branches = extend_branches(branches, partial(run_stage, index))
        return context.charge_per_branch(branches, REFIT_COST * self.q)

    def iter_stages(
        self,
        targets: list[Target],
        context: SearchContext,
        preferred: ReportedSelection | None = None,
        *,
        merge_duplicates: bool,
    ) -> Iterator[Branch[CompletedStage]]:
        """Steps 2 to 6: yield every branch. In a tie, the items of `preferred` come first."""
        preferred = preferred or ReportedSelection(((),) * self.q, (), is_ordered=False)

        def select_graph(fits: list[ResponseFit]) -> Iterator[Branch[CompletedStage]]:
            Z = self.compute_residuals(fits)
            graphs = iter_graphs(Z, self.options, context, preferred.edges)
            return extend_branches(graphs, partial(self.iter_estimates, fits, Z))

        selections = [self.create_selection(target, merge_duplicates) for target in targets]
        selections = prefetch_paths(selections, preferred.supports, context.strict)
        factors = [
            self._select_response(j, selection, context, preferred.supports[j])
            for j, selection in enumerate(selections)
        ]
        return extend_branches(self._combine_responses(factors, context), select_graph)

    def match_supports(
        self,
        targets: list[Target],
        context: SearchContext,
        reported: ReportedSelection,
        location: str,
    ) -> Branch[Sequence[Support]]:
        """Step 2: match every support. Responses are independent, so each has its own caveats."""
        selections = [self.create_selection(target, merge_duplicates=False) for target in targets]

        def match_response(j: int, context: SearchContext) -> Branch[Sequence[Support]]:
            support, is_ordered = reported.supports[j], reported.is_ordered
            branch = match_path(
                selections[j], context, support, is_ordered, f"{location}, response {j}"
            )
            return branch.map_result(lambda _: reported.supports)

        if context.failed_response is not None:
            branch = match_response(context.failed_response, context)
            if branch.is_conclusive_failure:
                return branch

        selections = prefetch_paths(
            selections, reported.supports, context.strict, only_preferred=True
        )
        result: Branch[Sequence[Support]] = Branch(reported.supports)
        mismatches: dict[int, Verdict] = {}
        for j in range(self.q):
            if result.is_conclusive_failure:  # The rest are only counted, and cannot undo that.
                with suppress(BudgetExceeded):
                    branch = match_response(j, SearchContext(context.strict, COUNTING_BUDGET))
                    if branch.verdict is not None and branch.is_conclusive_failure:
                        mismatches[j] = branch.verdict
            elif (branch := match_response(j, context)).verdict is not None:
                result, mismatches, context.failed_response = branch, {j: branch.verdict}, j
        if result.verdict is None:
            return result
        gaps = [v.margin or 0.0 for v in mismatches.values() if v.rule == "2.2"]
        return replace(result, verdict=result.verdict.add_extent(mismatches, self.q, gaps))

    def match_edges(
        self, Z: BoundedMatrix, context: SearchContext, reported: ReportedSelection, location: str
    ) -> Branch[Edges]:
        """Step 4: match the reported edges."""
        edges, is_ordered = reported.edges, reported.is_ordered
        return match_graph(Z, self.options, context, edges, is_ordered, f"{location}, graph")

    def create_selection(self, target: Target, merge_duplicates: bool) -> FeatureSelection:
        """Return step 2 for one target."""
        return FeatureSelection(
            target, self.ebic, self.max_size, self.constant_indices, merge_duplicates
        )

    def compare_exactness(self, j: int, support: Support) -> Comparison:
        """Step 3: compare whether response j is exact on `support`."""
        return self.responses[j].compare_residual("3", support, PERFECT_FIT_RTOL)

    def fit_response(self, j: int, support: Support, is_exact: bool) -> ResponseFit:
        """Step 3: regress response j on `support`."""
        return ResponseFit(support, self.responses[j].fit_support(support), is_exact)

    def compute_residuals(self, fits: Sequence[ResponseFit]) -> BoundedMatrix:
        """Step 3: return Z."""
        return bound_residuals(self.data, [f.fit for f in fits], [f.is_exact for f in fits])

    def iter_estimates(
        self, fits: Sequence[ResponseFit], Z: BoundedMatrix, edges: Edges
    ) -> Iterator[Branch[CompletedStage]]:
        """Steps 5 and 6: complete a stage whose least-squares fits and edges are given."""
        supports, ols_fits = [f.support for f in fits], [f.fit for f in fits]

        def complete_stage(precision: Matrix) -> CompletedStage:
            estimates = BoundedEstimates(
                self.data, supports, ols_fits, precision, self.options.refit
            )
            return CompletedStage(supports, edges, estimates)

        return (branch.map_result(complete_stage) for branch in iter_precisions(Z, edges))

    def _match_stage(
        self,
        targets: list[Target],
        context: SearchContext,
        reported: ReportedSelection,
        location: str,
    ) -> Iterator[Branch[CompletedStage]]:
        """Steps 2 to 6: yield the branches that select `reported`, and the mismatches."""

        def fit_responses(supports: Sequence[Support]) -> Iterator[Branch[list[ResponseFit]]]:
            factors = [self._iter_response_fits(j, support) for j, support in enumerate(supports)]
            return self._combine_responses(factors, context)

        def select_graph(fits: list[ResponseFit]) -> Iterator[Branch[CompletedStage]]:
            Z = self.compute_residuals(fits)
            graph = self.match_edges(Z, context, reported, location)
            return extend_branches([graph], partial(self.iter_estimates, fits, Z))

        supports = self.match_supports(targets, context, reported, location)
        return extend_branches(extend_branches([supports], fit_responses), select_graph)

    def _select_response(
        self, j: int, selection: FeatureSelection, context: SearchContext, preferred_items: Support
    ) -> Iterator[Branch[ResponseFit]]:
        """Steps 2 and 3 for response j. All exact fits are duplicates: their residual is zero."""
        has_exact_fit = False

        def is_distinct(branch: Branch[ResponseFit]) -> bool:
            nonlocal has_exact_fit
            is_exact = branch.result is not None and branch.result.is_exact
            is_duplicate = is_exact and has_exact_fit
            has_exact_fit |= is_exact
            return not is_duplicate

        supports = iter_terminal_paths(selection, context, preferred_items)
        fits = extend_branches(supports, partial(self._iter_response_fits, j))
        return filter_branches(fits, is_distinct) if selection.merge_duplicates else fits

    def _iter_response_fits(self, j: int, support: Support) -> Iterator[Branch[ResponseFit]]:
        exact = self.compare_exactness(j, support)
        for is_exact in exact.values:
            yield Branch(self.fit_response(j, support, is_exact), exact.caveats)

    def _combine_responses(
        self, factors: Sequence[Iterator[Branch[ResponseFit]]], context: SearchContext
    ) -> Iterator[Branch[list[ResponseFit]]]:
        return context.charge_per_branch(combine_branches(factors), RESELECTION_COST * self.q)

    def _create_next_targets(self, stage: CompletedStage) -> list[Target]:
        """Step 7."""
        targets = bound_targets(self.data.Y, stage.estimates.Z, stage.edges)
        return create_targets(self.data.X, targets)
