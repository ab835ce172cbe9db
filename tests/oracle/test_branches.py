"""Comparisons, branches and the path search, on inputs that can be checked by hand."""

from dataclasses import dataclass

import numpy as np
import pytest

from tascs_ref.core.thresholds import TIE_RTOL
from tascs_ref.oracle.judging.branches import (
    Branch,
    BudgetExceeded,
    ExpectedRefusal,
    SearchContext,
    combine_branches,
    extend_branches,
    filter_branches,
    find_successful_branch,
)
from tascs_ref.oracle.judging.comparisons import (
    CLAMPED_BOUND,
    Caveat,
    Comparison,
    clamp_error_bound,
    compare_at_most,
    compare_with_threshold,
    get_inconclusive_reason,
)
from tascs_ref.oracle.judging.numbers import compare_arrays
from tascs_ref.oracle.judging.paths import (
    Transition,
    find_top_candidates,
    iter_terminal_paths,
    match_path,
    sort_tied_candidates,
)
from tascs_ref.oracle.judging.task import run_checks
from tascs_ref.oracle.verdict import Status, Verdict
from tascs_ref.rounding.arrays import BoundedArray

NONE, X, Y = frozenset(), frozenset([Caveat(True, "x")]), frozenset([Caveat(False, "y")])
REFUSAL, OTHER_REFUSAL = ExpectedRefusal("5", "first"), ExpectedRefusal("4.2", "second")


def create_context(budget=1000, strict=False):
    return SearchContext(strict, budget)


def test_comparison_is_open_only_within_the_error_bound():
    actual = [compare_at_most(value, 1, 5).values for value in (4, 4.5, 5, 6, 6.5)]
    assert actual == [(True,), (True, False), (True, False), (False, True), (False,)]
    assert [compare_at_most(value, 1, 5).is_certain for value in (4, 5, 7)] == [True, False, False]


def test_disjunction_combines_values_and_caveats():
    open_comparison = Comparison((False, True), X)
    assert open_comparison | Comparison((False,), Y) == Comparison((False, True), X | Y)
    assert (open_comparison | Comparison((True,))).is_certain


def test_error_bound_is_clamped_at_five_percent():
    assert clamp_error_bound(5, 100) == (5, NONE)
    assert clamp_error_bound(5.01, 100) == (5, {CLAMPED_BOUND})
    assert "5%" in get_inconclusive_reason({CLAMPED_BOUND} | X | Y)


def test_open_threshold_adds_a_caveat_that_is_not_inconclusive():
    assert compare_with_threshold("2.3", 1, 1, 5, X) == Comparison((True,), X)
    comparison = compare_with_threshold("2.3", 5, 1, 5)
    (caveat,) = comparison.caveats
    assert comparison.values == (True, False)
    assert "rule 2.3" in caveat.reason
    assert get_inconclusive_reason(comparison.caveats) == ""


def test_extension_inherits_caveats_and_skips_terminated_branches():
    mismatch = Branch(None, Y, verdict=Verdict(Status.FAIL))
    branches = [Branch(0, X), Branch(None, Y, REFUSAL), mismatch]
    actual = list(extend_branches(branches, lambda k: [Branch(k + 1), Branch(k + 2, Y)]))
    assert actual == [Branch(1, X), Branch(2, X | Y), *branches[1:]]
    assert [branch.map_result(str) for branch in branches] == [Branch("0", X), *branches[1:]]


def test_product_has_every_combination_with_its_first_refusal():
    left = [Branch("a", X), Branch(refusal=REFUSAL)]
    right = [Branch("b"), Branch(None, Y, OTHER_REFUSAL)]
    assert list(combine_branches([iter(left), iter(right)])) == [
        Branch(["a", "b"], X),
        Branch(None, X | Y, OTHER_REFUSAL),
        Branch(None, NONE, REFUSAL),
        Branch(None, Y, REFUSAL),
    ]


def test_first_combination_does_not_exhaust_the_factors():
    factor = iter([Branch(1), Branch(2)])
    assert next(combine_branches([factor])) == Branch([1])
    assert list(factor) == [Branch(2)]


