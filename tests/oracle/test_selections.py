"""The judge's selections and stages, on orthogonal designs that can be checked by hand."""

import math

import numpy as np
import pytest
from scipy.linalg import hadamard

import tascs_ref
from tascs_ref.core.criterion import Criterion
from tascs_ref.oracle import Case
from tascs_ref.oracle.judging import Judge, graph
from tascs_ref.oracle.judging.answers import ReportedSelection
from tascs_ref.oracle.judging.branches import SearchContext
from tascs_ref.oracle.judging.comparisons import CLAMPED_BOUND, get_inconclusive_reason
from tascs_ref.oracle.judging.features import bound_ebic_change, is_duplicate_fit, prefetch_paths
from tascs_ref.oracle.judging.graph import (
    create_scale_selections,
    iter_pair_selections,
    iter_precisions,
)
from tascs_ref.oracle.judging.pairs import PairScoreBounds
from tascs_ref.oracle.judging.paths import find_top_candidates
from tascs_ref.oracle.judging.stages import StageSearch
from tascs_ref.oracle.judging.target import estimate_scores
from tascs_ref.rounding import equations
from tascs_ref.rounding.arithmetic import FLOAT32, FLOAT64
from tascs_ref.rounding.columns import BoundedFit, BoundedMatrix
from tascs_ref.rounding.criterion import bound_ebic_error
from tascs_ref.validation.options import Options
from tests.oracle.factories import A, B, C, D, E, create_answer, create_case


def create_search(x_columns, y_columns, arithmetic=FLOAT64, **options):
    X, Y = np.column_stack(x_columns), np.column_stack(y_columns)
    return StageSearch.from_arrays(X, Y, Options(**options), arithmetic)


def create_pair_selection(*columns, arithmetic=FLOAT64):
    Z = BoundedMatrix.from_data(np.column_stack(columns), arithmetic)
    return next(iter_pair_selections(Z, Options(gamma=0), SearchContext(False, 1000))).result


def create_fit(residual, error):
    return BoundedFit(None, np.array([residual]), abs(residual), error, None)


def test_clamping_a_bound_does_not_change_the_target():
    (target,) = create_search([A, B], [1e6 + 9 * A + C], FLOAT32).responses
    unclamped = target.fit_support((0,)).error
    fit, caveats = target.fit_clamped((0,))
    assert (fit.error, caveats) == (0.05 * fit.norm, {CLAMPED_BOUND})
    assert target.fit_clamped((0,), scale=1e6)[1] == set()
    assert target.fit_support((0,)).error == unclamped > fit.error


def test_score_bound_follows_the_documented_formula():
    (target,) = create_search([A + 100, B], [3 * A + 2 * B], FLOAT32).responses
    fit = target.fit_support((1,))
    scores, errors = target.compute_products(fit), target.bound_products(fit, target.columns.errors)
    assert scores == pytest.approx([48, 0], abs=1e-12)
    assert errors == pytest.approx(4 * fit.error + target.columns.errors * 12)


@pytest.mark.parametrize(
    ("norm", "error", "gamma", "log_norm_error"),
    [
        (2.0, 0.1, 0, math.log(1.05)),
        (2.0, 0.1, 14.4, -math.log(0.95)),
        (1e-3, 1e-3, 1e3, math.inf),
        (1e-3, 1.5e-3, 1e3, math.inf),
    ],
)
def test_ebic_bound_is_in_the_direction_that_could_reverse_it(norm, error, gamma, log_norm_error):
    ebic = Criterion(16, 2, gamma, "linear")
    change, bound = bound_ebic_change(
        ebic, create_fit(4, 0.08), create_fit(norm, error), 1, FLOAT32
    )
    assert change == pytest.approx(32 * math.log(norm / 4) + math.log(16) + 2 * gamma * math.log(2))
    formula_error = 2 * bound_ebic_error(ebic, 16, 1, FLOAT32)
    assert bound == pytest.approx(32 * (log_norm_error - math.log(0.98)) + formula_error, rel=1e-12)


def test_duplicate_fit_must_be_covered_by_the_other_error_bound():
    actual = [is_duplicate_fit(create_fit(2 + gap, 4), create_fit(2, 4)) for gap in (0, 1, 1.1)]
    assert actual == [True, True, False]
    assert not is_duplicate_fit(create_fit(2, 4), create_fit(2, 1))


