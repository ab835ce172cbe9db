import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp
from scipy.stats import norm

import tascs_ref
from tascs_ref.core.features import get_max_support_size
from tascs_ref.core.prepare import prepare_data
from tascs_ref.oracle.suites.factories import create_orthogonal_columns
from tascs_ref.simulation import Design, run_study
from tascs_ref.strategies import problems, recipes
from tascs_ref.validation.matrices import validate_data
from tascs_ref.variants import fit_pooled_stepwise, models, pooled_stepwise
from tascs_ref.variants.evidence import compute_log_evidence
from tascs_ref.variants.stepwise import SCREENING_WIDTH, BeamSearch, screen_covariates


def prepare_targets(design):
    sample = design.draw()
    data = prepare_data(*validate_data(sample.X, sample.Y), intercept=True)
    return data.X, (data.Y / data.y_sd).T


@pytest.fixture
def search():
    """Two targets and six covariates. The cost of covariate i is i."""
    return BeamSearch(*prepare_targets(Design("II", 30, 6, 2, 3)), np.tile(np.arange(6.0), (2, 1)))


def compute_ebic(search, target, support):
    A, y = search.X[:, support], search.Y[target]
    return 30 * np.log(np.square(y - A @ np.linalg.lstsq(A, y)[0]).sum()) + sum(support)


def test_ebic_of_each_move_matches_refit(search):
    beam = search.fit_supports(np.array([0, 1]), np.array([[1, 4], [0, 2]]))
    current = beam.targets, beam.supports, beam.ebics
    batches = search.score_additions(beam), search.score_removals(beam), current
    moves = [move for batch in batches for move in zip(*batch, strict=True)]
    assert len(moves) == 8 + 4 + 2
    for target, support, ebic in moves:
        assert ebic == pytest.approx(compute_ebic(search, target, support))


def test_the_search_finds_the_best_subset_of_each_size(search):
    for k, beam in enumerate(search.find_beams(max_size=5)):
        for target in 0, 1:
            subsets = itertools.combinations(range(6), k)
            best = min(compute_ebic(search, target, list(subset)) for subset in subsets)
            assert beam.ebics[beam.targets == target][0] == pytest.approx(best)


def test_pool_has_the_best_covariates_of_each_forward_step():
    X, Y = prepare_targets(Design("IV", 40, 60, 2, 4))
    for y, is_pooled in zip(Y, screen_covariates(X, Y, np.zeros(60), max_size=3), strict=True):
        support, expected = [], set()
        for _ in range(3):
            others = set(range(60)) - set(support)
            ranking = sorted(others, key=lambda i: np.linalg.lstsq(X[:, [*support, i]], y)[1][0])
            support.append(ranking[0])
            expected.update(ranking[:SCREENING_WIDTH])
        assert set(np.flatnonzero(is_pooled)) == expected


def test_supports_do_not_depend_on_the_batch_size(monkeypatch):
    X, Y = prepare_targets(Design("IV", 60, 40, 5, 4))
    expected = pooled_stepwise(X, Y.T, tascs_ref.Options())
    monkeypatch.setattr(models, "BATCH_SIZE", 2)
    assert pooled_stepwise(X, Y.T, tascs_ref.Options()) == expected


@pytest.mark.parametrize(("mu", "tau"), [(0.5, 0.1), (0.7, 0.2)])
def test_evidence_matches_numerical_integral(mu, tau):
    a, b, e, *_ = create_orthogonal_columns(200)
    X, y = np.column_stack([a, 0.6 * a + 0.8 * b]), 0.2 * a - 0.4 * b + 0.8 * e
    beam = BeamSearch(X, y[None], np.zeros((1, 2))).fit_supports(np.array([0]), np.array([[0, 1]]))

    axis, step = np.linspace(-1.5, 1.5, 301, retstep=True)
    B = np.array(list(itertools.product(axis, axis)))
    rss = y @ y - 2 * B @ X.T @ y + (B @ (X.T @ X) * B).sum(axis=1)
    likelihood = gammaln(100) - 100 * np.log(np.pi * rss)  # With σ² integrated out.
    prior = np.log((norm.pdf(B, mu, tau) + norm.pdf(B, -mu, tau)) / 2).sum(axis=1)
    integral = logsumexp(likelihood + prior) + 2 * np.log(step)
    actual = compute_log_evidence(beam, np.array([[mu], [tau]]), n=200)
    assert actual.item() == pytest.approx(integral, abs=0.02)