def test_filter_preserves_the_caveats_of_dropped_branches():
    def keep_even(*branches):
        return list(filter_branches(branches, lambda branch: branch.result % 2 == 0))

    assert keep_even(Branch(1, X), Branch(2), Branch(3, X)) == [Branch(2, X)]
    assert keep_even(Branch(2), Branch(3, Y)) == [Branch(2), Branch(2, Y)]
    assert keep_even(Branch(1, X)) == []


def test_successful_branch_is_preferred_to_the_first_refusal():
    refusals = [Branch(None, X, REFUSAL), Branch(None, Y, OTHER_REFUSAL)]
    assert find_successful_branch(refusals) == Branch(None, X | Y, REFUSAL)
    assert find_successful_branch([refusals[0], Branch(0), Branch(1, Y)]) == Branch(0, X)


def test_required_result_turns_a_refusal_into_a_failure():
    branch = Branch(None, X, REFUSAL).require_result("Stage 1")
    assert (branch.refusal, branch.caveats, branch.verdict.rule) == (None, X, "5")
    assert branch.verdict.message.startswith("Stage 1 (rule 5): the method refuses (first)")
    assert Branch(0).require_result("Stage 1") == Branch(0)


def test_only_branches_after_the_first_consume_budget():
    context = create_context(budget=6)
    assert (list(context.charge_per_branch("abc", 3)), context.remaining_steps) == (list("abc"), 0)
    with pytest.raises(BudgetExceeded):
        context.consume_budget(1)


def test_inconclusive_check_does_not_mask_a_later_failure():
    def run(*branches):
        checks = [lambda _, branch=branch: branch for branch in branches]
        return run_checks(checks, create_context)

    failure, success = Verdict(Status.FAIL, "wrong"), Verdict(Status.PASS, "close")
    inconclusive = Branch(None, X, verdict=failure)
    assert run(Branch(), Branch(verdict=success)) == success
    assert run(inconclusive, Branch(None, Y, verdict=failure)) == failure
    assert run(inconclusive, Branch(verdict=success)) == failure.doubted("x")


def test_top_candidates_are_those_whose_bounds_reach_the_tie():
    scores = np.array([1, 4 * (1 - TIE_RTOL), 4, 4, -np.inf])
    assert find_top_candidates(scores, scores, strict=False) == [1, 2, 3]
    assert find_top_candidates(scores, scores, strict=True) == [1]
    assert find_top_candidates(scores - 1e-3, scores + 1e-3, strict=True) == [1, 2, 3]
    assert find_top_candidates(np.array([-1.0, -1]), np.zeros(2), strict=False) == [0, 1]


def test_candidates_sort_by_tie_then_preference_then_index():
    scores = [3.9, 4 * (1 - TIE_RTOL / 2), 4, 3.8, 4]
    assert sort_tied_candidates([0, 1, 2, 3, 4], scores, ()) == [1, 2, 4, 0, 3]
    assert sort_tied_candidates([0, 1, 2, 3, 4], scores, {3, 4}) == [4, 1, 2, 3, 0]


@dataclass
class StubSelection:
    """Selects any remaining item with the top score, until the path has `length` items."""

    scores: list
    length: int
    path_with_caveat: tuple | None = None
    item_name, choice_rule = "item", "choice"

    def compute_scores(self, path, items):
        return [self.scores[item] for item in items], NONE

    def iter_transitions(self, path, preferred_items, strict):
        scores = np.array([-np.inf if i in path else s for i, s in enumerate(self.scores)])
        action = "accept" if len(path) < self.length else "stop"
        caveats = X if path == self.path_with_caveat else NONE
        for item in find_top_candidates(scores, scores, strict):
            yield Transition(action, item, "stopping", "reason", caveats, -7.0, 0.5)


def list_terminal_paths(selection, context):
    return [branch.result for branch in iter_terminal_paths(selection, context)]


def test_each_terminal_set_is_yielded_once():
    actual = list_terminal_paths(StubSelection([1, 1, 1, 1], 2), create_context())
    assert actual == [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]