def test_pair_score_is_the_sum_of_both_squared_products():
    selection = create_pair_selection(3 * A + 4 * B, B)
    assert selection.compute_scores((), [(0, 1)])[0] == pytest.approx([2 * 16 * 0.64 / 0.36])
    assert selection.compute_scores(((0, 1),), [(0, 1)])[0] == pytest.approx([0], abs=1e-20)
    assert create_pair_selection(A, 0 * A, B + A).compute_scores((), [(0, 1), (1, 2)])[0] == [0, 0]


def test_pair_bounds_follow_the_documented_formulas():
    """Responses 0 and 1 have correlation 0.8, and so τ = 0.6. Response 2 is independent."""
    selection = create_pair_selection(3 * A + 4 * B, B, C, arithmetic=FLOAT32)
    target, column_error = selection.targets[0], selection.targets[0].columns.errors[1]
    empty, full = (target.fit_support(t).relative_error for t in ((), (1,)))
    rss_errors = [2 * 16 / 0.36 * (empty + full), 2 * 16 * (full + full), 2 * 16 * (empty + empty)]
    before, after = 2 * 16 / 0.36 + 16, 3 * 16

    node = selection.fit_node(0, ())
    product_error = (4 * 4 * empty + 4 * column_error + 12.8 * full) / 0.6
    bounds = np.sqrt(16 * selection.bound_score_terms(0, node)[:, 1]) - 12.8 / 0.6
    assert bounds == pytest.approx([-product_error, product_error])
    assert (node.rss, node.rss_error) == pytest.approx((16 / 0.36, rss_errors[0]))

    (transition,) = selection.iter_transitions((), (), strict=False)
    pair_error, total_error = 2 * sum(rss_errors[:2]), 2 * rss_errors[0] + rss_errors[2]
    expected = 48 * (pair_error + total_error * (1 - after / before)) / after
    expected += 2 * bound_ebic_error(selection.ebic, before, 2, FLOAT32)
    assert transition.margin == pytest.approx(48 * math.log(after / before) + 2 * math.log(48))
    assert transition.tolerance == pytest.approx(expected)


def test_tied_pairs_are_all_proposed_with_the_preferred_one_first():
    selection = create_pair_selection(A + B / 2, A + C / 2, A + D / 2, E)
    transitions = selection.iter_transitions((), {(1, 2)}, strict=False)
    assert [transition.item for transition in transitions] == [(1, 2), (0, 1), (0, 2)]


@pytest.mark.parametrize(
    ("x_columns", "y", "options", "expected"),
    [
        ([A, B], A, {}, "the threshold of rule 2.1 is within rounding"),
        ([A, 1e10 * B], A + C, {}, "can overflow or underflow in float32"),
        ([1 + 2.0**-25 * A], A + C, {}, "rule 0.2"),
        ([A, B], 1e5 + A + C, {}, "can exceed 5%"),
        ([A, B], A + B + C / 2, {}, "too many branches"),
        ([A, B], A + C, {}, ""),
        ([1 + 2.0**-25 * A], A + C, {"intercept": False}, ""),
    ],
)
def test_exclusion_reason(x_columns, y, options, expected):
    judge = Judge("float32", budget=0 if "branches" in expected else 999)
    reason = judge.get_exclusion_reason(create_case(x_columns, [y], **options))
    assert expected in reason
    assert bool(reason) == bool(expected)


def test_large_rounding_error_in_one_response_does_not_mask_other_failures():
    case = create_case([A, B, 0 * A], [1e6 + 9 * A + C, 9 * B + D], stages=1)
    judge = Judge("float32")
    assert judge(case, create_answer(case, [[0], [1]]))
    assert judge(case, create_answer(case, [[], [1]])).status == "undecided"
    assert judge(case, create_answer(case, [[], []])).message.startswith("Stage 1, response 1")
    constant = judge(case, create_answer(case, [[0], [1]], supports=[[0, 2], [1]]))
    assert (constant.status, constant.rule) == ("fail", "2.1")
    case = create_case([A, B], [1e6 + 9 * A + C], max_features=1)
    assert judge(case, create_answer(case, [[0, 1]])).status == "fail"


