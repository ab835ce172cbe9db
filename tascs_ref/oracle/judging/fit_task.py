"""The task for a call of `fit`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.oracle.judging.answers import NUMERIC_FIELDS, FitAnswer, parse_fit_answer
from tascs_ref.oracle.judging.branches import (
    Branch,
    ExpectedRefusal,
    SearchContext,
    extend_branches,
    find_successful_branch,
)
from tascs_ref.oracle.judging.comparisons import Caveats
from tascs_ref.oracle.judging.graph import iter_graphs
from tascs_ref.oracle.judging.numbers import compare_arrays
from tascs_ref.oracle.judging.stages import CompletedStage, ResponseFit, StageSearch
from tascs_ref.oracle.judging.task import AcceptedAnswer, Check
from tascs_ref.oracle.verdict import create_mismatch
from tascs_ref.preprocessing.dependence import has_dependent_responses
from tascs_ref.rounding.arithmetic import Arithmetic
from tascs_ref.rounding.columns import BoundedMatrix
from tascs_ref.validation.options import Options


class FitTask:
    """A call of `fit`."""

    def __init__(self, arithmetic: Arithmetic, X: Matrix, Y: Matrix, **options: Any) -> None:
        self.search = StageSearch.from_arrays(X, Y, Options(**options), arithmetic)
        self.X, self.Y = X, Y

    def iter_answers(
        self, context: SearchContext, merge_duplicates: bool
    ) -> Iterator[Branch[AcceptedAnswer]]:
        """Yield every answer and refusal."""
        run_last_stage = partial(
            self.search.iter_stages, context=context, merge_duplicates=merge_duplicates
        )
        for branch in extend_branches(self.search.iter_final_targets(context), run_last_stage):
            yield branch.map_result(_create_accepted_answer)
        if has_dependent_responses(self.X, self.Y, self.search.options):  # An optional refusal.
            yield Branch(refusal=ExpectedRefusal("4", "the responses are linearly dependent"))

    def create_checks(self, answer: object) -> list[Check]:
        """Return the checks. Only the supports depend on earlier stages, and determine the rest."""
        search = self.search
        checker = _FitChecker(
            search, parse_fit_answer(answer, search.p, search.q, search.options.stages)
        )
        return [
            checker.check_supports,
            checker.check_eligibility,
            checker.check_exactness,
            checker.check_edges,
            checker.check_estimates,
        ]


def _create_accepted_answer(stage: CompletedStage) -> AcceptedAnswer:
    arrays = {name: getattr(stage.estimates, name) for name in NUMERIC_FIELDS}
    selections = {"supports": list(map(sorted, stage.supports)), "edges": sorted(stage.edges)}
    return AcceptedAnswer(
        selections | {name: array.value for name, array in arrays.items()},
        {name: array.error for name, array in arrays.items()},
    )


class _FitChecker:
    """The checks of one answer. Each assumes that the preceding checks passed."""

    def __init__(self, search: StageSearch, answer: FitAnswer) -> None:
        self.search, self.answer, self.final = search, answer, answer.selections[-1]
        self.location = f"Stage {search.options.stages}"
        self.is_exact = np.isposinf(answer.precision.diagonal()).tolist()

    @cached_property
    def fits(self) -> list[ResponseFit]:
        """The least-squares fits on the reported supports."""
        supports = enumerate(self.final.supports)
        return [self.search.fit_response(j, support, self.is_exact[j]) for j, support in supports]

    @cached_property
    def Z(self) -> BoundedMatrix:
        """The residuals of `fits`."""
        return self.search.compute_residuals(self.fits)

    def check_supports(self, context: SearchContext) -> Branch[Any]:
        """Step 2: some branch of the earlier stages must lead to the final supports."""
        matches = extend_branches(
            self.search.iter_final_targets(context, self.answer.selections),
            lambda targets: [
                self.search.match_supports(targets, context, self.final, self.location)
            ],
        )
        branch = find_successful_branch(matches).require_result("An earlier stage")
        if branch.verdict is None or len(self.answer.selections) == self.search.options.stages:
            return branch
        hint = "It may have diverged earlier: an answer with `stages` would show where."
        verdict = replace(branch.verdict, message=f"{branch.verdict.message} {hint}")
        return replace(branch, verdict=verdict)

    def check_eligibility(self, _: SearchContext) -> Branch[Any]:
        """Rule 2.1, which holds on every branch, even if `check_supports` was undecided."""
        max_size = self.search.max_size
        for j, support in enumerate(self.final.supports):
            if len(support) > max_size or np.isin(support, self.search.constant_indices).any():
                location = f"{self.location}, response {j}"
                expected = f"selects at most {max_size} covariates, none of them constant"
                return Branch(verdict=create_mismatch("2.1", location, expected, f"has {support}"))
        return Branch()

    def check_exactness(self, _: SearchContext) -> Branch[Any]:
        """Step 3: a response has infinite precision, and no edge, exactly if it is exact."""
        connected_responses = {j for edge in self.final.edges for j in edge}
        caveats: Caveats = frozenset()
        for j, is_exact in enumerate(self.is_exact):
            exact = self.search.compare_exactness(j, self.final.supports[j])
            caveats |= exact.caveats
            if is_exact not in exact.values:
                expected = "finds it not exact" if is_exact else "finds it exact"
                actual = f"has precision[{j}, {j}] = {self.answer.precision[j, j]:g}"
            elif is_exact and j in connected_responses:
                expected, actual = "gives an exact response no edge", "does"
            else:
                continue
            verdict = create_mismatch("3", f"{self.location}, response {j}", expected, actual)
            return Branch(None, caveats, verdict=verdict)
        return Branch()

    def check_edges(self, context: SearchContext) -> Branch[Any]:
        """Step 4: the residuals must lead to the final edges."""
        branch = self.search.match_edges(self.Z, context, self.final, self.location)
        if branch.verdict is not None:
            # The first branch of a search consumes no budget.
            likeliest = next(iter_graphs(self.Z, self.search.options, context, self.final.edges))
            wrong_edges = set(self.final.edges).symmetric_difference(likeliest.result or ())
            if responses := {j for edge in wrong_edges for j in edge}:
                return replace(branch, verdict=branch.verdict.add_extent(responses, self.search.q))
        return branch

    def check_estimates(self, _: SearchContext) -> Branch[Any]:
        """Steps 3, 5 and 6: every number must be within its error bound."""
        branch = find_successful_branch(
            self.search.iter_estimates(self.fits, self.Z, self.final.edges)
        )
        if branch.result is None:
            return branch.require_result(self.location)
        rules = ("6" if self.search.options.refit == "gls" else "3", "0.3", "5")
        arrays = {
            name: (rule, getattr(branch.result.estimates, name), getattr(self.answer, name))
            for name, rule in zip(NUMERIC_FIELDS, rules, strict=True)
        }
        return Branch(verdict=compare_arrays(arrays))
