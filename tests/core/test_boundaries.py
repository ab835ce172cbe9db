"""Whether each threshold is inclusive.

Floating-point data rarely equal a threshold, so these tests set the threshold to a data value.
"""

import pickle

import numpy as np
import pytest
from scipy.linalg import hadamard

import tascs_ref
from tascs_ref import DependentResponses, Stop, TooLarge
from tascs_ref.core import (
    criterion,
    features,
    graph,
    precision,
    prepare,
    thresholds,
)
from tascs_ref.core.choice import choose_largest
from tascs_ref.core.trace import Choice
from tascs_ref.validation import limits

_, A, B, C, D, *_ = hadamard(16).astype(float)


def stack_columns(*vectors):
    return np.column_stack(vectors)


def test_choose_largest_reports_runner_up_margin_and_ties():
    tie_ratio = 1 - thresholds.TIE_RTOL
    assert choose_largest({0: 1.0, 1: 4.0, 3: 3.0}) == Choice(1, 4.0, 3, 0.25, ())
    assert choose_largest({1: 4.0}) == Choice(1, 4.0, None, None, ())
    assert choose_largest({0: 0.0, 1: 0.0, 2: 0.0}) == Choice(0, 0.0, 1, 0.0, (1, 2))
    assert choose_largest({0: tie_ratio / 2, 1: 0.5, 2: 0.1}) == Choice(
        0, tie_ratio / 2, 1, tie_ratio - 1, (1,)
    )
    assert choose_largest({0: 0.1, 1: 0.5, 2: tie_ratio / 2}) == Choice(
        1, 0.5, 2, 1 - tie_ratio, (2,)
    )


def test_step_with_equal_ebic_is_rejected(monkeypatch):
    monkeypatch.setattr(criterion.Criterion, "__call__", lambda self, rss, k: 0 * rss)
    result = tascs_ref.fit(stack_columns(A), stack_columns(A + B, A + B + C))
    assert (result.supports, result.edges) == (((), ()), ())


def test_perfect_fit_threshold_is_inclusive(monkeypatch):
    monkeypatch.setattr(features, "PERFECT_FIT_RTOL", 0.6)
    path = tascs_ref.select_features(stack_columns(A, B), 4 * A + 3 * B, gamma=1000)
    assert (path.selected, path.stop) == ((0,), Stop.PERFECT_FIT)
    monkeypatch.setattr(features, "PERFECT_FIT_RTOL", 1.0)
    assert tascs_ref.fit(stack_columns(A), B).exact == (0,)


def test_collinearity_threshold_is_inclusive(monkeypatch):
    monkeypatch.setattr(features, "COLLINEARITY_RTOL", 1.0)
    path = tascs_ref.select_features(stack_columns(A), A + B)
    assert (path.selected, path.stop, path.steps[0].accepted) == ((), Stop.COLLINEAR, False)


def test_constant_threshold_is_inclusive(monkeypatch):
    monkeypatch.setattr(prepare, "CONSTANT_RTOL", 0.5)
    assert tascs_ref.fit(stack_columns(3 + A, 2.9 + A), B).constant == (0,)


def test_dependence_thresholds_are_inclusive(monkeypatch):
    Z = stack_columns(A, B)
    scales = tascs_ref.select_graph(Z).scales
    for module in graph, precision:
        monkeypatch.setattr(module, "MIN_VARIANCE_RATIO", 1.0)
    with pytest.raises(DependentResponses, match=r"τ² = 1\.0e\+00 is"):
        tascs_ref.select_graph(Z)
    with pytest.raises(DependentResponses, match="the proposed edge"):
        graph.select_pairs(Z, scales, criterion.Criterion(2 * len(Z), 2, 0, "linear"))
    with pytest.raises(DependentResponses, match="responses 0, 1 are"):
        tascs_ref.estimate_precision(Z, [])


def test_size_limits_are_inclusive():
    for check, limit in [
        (lambda size: limits.check_entry_count("X", size, 1), 10**9),
        (limits.check_response_count, 10_000),
        (limits.check_stage_count, 100),
    ]:
        check(limit)
        with pytest.raises(TooLarge):
            check(limit + 1)