def test_large_rounding_error_makes_a_wrong_refusal_undecided():
    case = create_case([A, B], [1e5 + A + C])
    assert Judge()(case, ValueError()).status == "fail"
    assert Judge("float32")(case, ValueError()).status == "undecided"


def create_precision_case(variance):
    Z = np.column_stack([A, A + np.sqrt(variance) * B]) * 1024
    return Case.of("", "", "estimate_precision", Z, [(0, 1)])


@pytest.mark.parametrize(
    ("variance", "may_refuse", "may_answer"),
    [(0.9e-8, True, False), (1.001e-8, True, True), (1.1e-8, False, True)],
)
def test_refusal_and_answer_both_pass_at_the_threshold_of_step_5(variance, may_refuse, may_answer):
    case = create_precision_case(variance)
    Z = case.data["Z"]
    assert Judge()(case, ValueError()).ok == may_refuse
    assert Judge()(case, np.linalg.inv(Z.T @ Z / 16)).ok == may_answer


def test_undefined_precision_that_float32_cannot_detect_is_undecided():
    assert Judge("float32")(create_precision_case(0), np.eye(2)).status == "undecided"


def test_zero_residual_that_float32_cannot_detect_is_undecided():
    case = create_case([A], [A, B + C], stages=1)
    answer = create_answer(case, [[0], []], precision=np.diag([1e14, 0.5]))
    assert Judge()(case, answer).status == "fail"
    assert Judge("float32")(case, answer).status == "undecided"


def measure_search(iter_branches):
    """Return the number of branches, and the budget that they consume."""
    context = SearchContext(False, 1000)
    return len(list(iter_branches(context))), 1000 - context.remaining_steps


def test_branch_costs_are_those_in_the_docs():
    """A tied transition costs 1. Per response, a new Z costs 10, and new targets or scales 5."""
    tied = create_search([A, B], [A + B + C / 2, 0 * A], max_features=1)
    assert measure_search(tied.iter_final_targets) == (2, 2 + 2 * 10 + 2 * 5)

    borderline = create_search([A], [A + 1e-10 * B, C])
    reported = [ReportedSelection(((0,), ()), (), is_ordered=True)] * 2
    actual = measure_search(lambda context: borderline.iter_final_targets(context, reported))
    assert actual == (2, 2 * 10 + 2 * 5)

    Z = BoundedMatrix.from_data(np.column_stack([A, A + B / 2, A + C / 2]), FLOAT64)
    actual = measure_search(lambda context: iter_pair_selections(Z, Options(gamma=6), context))
    assert actual == (2, 2 + 3 * 5)
    assert Judge() == Judge("float64", strict=False, budget=20_000)


@pytest.mark.parametrize(
    ("x_columns", "y_columns", "max_features"),
    [
        ([A, -A], [A + C / 2], 1),
        ([A + B, A - B, A, B], [(1 + 2**0.5) * A + B, D], None),
    ],
)
def test_supports_with_equal_residuals_merge_in_earlier_stages(x_columns, y_columns, max_features):
    search = create_search(x_columns, y_columns, max_features=max_features)
    assert measure_search(search.iter_final_targets)[0] == 1
    assert len(list(Judge().iter_answers(create_case(x_columns, y_columns)))) > 1


def test_duplicates_are_listed_as_answers_but_merged_in_other_searches():
    case = create_case([A, -A, B, -B], [4 * A + 2 * B + C / 2], stages=1)
    supports = [branch.result.answer["supports"][0] for branch in Judge().iter_answers(case)]
    assert sorted(supports) == [[0, 2], [0, 3], [1, 2], [1, 3]]
    assert Judge(budget=3)(case, ValueError()).status == "fail"
    assert Judge(budget=3).get_exclusion_reason(case) == ""
    step_case = Case.of("", "", "select_features", case.data["X"], case.data["Y"][:, 0])
    assert [branch.result.answer for branch in Judge().iter_answers(step_case)] == supports
    assert Judge()(step_case, [1, 3])


def test_wrong_step_result_fails_where_the_expected_value_is_zero():
    Z = np.column_stack([A, A + B])
    assert Judge()(Case.of("", "", "conditional_targets", Z, Z, [(0, 1)]), Z).status == "fail"
    assert Judge()(Case.of("", "", "ebic", 9.0, 9, 1, 0), 1e-6).status == "fail"


