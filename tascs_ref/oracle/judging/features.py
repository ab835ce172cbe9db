"""Step 2, with every decision that rounding allows."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tascs_ref.arrays import IndexArray, Support
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.thresholds import PERFECT_FIT_RTOL, TIE_RTOL
from tascs_ref.oracle.judging.comparisons import Caveats, Comparison, compare_at_most
from tascs_ref.oracle.judging.paths import (
    Transition,
    create_ebic_transition,
    find_top_candidates,
    sort_tied_candidates,
)
from tascs_ref.oracle.judging.target import ScoreEstimate, Target, estimate_scores
from tascs_ref.rounding.arithmetic import Arithmetic
from tascs_ref.rounding.columns import BoundedFit, compute_norm
from tascs_ref.rounding.criterion import bound_ebic_error

DUPLICATE_ERROR_FACTOR = 1.25
"""The ratio by which the error bounds of duplicate columns may differ, through rounding."""

BATCH_SIZE = 128
"""The most residuals in one matrix product. It bounds the memory of the scores."""


@dataclass
class FeatureSelection:
    """The transitions of the sequential lasso for one target.

    Attributes:
        target: The target, and the columns to select from.
        ebic: The criterion.
        max_size: The length at which a path stops.
        excluded_indices: The columns that are never eligible.
        merge_duplicates: Whether to search only one of several tied columns that give the same
            residual. That is sufficient if later steps use only the residual.
        prefetched: Transitions that `prefetch_paths` has started to compute. Each is used once.
    """

    target: Target
    ebic: Criterion
    max_size: int
    excluded_indices: IndexArray
    merge_duplicates: bool
    prefetched: dict[Support, Iterator[Transition[int]]] = field(default_factory=dict)

    item_name = "covariate"
    choice_rule = "2.2"

    def compute_scores(self, path: Support, items: Sequence[int]) -> tuple[list[float], Caveats]:
        """Return |x'r| for each column in `items`."""
        fit, caveats = self.target.fit_clamped(path)
        return self.target.compute_products(fit, items).tolist(), caveats

    def iter_transitions(
        self, path: Support, preferred_items: Collection[int], strict: bool
    ) -> Iterator[Transition[int]]:
        """Return every transition from `path`, the likeliest first."""
        if prefetched := self.prefetched.pop(path, None):
            return prefetched
        (estimate,) = estimate_scores([self.target], [path])
        return self.create_transitions(path, estimate, preferred_items, strict)

    def create_transitions(
        self, path: Support, estimate: ScoreEstimate, preferred_items: Collection[int], strict: bool
    ) -> Iterator[Transition[int]]:
        """Rule 2.1: stop, or continue with rules 2.2 to 2.4.

        This is not a generator, which would keep the p values of `estimate` while it is suspended.
        """
        if len(path) == self.max_size:
            return iter([Transition("stop", None, "2.1", f"the cap is {self.max_size}")])
        if len(path) + len(self.excluded_indices) == len(self.target.columns.errors):
            return iter([Transition("stop", None, "2.1", "no covariate is still eligible")])
        perfect = self.target.compare_residual("2.1", path, PERFECT_FIT_RTOL)
        groups: list[Iterable[Transition[int]]] = [
            [Transition("stop", None, "2.1", "the fit is perfect")]
            if is_perfect
            else self._propose_columns(
                path, self._list_candidates(path, estimate, preferred_items, strict)
            )
            for is_perfect in perfect.values
        ]
        return (transition.add_caveats(perfect.caveats) for group in groups for transition in group)

    def _list_candidates(
        self, path: Support, estimate: ScoreEstimate, preferred_items: Collection[int], strict: bool
    ) -> list[int]:
        """Rule 2.2: return each column that may have the top score. This modifies `estimate`."""
        fit, columns = self.target.fit_clamped(path)[0], self.target.columns
        estimates = estimate.scores
        estimates[self.excluded_indices] = estimates[list(path)] = -np.inf
        # The estimates only rule out the columns that are far from the top, whatever their error.
        max_error = (
            estimate.error + self.target.bound_products(fit, columns.max_error) / estimate.unit
        )
        cutoff = (1 - TIE_RTOL) * (estimates.item(estimates.argmax()) - max_error) - max_error
        (near,) = (estimates >= max(cutoff, 0)).nonzero()
        if len(near) == 1:
            return list(near.tolist())
        scores = self.target.compute_products(fit, near)
        errors = self.target.bound_products(fit, columns.errors[near])
        tied = find_top_candidates(scores - errors, scores + errors, strict)
        return sort_tied_candidates(near[tied].tolist(), scores[tied].tolist(), preferred_items)

    def _propose_columns(self, path: Support, candidates: list[int]) -> Iterator[Transition[int]]:
        """Rule 2.3: stop at each candidate that may be collinear, and try each that may not be."""
        before, score_caveats = self.target.fit_clamped(path)
        searched: list[tuple[BoundedFit, Caveats]] = []
        for column in candidates:
            collinear = self.target.compare_collinearity("2.3", path, column)
            for is_collinear in collinear.values:
                caveats = score_caveats | collinear.caveats
                if is_collinear:
                    yield Transition("stop", column, "2.3", "it is collinear", caveats)
                    continue
                after, fit_caveats = self.target.fit_clamped((*path, column), before.norm)
                caveats |= fit_caveats
                if self.merge_duplicates and any(
                    is_duplicate_fit(after, fit) and caveats <= known for fit, known in searched
                ):
                    continue
                searched.append((after, caveats))
                for transition in self._decide_column((*path, column), before, after):
                    yield transition.add_caveats(caveats)

    def _decide_column(
        self, trial_path: Support, before: BoundedFit, after: BoundedFit
    ) -> Iterator[Transition[int]]:
        """Rule 2.4: accept the last column of `trial_path` if the fit is perfect or EBIC falls."""
        column = trial_path[-1]
        perfect = self.target.compare_residual("2.4", trial_path, PERFECT_FIT_RTOL)
        if perfect.is_certain:
            yield Transition("accept", column, "2.4", "it makes the fit perfect", perfect.caveats)
            return
        arithmetic = self.target.columns.arithmetic
        change, error = bound_ebic_change(self.ebic, before, after, len(trial_path), arithmetic)
        decreases = compare_at_most(change, error, 0) if after.norm else Comparison((True,))
        for accepted in (perfect | decreases).values:
            transition = create_ebic_transition(column, "2.4", accepted, change, error)
            yield transition.add_caveats(perfect.caveats)