def test_only_a_tie_needs_budget():
    assert list_terminal_paths(StubSelection([3, 2, 1], 2), create_context(0)) == [(0, 1)]
    assert list_terminal_paths(StubSelection([3, 3, 1], 1), create_context(2)) == [(0,), (1,)]
    with pytest.raises(BudgetExceeded):
        list_terminal_paths(StubSelection([3, 3, 1], 1), create_context(1))


def test_caveat_of_a_transition_into_a_visited_set_is_reported():
    selection = StubSelection([3, 3, 1], 2, path_with_caveat=(1,))
    assert list(iter_terminal_paths(selection, create_context()))[-1] == Branch((0, 1), X)


def test_match_has_the_caveats_of_the_visited_transitions():
    selection = StubSelection([3, 2, 1], 2, path_with_caveat=())
    assert match_path(selection, create_context(), (1, 0), False, "") == Branch((1, 0), X)
    for reported in (1, 0), (0,):
        mismatch = match_path(selection, create_context(), reported, True, "")
        assert (mismatch.result, mismatch.caveats, mismatch.verdict.status) == (None, X, "fail")


@pytest.mark.parametrize(
    ("scores", "length", "reported", "rule", "actual", "margin"),
    [
        ([4, 1, 3], 1, (1, 2), "choice", "item 2, whose score is lower by 0.25 of the best", 0.25),
        ([4, 3], 0, (1,), "choice", "item 1, whose score is lower by 0.25 of the best", 0.25),
        ([4, 4], 1, (1,), "choice", "selects item 1, which is tied but not first", 0),
        ([4, 4, 1], 0, (1,), "stopping", "selects item 1", -7),
        ([4, 1], 0, (0,), "stopping", "selects item 0", -7),
        ([0, 0], 0, (1,), "stopping", "selects item 1", -7),
        ([4, 3, 1], 2, (0,), "stopping", "stops", -7),
    ],
)
def test_divergence_names_the_rule_and_margin(scores, length, reported, rule, actual, margin):
    selection, context = StubSelection(scores, length), create_context(strict=True)
    verdict = match_path(selection, context, reported, False, "").verdict
    assert (verdict.rule, verdict.margin) == (rule, margin)
    assert verdict.found.endswith(actual)
    assert verdict.tolerance == (0.5 if rule == "stopping" else None)


def compare_vector(actual, error=0.5):
    expected = BoundedArray(np.array([1.0, 8.0]), np.array([0.5, error]), np.array([10.0, 10.0]))
    return compare_arrays({"a": ("3", expected, np.array(actual))})


def test_array_passes_up_to_its_error_bound():
    assert [compare_vector([1, value]).ratio for value in (8, 8.25, 8.5)] == [0, 0.5, 1]
    assert compare_vector([1, 8.5]).ok
    failure = compare_vector([1, 9])
    assert (failure.status, failure.ratio, failure.tolerance) == ("fail", 2, 0.5)
    assert (failure.expected, failure.found) == ("8.0", "9.0")
    assert failure.message.startswith("`a[1]` (rule 3)")


def test_array_with_a_bound_above_five_percent_is_undecided_beyond_that():
    assert (compare_vector([1, 8.5], error=2).ok, compare_vector([1, 8.5], 2).ratio) == (True, 0)
    assert {compare_vector([1, value], error=2).status for value in (8.6, 99)} == {"undecided"}
    assert compare_vector([2, 99], error=2).status == "fail"


def test_affected_responses_are_those_beyond_their_error_bounds():
    assert compare_vector([1.5, 8.75]).affected_responses == (1,)


def test_ordered_divergence_describes_the_next_reported_item():
    verdict = match_path(StubSelection([4, 3, 1], 2), create_context(), (2, 1), True, "").verdict
    assert verdict.found.startswith("selects item 2,")
    verdict = match_path(StubSelection([4, 3], 0), create_context(), (1,), True, "").verdict
    assert verdict.expected == "stops at item 0 (reason)"