def test_step_case_is_excluded_for_the_magnitude_of_a_vector():
    case = Case.of("", "", "select_features", np.column_stack([A, B]), 1e10 * C)
    assert "float32" in Judge("float32").get_exclusion_reason(case)


def test_single_stage_failure_has_no_hint_about_earlier_stages():
    case = create_case([A], [A + B], stages=1)
    assert Judge()(case, create_answer(case, [[]])).message.endswith("but the answer stops.")


@pytest.mark.parametrize(("n", "eps"), [(16, 2.0**-23), (4096, 2.0**-23), (4097, 2.0**-52)])
def test_score_estimates_are_within_the_documented_bound(n, eps):
    X = np.random.default_rng(n).normal(size=(n, 5))
    targets = create_search(X.T, [1e90 * (X[:, 0] + X[:, 1]), 0 * X[:, 0]]).responses
    for target, estimate in zip(targets, estimate_scores(targets, [(0,), ()]), strict=True):
        exact = target.compute_products(target.fit_support((0,))) / estimate.unit
        assert estimate.error == pytest.approx((n + 2) * eps * math.sqrt(n), abs=0)
        assert np.abs(estimate.scores - exact).max() <= estimate.error


@pytest.mark.parametrize("arithmetic", [FLOAT64, FLOAT32])
@pytest.mark.parametrize("spread", [1e-9, 1e-7, 1e-4])
def test_screened_candidates_are_those_of_all_float64_scores(arithmetic, spread):
    rng = np.random.default_rng(0)
    X = A + spread * rng.normal(size=(200, 16)) + 9 * (np.arange(200) % 2)[:, None]
    search = create_search(X, (A + rng.normal(size=(2, 16))) * [[1e3], [1e-3]], arithmetic)
    for target in search.responses:
        fit = target.fit_support(())
        scores = target.compute_products(fit)
        errors = target.bound_products(fit, target.columns.errors)
        transitions = search.create_selection(target, False).iter_transitions((), (), False)
        expected = find_top_candidates(scores - errors, scores + errors, strict=False)
        assert sorted({transition.item for transition in transitions}) == expected


def test_prefetching_follows_the_likeliest_or_the_preferred_path_and_changes_nothing():
    search = create_search([A, B, C], [9 * A + 4 * B + D, 4 * A + 9 * C + D])
    selections = [search.create_selection(target, False) for target in search.responses]
    for only_preferred, last_paths in (False, [(0, 1), (2, 0)]), (True, [(0,), ()]):
        copies = prefetch_paths(selections, [(0,), (0,)], False, only_preferred)
        for selection, copy, last_path in zip(selections, copies, last_paths, strict=True):
            assert max(copy.prefetched) == last_path
            for path in list(copy.prefetched) * 2:
                actual, expected = (s.iter_transitions(path, (), False) for s in (copy, selection))
                assert list(actual) == list(expected)


@pytest.mark.parametrize("gap", 10.0 ** np.arange(-9, 1, 0.5))
@pytest.mark.parametrize("arithmetic", [FLOAT64, FLOAT32])
def test_collinearity_shortcut_agrees_with_the_error_bound(arithmetic, gap):
    (target,) = create_search([A, A + 0.99 * gap * B], [C], arithmetic).responses
    columns = target.columns
    fit = columns.fit_vector([0], columns.values[:, 1], columns.errors[1])
    expected = {fit.norm + sign * fit.error <= 4e-8 for sign in (-1, 1)}
    assert set(target.compare_collinearity("2.3", (0,), 1).values) == expected


def test_top_pairs_are_those_of_a_full_search_after_each_change():
    rng, q = np.random.default_rng(0), 6
    bounds, pairs = PairScoreBounds(q), np.triu_indices(q, 1)
    assert bounds.find_top_pairs(strict=False) == []
    for step in range(200):
        lower = rng.integers(0, 4, q) * (1 + 4e-11 * rng.integers(0, 2, q))
        terms = np.array([lower, lower + rng.choice([0, 0, 0, 1.5], q)])
        terms[:, j := step if step < q else rng.integers(q)] = -np.inf
        bounds.set_terms(j, terms)
        if step >= q:
            strict = bool(step % 2)
            tied = find_top_candidates(*(bounds.terms + bounds.terms.mT)[:, *pairs], strict)
            assert bounds.find_top_pairs(strict) == [(pairs[0][i], pairs[1][i]) for i in tied]