def test_other_responses_determine_borderline_selection():
    *xs, e = create_orthogonal_columns(60)[:41]
    X, noise = np.column_stack(xs), np.transpose(create_orthogonal_columns(60)[41:51])

    def select_first_support(other_signals):
        Y = np.column_stack([0.4 * xs[0] + e, other_signals + noise])
        return pooled_stepwise(X, Y, tascs_ref.Options())[0]

    assert select_first_support(0) == ()
    assert select_first_support(0.7 * X[:, 1:11]) == (0,)  # One covariate each.
    # All the other responses share covariate 0.
    assert select_first_support(X[:, [0]] + X[:, 1:11] * np.arange(10) / 5) == (0,)


@pytest.mark.parametrize("duplicate_count", [2, 3, 30])
def test_effect_is_selected_among_duplicate_covariates(duplicate_count):
    x, other, e, f, *perturbations = create_orthogonal_columns(60)
    Y = np.column_stack([2 * x + e, 2 * x + f])
    exact = fit_pooled_stepwise(np.column_stack([other, *[x] * duplicate_count]), Y)
    assert (list(map(len, exact.supports)), exact.edges) == ([1, 1], ())
    near = fit_pooled_stepwise(
        np.column_stack([x + 0.03 * z for z in perturbations[:duplicate_count]]), Y
    )
    assert (all(near.supports), near.edges) == (True, ())


def test_large_cancelling_effects_are_selected():
    a, b, e, *_ = create_orthogonal_columns(200)
    fit = fit_pooled_stepwise(np.column_stack([a, a + 1e-3 * b]), b + 0.3 * a + 0.05 * e)
    assert set(fit.supports[0]) == {0, 1}


def test_constant_responses_do_not_affect_other_supports():
    sample = Design("I", 60, 30, 6, 1, h=0.15).draw()
    expected_supports = fit_pooled_stepwise(sample.X, sample.Y).supports
    padded_supports = fit_pooled_stepwise(
        sample.X, np.column_stack([sample.Y, np.ones((60, 30))])
    ).supports
    assert any(expected_supports)
    assert padded_supports == expected_supports + ((),) * 30


def test_supports_are_invariant_to_response_order_and_units():
    sample = Design("IV", 60, 40, 6, 4).draw()
    supports = fit_pooled_stepwise(sample.X, sample.Y, stages=1).supports
    reversed_supports = fit_pooled_stepwise(sample.X, sample.Y[:, ::-1] * 1e30, stages=1).supports
    assert list(map(set, supports)) == list(map(set, reversed_supports[::-1]))


def test_jointly_predictive_covariates_are_selected_and_proxy_is_removed():
    a, b, c, d, w, e, f, *_ = create_orthogonal_columns(100)
    X = np.column_stack([a, a + 0.1 * b, c, d, (c + d + 0.5 * w)])
    Y = np.column_stack([b + 0.1 * e, c + d + 0.3 * f])
    assert list(map(set, tascs_ref.fit(X, Y, stages=1, gamma=1).supports)) == [set(), {4}]
    assert list(map(set, fit_pooled_stepwise(X, Y, stages=1).supports)) == [{0, 1}, {2, 3}]


@pytest.mark.slow
@pytest.mark.parametrize("covariate_type", ["II", "IV"])
def test_variant_has_fewer_wrong_entries_than_tascs(covariate_type):
    methods = {"variant": fit_pooled_stepwise, "TASCs": tascs_ref.fit}
    records = run_study(Design(covariate_type, 100, 60, 15, 4, rho=0.9), methods, 4).replications()
    totals = records.groupby("method")["wrong"].sum()
    assert totals["variant"] < totals["TASCs"]


@given(problems(recipes(q=st.integers(1, 4), p=st.integers(1, 30))))
def test_fit_is_finite_and_within_max_support_size(problem):
    try:
        fit = fit_pooled_stepwise(problem.X, problem.Y, **problem.options)
    except tascs_ref.DependentResponses:
        assume(False)
    assert np.isfinite(fit.coef).all()
    max_size = get_max_support_size(*problem.X.shape, problem.options["max_features"])
    assert max(map(len, fit.supports)) <= max_size
