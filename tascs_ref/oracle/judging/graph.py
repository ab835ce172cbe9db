"""Steps 4 and 5: every graph and precision matrix that given residuals may lead to."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tascs_ref.arrays import Edge, Matrix, Support
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.features import get_max_support_size
from tascs_ref.core.precision import estimate_correlation_precision
from tascs_ref.core.thresholds import MIN_VARIANCE_RATIO
from tascs_ref.oracle.judging.branches import (
    REFIT_COST,
    Branch,
    ExpectedRefusal,
    SearchContext,
    combine_branches,
    extend_branches,
    find_successful_branch,
)
from tascs_ref.oracle.judging.comparisons import Caveat, Comparison, compare_with_threshold
from tascs_ref.oracle.judging.features import FeatureSelection, prefetch_paths
from tascs_ref.oracle.judging.pairs import Edges, PairSelection
from tascs_ref.oracle.judging.paths import Transition, iter_terminal_paths, match_path
from tascs_ref.oracle.judging.target import ScoreEstimate, create_targets
from tascs_ref.oracle.verdict import create_mismatch
from tascs_ref.rounding.arithmetic import FLOAT64
from tascs_ref.rounding.columns import BoundedFit, BoundedMatrix, compute_column_scales
from tascs_ref.rounding.equations import DIVERGENCE_LIMIT, PrecisionEquations
from tascs_ref.rounding.estimates import compute_precision_sensitivity
from tascs_ref.validation.options import Options

UNDETECTED_EXACTNESS = Caveat(True, "rounding can hide that a response is exact")
UNDETECTED_DIVERGENCE = Caveat(True, "rounding can hide that the precision matrix is undefined")
UNSOLVED_EQUATIONS = Caveat(True, "the reference's precision matrix does not solve its equations")


class ScaleSelection(FeatureSelection):
    """Step 4.2: the sequential lasso of one standardised residual on the others."""

    def compare_variance(self, path: Support) -> Comparison:
        """Compare τ² ≤ MIN_VARIANCE_RATIO, for the residual variance τ² after `path`."""
        return self.target.compare_residual("4.2", path, math.sqrt(MIN_VARIANCE_RATIO))

    def create_transitions(
        self, path: Support, estimate: ScoreEstimate, preferred_items: Collection[int], strict: bool
    ) -> Iterator[Transition[int]]:
        """Stop once a refusal is certain: RSS only falls, and would become all rounding error."""
        dependent = self.compare_variance(path)
        if dependent.is_certain:
            return iter([Transition("stop", None, "4.2", "no variance is left", dependent.caveats)])
        transitions = super().create_transitions(path, estimate, preferred_items, strict)
        return (transition.add_caveats(dependent.caveats) for transition in transitions)


def iter_graphs(
    Z: BoundedMatrix, options: Options, context: SearchContext, preferred_edges: Edges = ()
) -> Iterator[Branch[Edges]]:
    """Step 4: yield a branch for each possible graph or refusal."""
    if np.count_nonzero(Z.errors) < 2:
        return iter([Branch(())])
    return extend_branches(
        iter_pair_selections(Z, options, context),
        lambda selection: iter_terminal_paths(selection, context, preferred_edges),
    )


def match_graph(
    Z: BoundedMatrix,
    options: Options,
    context: SearchContext,
    reported: Edges,
    is_ordered: bool,
    location: str,
) -> Branch[Edges]:
    """Step 4: return a branch that selects the `reported` edges, or else the likeliest mismatch."""
    if np.count_nonzero(Z.errors) < 2:
        if not reported:
            return Branch(reported)
        expected = "has no edges (fewer than two responses are not exact)"
        return Branch(verdict=create_mismatch("4", location, expected, f"has {reported[0]}"))
    matches = extend_branches(
        iter_pair_selections(Z, options, context),
        lambda selection: [match_path(selection, context, reported, is_ordered, location)],
    )
    return find_successful_branch(matches).require_result(location)


def create_scale_selections(Z: BoundedMatrix, options: Options) -> dict[int, ScaleSelection]:
    """Steps 4.1 and 4.2: return the selection of each response that is not exact."""
    U = Z.standardise_columns()
    n, m = len(U.values), int(np.count_nonzero(U.errors))
    ebic, max_size = Criterion.from_options(n, m - 1, options), get_max_support_size(n, m - 1, None)
    exact_indices = np.flatnonzero(U.errors == 0)
    return {
        j: ScaleSelection(
            target, ebic, max_size, np.append(exact_indices, j), merge_duplicates=True
        )
        for j, target in enumerate(create_targets(U, U))
        if U.errors[j]
    }


def iter_pair_selections(
    Z: BoundedMatrix, options: Options, context: SearchContext
) -> Iterator[Branch[PairSelection]]:
    """Yield the pooled regression for each possible combination of scales."""
    selections = create_scale_selections(Z, options)
    targets = {j: selection.target for j, selection in selections.items()}
    prefetched = prefetch_paths(list(selections.values()), [()] * len(targets), context.strict)

    def iter_scale_fits(j: int, selection: ScaleSelection) -> Iterator[Branch[BoundedFit]]:
        def check_variance(path: Support) -> Iterator[Branch[BoundedFit]]:
            dependent = selection.compare_variance(path)
            for is_dependent in dependent.values:
                if is_dependent:
                    reason = f"responses {path} leave response {j} no variance"
                    yield Branch(None, dependent.caveats, ExpectedRefusal("4.2", reason))
                else:
                    fit, caveats = selection.target.fit_clamped(path)
                    yield Branch(fit, dependent.caveats | caveats)

        return extend_branches(iter_terminal_paths(selection, context), check_variance)

    combinations = combine_branches(list(map(iter_scale_fits, targets, prefetched, strict=True)))
    for branch in context.charge_per_branch(combinations, REFIT_COST * len(selections)):
        yield branch.map_result(
            lambda fits: PairSelection(targets, dict(zip(targets, fits, strict=True)), options)
        )


def iter_precisions(Z: BoundedMatrix, edges: Sequence[Edge]) -> Iterator[Branch[Matrix]]:
    """Step 5: yield Ω̂, or the refusal, or both if the threshold is within rounding error.

    The reference's solver supplies only a guess, which is discarded unless it solves the equations.
    """
    if Z.errors[~Z.values.any(axis=0)].any():
        refusal = ExpectedRefusal("5", "a residual is zero")
        yield Branch(None, frozenset([UNDETECTED_EXACTNESS]), refusal)
        return
    equations = PrecisionEquations.from_residuals(
        Z.values, edges, FLOAT64.compute_relative_error(len(Z.values))
    )
    omega = equations.find_solution(guess=estimate_correlation_precision(Z.values, edges))
    if omega is None:
        refusal = ExpectedRefusal("5", "the likelihood has no maximum")
        yield Branch(None, frozenset([UNSOLVED_EQUATIONS]), refusal)
        return
    sd, is_exact = compute_column_scales(Z.values), Z.errors == 0
    precision = omega / np.outer(sd, sd)
    precision[is_exact, is_exact] = np.inf
    j = int(omega.diagonal().argmax())
    variance = 1 / omega[j, j]
    error = variance * compute_precision_sensitivity(Z, precision)[j]
    dependent = compare_with_threshold("5", variance, error, MIN_VARIANCE_RATIO)
    refusal = ExpectedRefusal("5", f"the precision of response {j} exceeds the limit")

    has_diverged = omega[j, j] >= DIVERGENCE_LIMIT
    if has_diverged and not dependent.is_certain:  # There is no Ω̂ to compare an answer with.
        yield Branch(None, dependent.caveats | {UNDETECTED_DIVERGENCE}, refusal)
        return
    for is_dependent in dependent.values:
        if is_dependent:
            yield Branch(None, dependent.caveats, refusal)
        else:
            yield Branch(precision, dependent.caveats)