def test_pair_selection_does_not_depend_on_the_previous_path():
    columns = A + B / 2, A + C / 3, A + D / 4, E + B
    selection = create_pair_selection(*columns)
    for path in ((0, 1), (0, 2), (1, 2)), ((0, 1), (0, 3)), (), ((1, 2),):
        expected = create_pair_selection(*columns).iter_transitions(path, (), False)
        assert list(selection.iter_transitions(path, (), False)) == list(expected)


def test_failure_counts_the_affected_responses_and_their_score_gaps():
    case = create_case(
        [A, B], [9 * A + C, 8 * A + 6 * B + D, 9 * B + E, 4 * A + 8 * B + C - D], stages=1
    )
    verdict = Judge()(case, create_answer(case, [[], [1], [1], [0]]))
    assert (verdict.affected_responses, verdict.rule) == ((0, 1, 3), "2.4")
    assert verdict.score_gaps == pytest.approx([0.25, 0.5])
    assert verdict.message.endswith("affects 3 of 4 responses, and the worst score gap is 0.5.")

    case = create_case([A], [B + C / 2, D, B + E / 2], stages=1)
    verdict = Judge()(case, create_answer(case, [[]] * 3, edges=[]))
    assert verdict.message.endswith("This affects 2 of 3 responses.")
    assert verdict.affected_responses == (0, 2)
    verdict = Judge()(case, create_answer(case, [[]] * 3, coef=[[0, 1, 1]]))
    assert verdict.affected_responses == (1, 2)


def test_ties_in_a_later_response_do_not_mask_a_failure():
    columns = list(hadamard(64)[1:11].astype(float))
    case = create_case(
        columns[:8], [9 * columns[0] + columns[8], sum(columns[:8]) + columns[9] / 9], stages=1
    )
    verdict = Judge(budget=0)(case, create_answer(case, [[], range(7)]))
    assert (verdict.status, verdict.affected_responses) == ("fail", (0,))


def list_transitions(x_columns, y, path=(), arithmetic=FLOAT64, **options):
    search = create_search(x_columns, [y], arithmetic, **options)
    return list(
        search.create_selection(search.responses[0], False).iter_transitions(path, (), False)
    )


def test_path_stops_if_only_constant_covariates_are_left():
    (transition,) = list_transitions([A, 0 * A], 9 * A + C, (0,))
    assert transition.reason == "no covariate is still eligible"


def test_small_increase_in_ebic_stops_and_a_zero_residual_is_accepted():
    beta = math.sqrt(math.exp((math.log(16) - 0.5) / 16) - 1)
    (transition,) = list_transitions([A], beta * A + C)
    assert (transition.action, transition.margin) == ("stop", pytest.approx(0.5))
    x = np.eye(16)[0]
    assert [t.action for t in list_transitions([x], x, (), FLOAT32, intercept=False)] == ["accept"]


def test_tie_is_found_among_float64_estimates():
    a, b, c = (np.tile(column, 257) for column in (A, B, C))
    assert [t.item for t in list_transitions([a, b], a + (1 + 9e-11) * b + c)] == [0, 1]


@pytest.mark.parametrize(
    ("x", "y"), [(B, 1e4 + 90 * A + B / 10 + C / 10), (A + B / 1e3, 1e3 * A + B + C)]
)
def test_transition_has_the_caveat_of_either_fit(x, y):
    assert CLAMPED_BOUND in list_transitions([A, x], y, (0,), FLOAT32)[0].caveats


def test_scale_selections_count_only_the_other_responses_that_are_not_exact():
    Z = BoundedMatrix.from_data(np.column_stack([A, 0 * A, B, C]), FLOAT64)
    selections = create_scale_selections(Z, Options())
    assert list(selections) == [0, 2, 3]
    s = selections[2]
    assert (s.ebic.p, s.max_size, list(s.excluded_indices), s.merge_duplicates) == (
        2,
        2,
        [1, 2],
        True,
    )