def test_ebic_accepts_minimum_arguments():
    assert tascs_ref.ebic(1.0, 1, 1, 1) == 0
    assert criterion.compute_auto_gamma(50, 1) == 0
    for arguments in (np.inf, 5, 5, 1), (1.0, 0, 5, 1), (1.0, 5, 0, 0), (1.0, 5, 5, -1):
        with pytest.raises(tascs_ref.Refusal):
            tascs_ref.ebic(*arguments)


@pytest.mark.parametrize("q", [2, 3, 4, 6])
def test_graph_path_stops_at_cap_or_complete_graph(q, monkeypatch):
    """With every edge accepted, the path stops at the complete graph or at degree n/2 = 3."""
    monkeypatch.setattr(criterion.Criterion, "compute_penalty", lambda self, k: 0.0)
    selected_graph = tascs_ref.select_graph(np.random.default_rng(0).normal(size=(7, q)))
    assert selected_graph.path.stop == (Stop.CAP if q > 4 else Stop.NO_CANDIDATE)
    assert {scale.path.stop for scale in selected_graph.scales} == {Stop.CAP}


def test_scales_are_residual_variances():
    selected_graph = tascs_ref.select_graph(stack_columns(3 * A + 4 * B, 0 * A, B, C))
    assert [(s.response, s.path.selected) for s in selected_graph.scales] == [
        (0, (2,)),
        (2, (0,)),
        (3, ()),
    ]
    assert [s.variance for s in selected_graph.scales] == pytest.approx([0.36, 0.36, 1])
    assert selected_graph.path.steps[0].choice.score == pytest.approx(2 * 16 * 0.64 / 0.36)
    assert selected_graph.path.steps[0].rss_before == pytest.approx(16 * (2 / 0.36 + 1))


def test_standard_deviations_of_columns_with_zeros():
    result = tascs_ref.fit(stack_columns(A + B, 0 * A + 7), stack_columns(2 * C + 2 * D, 0 * A))
    assert [*result.x_sd, *result.y_sd] == pytest.approx([2**0.5, 0, 8**0.5, 0])


def test_a_selected_covariate_is_not_proposed_again():
    path = tascs_ref.select_features(stack_columns(A, 0 * A), A + B)
    assert (path.selected, path.stop, len(path.steps)) == ((0,), Stop.NO_CANDIDATE, 1)


def test_steps_accept_zero_entries_and_enforce_response_limit():
    assert tascs_ref.estimate_precision(stack_columns(A + B, A + C), [(0, 1)])[
        0, 1
    ] == pytest.approx(-1 / 3)
    with pytest.raises(TooLarge):
        tascs_ref.conditional_targets(*[np.ones((4, 10_001))] * 2, [])


def test_options_have_the_defaults_of_fit():
    assert tascs_ref.fit(stack_columns(A), B).options == tascs_ref.Options()


def test_error_round_trips_through_pickle():
    error = DependentResponses((j for j in (2, 0)), "reason", "abc")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_a_residual_with_some_zeros_is_not_exact():
    assert tascs_ref.select_graph(stack_columns(A + B, 3 * A + 3 * B + C + D)).edges == ((0, 1),)


def test_scale_cap_is_flagged_only_if_it_excluded_a_response(monkeypatch):
    def is_flagged(q):
        Y = np.random.default_rng(0).normal(size=(5, q))
        fit = tascs_ref.fit(np.ones((5, 1)), Y, stages=1)
        assert {scale.path.stop for scale in fit.graph.scales} == {Stop.CAP}
        return any("the graph's scale" in flag for flag in fit.flags)

    monkeypatch.setattr(criterion.Criterion, "compute_penalty", lambda self, k: 0.0)
    assert (is_flagged(3), is_flagged(4)) == (False, True)


def test_partial_correlations_are_independent_of_units_and_arrays_are_read_only():
    Y = np.column_stack([5 * (3 * A + 4 * B), 0.1 * B])
    result = tascs_ref.fit(np.ones((16, 1)), Y)
    assert result.partial_correlations == pytest.approx([0.8])
    with pytest.raises(ValueError, match="read-only"):
        result.coef[0, 0] = 1