def prefetch_paths[S: FeatureSelection](
    selections: Sequence[S],
    preferred_items: Sequence[Collection[int]],
    strict: bool,
    only_preferred: bool = False,
) -> list[S]:
    """Return equivalent selections whose likeliest paths are already computed.

    The selections share their columns, and advance together, so that one matrix product scores a
    step of all of them. A search that leaves those paths needs a product for each step.
    If `only_preferred`, a path ends at the first item that is not among its `preferred_items`.
    """
    copies = [replace(selection, prefetched={}) for selection in selections]
    for batch in itertools.batched(range(len(selections)), BATCH_SIZE, strict=False):
        paths: dict[int, Support] = dict.fromkeys(batch, ())
        while paths:
            estimates = estimate_scores([selections[j].target for j in paths], list(paths.values()))
            for j, estimate in zip(list(paths), estimates, strict=True):
                path, preferred = paths.pop(j), preferred_items[j]
                transitions = selections[j].create_transitions(path, estimate, preferred, strict)
                first = next(transitions)
                copies[j].prefetched[path] = itertools.chain([first], transitions)
                is_followed = first.item in preferred or not only_preferred
                if first.action == "accept" and first.item is not None and is_followed:
                    paths[j] = *path, first.item
    return copies


def bound_ebic_change(
    ebic: Criterion, before: BoundedFit, after: BoundedFit, k: int, arithmetic: Arithmetic
) -> tuple[float, float]:
    """Return the change in EBIC on adding the k-th column, and its error bound.

    The bound is one-sided, in the direction that could reverse the sign of the change. It is
    infinite for an increase if the new RSS may be zero.
    """
    rss = before.norm**2
    change = float(ebic(after.norm**2, k) - ebic(rss, k - 1))
    if change < 0:
        log_norm_error = math.log1p(after.relative_error)
    elif after.relative_error < 1:
        log_norm_error = -math.log1p(-after.relative_error)
    else:
        log_norm_error = math.inf
    error = 2 * ebic.n * (log_norm_error - math.log1p(-before.relative_error))
    return change, error + 2 * bound_ebic_error(ebic, rss, k, arithmetic)


def is_duplicate_fit(fit: BoundedFit, other: BoundedFit) -> bool:
    """Return True if the error bound of `other` covers every residual that `fit` allows."""
    distance = compute_norm(other.residual - fit.residual)
    return distance + fit.error <= DUPLICATE_ERROR_FACTOR * other.error