def test_two_responses_can_have_an_edge():
    case = Case.of("", "", "select_graph", np.column_stack([A, A + B / 2]))
    assert [branch.result.answer for branch in Judge().iter_answers(case)] == [[(0, 1)]]
    assert Judge()(case, [(0, 1)])
    assert Judge().has_valid_arguments(case)


def list_precisions(columns, edges, arithmetic=FLOAT64):
    return list(
        iter_precisions(BoundedMatrix.from_data(np.column_stack(columns), arithmetic), edges)
    )


def test_precision_branches_for_exact_and_dependent_responses():
    (branch,) = list_precisions([0 * A, 2 * A], [])
    assert branch.result.tolist() == [[np.inf, 0], [0, 0.25]]
    (branch,) = list_precisions([B, A, A], [(1, 2)])
    assert (branch.refusal.rule, branch.caveats) == ("5", set())
    (branch,) = list_precisions([A, A], [(0, 1)], FLOAT32)
    assert "undefined" in get_inconclusive_reason(branch.caveats)
    (branch,) = iter_precisions(BoundedMatrix(0 * A[:, None], np.ones(1), FLOAT64), [])
    assert "exact" in get_inconclusive_reason(branch.caveats)


def test_wrong_guess_that_is_too_large_to_solve_is_undecided(monkeypatch):
    monkeypatch.setattr(graph, "estimate_correlation_precision", lambda *_: np.eye(2))
    monkeypatch.setattr(equations, "MAX_NEWTON_ENTRIES", 0)
    assert Judge()(create_precision_case(1), np.eye(2)).status == "undecided"


@pytest.mark.parametrize(("refit", "rule"), [("ols", "3"), ("gls", "6")])
def test_wrong_coefficient_names_its_rule_and_the_worst_entry(refit, rule):
    case = create_case([A], [9 * A + B, 9 * A + C], refit=refit, stages=1)
    verdict = Judge()(case, create_answer(case, [[0], [0]], coef=[[9.1, 9.2]]))
    assert verdict.message.startswith(f"`coef[0, 1]` (rule {rule})")


def test_exact_response_may_have_no_edge_and_an_uncertain_exactness_is_undecided():
    case = create_case([A], [A, B], stages=1)
    assert Judge()(case, create_answer(case, [[0], []]))
    case = create_case([A], [1e6 + A + B], stages=1, max_features=0)
    verdict = Judge("float32")(case, create_answer(case, [[]], precision=[[np.inf]]))
    assert verdict.status == "undecided"


def test_pooled_ebic_of_a_later_step_matches_the_reference_beside_an_exact_response():
    Z = np.column_stack([A + B / 2, 0 * A, A + C / 3, A + D / 4])
    path = tascs_ref.select_graph(Z, gamma=0).path
    (transition,) = create_pair_selection(*Z.T).iter_transitions(path.selected[:1], (), False)
    assert transition.item == path.steps[1].choice.candidate
    assert transition.margin == pytest.approx(path.steps[1].ebic_after - path.steps[1].ebic_before)


def test_response_with_half_as_many_neighbours_as_rows_has_no_eligible_pair():
    selection = create_pair_selection(*np.random.default_rng(0).normal(size=(5, 6)))
    for neighbours, is_eligible in ((1, 2), True), ((1, 2, 3), False):
        bounds = selection.bound_score_terms(0, selection.fit_node(0, neighbours))
        assert np.isfinite(bounds[:, 4]).all() == is_eligible


@pytest.mark.parametrize("errors", [[0, 0, 0, 1], [0.02, 0, 0, 0]])
def test_pair_transition_has_the_caveat_of_any_node(errors):
    values = np.column_stack([A + B / 9, A, C, D])
    Z = BoundedMatrix(values, np.add(errors, 1e-14), FLOAT64)
    selection = next(iter_pair_selections(Z, Options(), SearchContext(False, 1000))).result
    transition = next(selection.iter_transitions((), (), False))
    assert (transition.item, CLAMPED_BOUND in transition.caveats) == ((0, 1), True)


def test_step_tasks_check_their_arguments_and_the_order_of_entry():
    X, Z = np.column_stack([A, B]), np.column_stack([A + B / 2, A + C / 3, A + D / 4])
    assert Judge()(Case.of("", "", "select_features", X, X), ValueError())
    assert Judge()(Case.of("", "", "conditional_targets", X, Z, []), ValueError())
    assert Judge()(Case.of("", "", "select_features", X, 9 * A + 4 * B + C), [1, 0]).wrong
    reversed_edges = tascs_ref.select_graph(Z).edges[::-1]
    assert Judge()(Case.of("", "", "select_graph", Z), reversed_edges).wrong
    duplicates = Case.of("", "", "select_features", np.column_stack([A, A]), 9 * A + C)
    assert Judge(strict=True)(duplicates, [1]).found.endswith("tied but not first")


def test_reported_stages_are_ordered_and_end_in_the_final_answer():
    case = create_case([A, B], [9 * A + 4 * B + C], stages=3)
    correct, swapped, short = ({"supports": [s], "edges": []} for s in ([0, 1], [1, 0], [0]))
    for stages, rule in (
        ([correct] * 3, None),
        ([swapped] * 3, "2.2"),
        ([correct] * 2 + [short], "form"),
    ):
        assert Judge()(case, create_answer(case, [[0, 1]], stages=stages)).rule == rule


def test_pooled_criterion_counts_ordered_pairs_and_rejects_a_small_increase():
    ratio = math.exp((0.5 - 2 * math.log(32)) / 32)  # That of the RSS after and before the edge.
    selection = create_pair_selection(A, math.sqrt(1 - ratio) * A + math.sqrt(ratio) * B)
    (transition,) = selection.iter_transitions((), (), strict=False)
    assert (selection.ebic.n, selection.ebic.p) == (32, 2)
    assert (transition.action, transition.margin) == ("stop", pytest.approx(0.5))


def test_dependent_pair_is_only_refused():
    selection = create_pair_selection(A, B, C)
    selection.targets[0].y[:] = selection.targets[1].y
    assert [t.action for t in selection.iter_transitions(((0, 2),), (), False)] == ["refuse"]


def test_pair_with_a_score_of_zero_is_eligible():
    bounds = PairScoreBounds(2)
    for j in range(2):
        bounds.set_terms(j, np.where(np.arange(2) == j, -np.inf, np.zeros((2, 2))))
    assert bounds.find_top_pairs(strict=False) == [(0, 1)]
    selection = create_pair_selection(A, B)
    assert selection.bound_score_terms(0, selection.fit_node(0, ()))[0, 1] == 0


def test_only_conclusive_mismatches_are_counted_and_a_tie_has_no_gap():
    case = create_case([A, A], [9 * A + C, 1e6 + 9 * A + D], stages=1)
    verdict = Judge("float32")(case, create_answer(case, [[], []]))
    assert verdict.affected_responses == (0,)
    case = create_case([A, A], [9 * A + C], stages=1)
    assert Judge(strict=True)(case, create_answer(case, [[1]])).score_gaps == (0,)


def test_collinear_stop_has_the_caveat_of_the_scores():
    stop, *_ = list_transitions([A, A], 1e4 + 90 * A + C / 10, (0,), FLOAT32)
    assert (stop.rule, CLAMPED_BOUND in stop.caveats) == ("2.3", True)


@pytest.mark.parametrize("errors", [[0.065, 1e-14], [1e-14, 0.065]])
def test_clamped_fit_of_either_end_is_a_caveat_of_the_scales_and_of_the_pair(errors):
    Z = BoundedMatrix(np.column_stack([A, 0.6 * A + 0.8 * B]), np.array(errors), FLOAT64)
    branches = list(iter_pair_selections(Z, Options(), SearchContext(False, 1000)))
    assert CLAMPED_BOUND in branches[0].caveats
    assert CLAMPED_BOUND in next(branches[0].result.iter_transitions((), (), False)).caveats


def test_reported_duplicate_with_a_slightly_lower_score_is_matched():
    case = create_case([A, A + 1e-7 * B], [9 * A + B / 9 + C], stages=1, max_features=1)
    assert Judge("float32")(case, create_answer(case, [[0]]))
    step = Case.of("", "", "select_features", case.data["X"], case.data["Y"][:, 0], max_features=1)
    assert Judge("float32")(step, [0])
