"""Properties that hold for every input."""

from itertools import pairwise

import numpy as np
import pytest
import scipy
from hypothesis import assume, find, given, settings
from hypothesis import strategies as st

import tascs_ref
from tascs_ref import Refusal, Stop
from tascs_ref.strategies import finite_data, options, problems, recipes

UNSCALED_RECIPES = recipes(units=st.just("plain"))
GENERATORS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def try_fit(X, Y, **fit_options):
    try:
        return tascs_ref.fit(X, Y, **fit_options)
    except Refusal:
        return None


def fit_problem(problem, **overrides):
    result = try_fit(problem.X, problem.Y, **problem.options | overrides)
    assume(result is not None)
    return result


def iter_paths(result):
    for stage in result.stages:
        yield from (*stage.paths, *(scale.path for scale in stage.graph.scales), stage.graph.path)


def has_robust_decisions(result, allow_ties=True):
    """Return True if rounding errors in the data cannot change any selection or stop decision."""
    for path in iter_paths(result):
        for step in path.steps:
            choice = step.choice
            is_exact_tie = allow_ties and choice.ties and abs(choice.margin) < 1e-13
            if step.accepted and choice.margin is not None and choice.margin < 1e-6:
                if not is_exact_tie:
                    return False
            elif step.ebic_after is not None and abs(step.ebic_after - step.ebic_before) < 1e-6:
                return False
    return True


def assert_estimates_close(a, b, X, Y):
    """Compare two fits of the same data on the standardised scale."""
    y_norms = np.linalg.norm(Y, axis=0) + 1e-300
    assert np.all(np.linalg.norm(X @ (a["coef"] - b["coef"]), axis=0) <= 1e-6 * y_norms)
    finite = np.isfinite(a["precision"].diagonal())
    assert np.array_equal(finite, np.isfinite(b["precision"].diagonal()))
    first, second = (fit["precision"][np.ix_(finite, finite)] for fit in (a, b))
    root_diagonal = np.sqrt(first.diagonal())
    assert np.all(np.abs(first - second) <= 1e-5 * np.outer(root_diagonal, root_diagonal))


EDGE_CASES = {
    "a tie": lambda r, f: any(s.accepted and s.choice.ties for p in f.paths for s in p.steps),
    "a collinear stop": lambda r, f: any(p.stop is Stop.COLLINEAR for p in f.paths),
    "the cap": lambda r, f: any(p.stop is Stop.CAP and p.selected for p in f.paths),
    "p > n": lambda r, f: r.p > r.n,
    "q > n": lambda r, f: r.q > r.n,
    "an exact response": lambda r, f: any(f.supports[j] for j in f.exact),
    "extreme scales": lambda r, f: np.abs(f.coef).max() > 1e20,
    "a graph": lambda r, f: len(f.edges) > 0,
    "a graph with a cycle": lambda r, f: len(f.edges) >= r.q,
    "stage 2 differing": lambda r, f: f.stages[0].supports != f.supports,
}


@pytest.mark.slow
def test_strategies_generate_every_edge_case():
    counts = dict.fromkeys([*EDGE_CASES, "an error"], 0)

    @settings(max_examples=1000)
    @given(problems())
    def count_edge_cases(problem):
        result = try_fit(problem.X, problem.Y, **problem.options)
        counts["an error"] += result is None
        for name, predicate in EDGE_CASES.items():
            counts[name] += result is not None and bool(predicate(problem.recipe, result))

    count_edge_cases()
    assert min(counts.values()) >= 3, counts


@pytest.mark.slow
def test_finite_data_generates_edges_and_errors():
    assert find(finite_data(), lambda data: try_fit(*data) is None)
    assert find(finite_data(), lambda data: getattr(try_fit(*data), "edges", None))


@given(problems())
def test_ebic_decreases_only_at_accepted_steps(problem):
    for path in iter_paths(fit_problem(problem)):
        assert [step.accepted for step in path.steps[:-1]] == [True] * (len(path.steps) - 1)
        for step in path.steps:
            if not step.accepted:
                assert path.stop is (Stop.COLLINEAR if step.ebic_after is None else Stop.EBIC)
                assert step.ebic_after is None or step.ebic_after >= step.ebic_before
            elif not (path.stop is Stop.PERFECT_FIT and step is path.steps[-1]):
                assert step.ebic_after < step.ebic_before


@given(problems())
def test_supports_are_nested_and_rss_decreases(problem):
    for path in iter_paths(fit_problem(problem)):
        proposed = [step.choice.candidate for step in path.steps]
        assert len(set(proposed)) == len(proposed)
        assert path.selected == tuple(proposed[: len(path.selected)])
        for step, next_step in pairwise(path.steps):
            assert next_step.rss_before == step.rss_after <= step.rss_before * (1 + 1e-14)


def compute_residual(A, y):
    return y - A @ np.linalg.lstsq(A, y, rcond=0)[0]


def standardise_columns(A, intercept):
    A = A - A.mean(axis=0) if intercept else A
    norms = np.linalg.norm(A, axis=0)
    return np.where(norms > 1e-10, A, 0) * np.sqrt(len(A)) / np.maximum(norms, 1e-10)


@given(problems(UNSCALED_RECIPES))
def test_each_covariate_chosen_has_the_largest_score(problem):
    result = fit_problem(problem, stages=1)
    X = standardise_columns(problem.X, problem.options["intercept"])
    Y = problem.Y - problem.Y.mean(axis=0) * problem.options["intercept"]
    for y, path in zip(Y.T, result.paths, strict=True):
        tolerance = 1e-9 * np.linalg.norm(y)
        for k, step in enumerate(path.steps):
            scores = np.abs(compute_residual(X[:, path.selected[:k]], y) @ X)
            choice = step.choice
            assert choice.score == pytest.approx(scores[choice.candidate], abs=tolerance)
            assert choice.score == pytest.approx(scores.max(), abs=10 * tolerance)
            if choice.runner_up is not None:
                other_scores = np.delete(scores, choice.candidate)
                assert scores[choice.runner_up] == pytest.approx(other_scores.max(), abs=tolerance)


@given(problems(recipes(units=st.just("plain"), exact=st.just(0), q=st.integers(2, 12))))
def test_each_pair_chosen_has_the_largest_score(problem):
    result = fit_problem(problem, stages=1, refit="ols")
    assume(not result.exact)
    U = standardise_columns(problem.Y - result.predict(problem.X), intercept=False)
    n, q = U.shape
    W = U / np.sqrt([scale.variance for scale in result.graph.scales])
    for size, step in enumerate(result.graph.path.steps):
        edges = result.edges[:size]
        t = [[a + b - j for a, b in edges if j in (a, b)] for j in range(q)]
        G = np.array([compute_residual(U[:, t[j]], W[:, j]) @ U for j in range(q)])
        scores = {
            (j, k): (G[j, k] ** 2 + G[k, j] ** 2) / n
            for j in range(q)
            for k in range(j + 1, q)
            if (j, k) not in edges and max(len(t[j]), len(t[k])) < n // 2
        }
        max_score = max(scores.values())
        assert step.choice.score == pytest.approx(max_score, rel=1e-6, abs=1e-9)
        assert scores.pop(step.choice.candidate) == pytest.approx(max_score, rel=1e-6, abs=1e-9)
        if scores:
            second = max(scores.values())
            assert scores[step.choice.runner_up] == pytest.approx(second, rel=1e-6, abs=1e-9)
            if max_score > 1e-6:
                assert step.choice.margin == pytest.approx(1 - second / max_score, abs=1e-6)


def check_invariance(problem, X, Y, x_units=1.0, y_units=1.0):
    result = fit_problem(problem)
    assume(has_robust_decisions(result))
    transformed_fit = tascs_ref.fit(X, Y, **problem.options)
    assert [(s.supports, s.edges) for s in transformed_fit.stages] == [
        (s.supports, s.edges) for s in result.stages
    ]
    rescaled = {
        "coef": transformed_fit.coef * np.reshape(x_units, (-1, 1)) / y_units,
        "precision": transformed_fit.precision * np.outer(y_units, y_units),
    }
    assert_estimates_close(vars(result), rescaled, problem.X, problem.Y)


@given(problems(UNSCALED_RECIPES), GENERATORS)
def test_invariance_to_units_and_signs(problem, rng):
    a, b = (
        rng.choice([-1, 1], k) * 10 ** rng.uniform(-40, 40, k)
        for k in (problem.recipe.p, problem.recipe.q)
    )
    check_invariance(problem, problem.X * a, problem.Y * b, a, b)


@given(problems(UNSCALED_RECIPES, options(intercept=st.just(True))), GENERATORS)
def test_invariance_to_origin(problem, rng):
    X, Y = (A + 10 * rng.normal(size=A.shape[1]) for A in (problem.X, problem.Y))
    check_invariance(problem, X, Y)


@given(problems(UNSCALED_RECIPES), GENERATORS)
def test_invariance_to_row_order(problem, rng):
    order = rng.permutation(problem.recipe.n)
    check_invariance(problem, problem.X[order], problem.Y[order])


@given(problems(UNSCALED_RECIPES), GENERATORS)
def test_invariance_to_rotations_that_fix_the_ones_vector(problem, rng):
    n = problem.recipe.n
    basis = scipy.linalg.helmert(n)
    rotation = basis.T @ scipy.stats.ortho_group.rvs(n - 1, random_state=rng) @ basis + 1 / n
    check_invariance(problem, rotation @ problem.X, rotation @ problem.Y)


@given(problems(UNSCALED_RECIPES), GENERATORS)
def test_equivariance_under_column_order(problem, rng):
    result = fit_problem(problem)
    assume(has_robust_decisions(result, allow_ties=False))
    a, b = rng.permutation(problem.recipe.p), rng.permutation(problem.recipe.q)
    transformed_fit = tascs_ref.fit(problem.X[:, a], problem.Y[:, b], **problem.options)
    assert [tuple(a[list(s)]) for s in transformed_fit.supports] == [result.supports[j] for j in b]
    assert [tuple(sorted(b[list(edge)])) for edge in transformed_fit.edges] == list(result.edges)
    permuted = {"coef": result.coef[np.ix_(a, b)], "precision": result.precision[np.ix_(b, b)]}
    assert_estimates_close(vars(transformed_fit), permuted, problem.X[:, a], problem.Y[:, b])


@given(problems(), st.floats(0, 2), st.floats(0, 2))
def test_a_larger_gamma_gives_a_prefix(problem, gamma, increment):
    low, high = (
        fit_problem(problem, gamma=g, penalty="linear", stages=1)
        for g in (gamma, gamma + increment)
    )
    for longer, shorter in zip(low.supports, high.supports, strict=True):
        assert longer[: len(shorter)] == shorter


@given(problems(recipes(q=st.integers(1, 3), errors=st.just("independent"))))
def test_stage_2_repeats_stage_1_when_there_is_no_graph(problem):
    first, second = fit_problem(problem, stages=2).stages
    assume(problem.recipe.q == 1 or not first.edges)
    assert (second.paths, second.graph) == (first.paths, first.graph)
    assert np.array_equal(second.coef, first.coef)


@given(problems(recipes(q=st.integers(1, 3), errors=st.just("independent"))))
def test_gls_is_ols_when_there_is_no_graph(problem):
    ols, gls = (fit_problem(problem, stages=1, refit=refit) for refit in ("ols", "gls"))
    assume(not ols.edges)
    assert np.array_equal(gls.coef, ols.coef)


@given(problems(recipes(units=st.just("plain"), q=st.integers(2, 6), n=st.integers(20, 60))))
def test_gls_is_ols_when_all_responses_share_a_support(problem):
    def select_common_support(X, targets, fit_options):
        support = tascs_ref.select_features(X, targets[:, 0], max_features=4).selected
        return [support] * targets.shape[1]

    ols, gls = (
        fit_problem(problem, stages=1, refit=r, feature_selector=select_common_support)
        for r in ("ols", "gls")
    )
    assume(ols.edges and ols.supports[0])
    assert_estimates_close(vars(ols), vars(gls), problem.X, problem.Y)


@given(
    recipes(units=st.just("plain"), n=st.integers(20, 60)),
    options(intercept=st.just(True)),
    GENERATORS,
)
def test_without_noise_and_under_a2_only_true_covariates_enter(recipe, fit_options, rng):
    X = standardise_columns(recipe.build()[0], intercept=True)
    true = rng.permutation(recipe.p)[:3]
    mu = X[:, true] @ rng.uniform(0.5, 2, len(true))
    for bits in range(2 ** len(true) - 1):
        subset = [i for bit_index, i in enumerate(true) if bits >> bit_index & 1]
        scores = np.abs(compute_residual(X[:, subset], mu) @ X)
        assume(scores[true].max() > 1.001 * np.delete(scores, true).max(initial=0) + 1e-6)
    assert set(tascs_ref.fit(X, mu, **fit_options).stages[0].supports[0]) <= set(true)


@given(problems())
def test_inputs_are_not_mutated(problem):
    X, Y = problem.X.copy(), problem.Y.copy()
    try_fit(X, Y, **problem.options)
    assert (X.tobytes(), Y.tobytes()) == (problem.X.tobytes(), problem.Y.tobytes())
    assert X.flags.writeable and Y.flags.writeable  # noqa: PT018


@settings(max_examples=settings().max_examples * 6)
@given(st.one_of(finite_data(), recipes().map(lambda recipe: recipe.build())), options())
def test_finite_input_gives_valid_fit_or_raises(data, fit_options):
    result = try_fit(*data, **fit_options)
    for stage in result.stages if result else ():
        assert np.isfinite(stage.coef).all()
        assert np.isfinite(stage.intercept).all()
        inexact = np.isfinite(stage.precision.diagonal())
        omega = stage.precision[np.ix_(inexact, inexact)]
        root_diagonal = np.sqrt(omega.diagonal())
        assert (np.linalg.eigvalsh(omega / np.outer(root_diagonal, root_diagonal)) > 0).all()
        assert np.count_nonzero(np.triu(stage.precision, 1)) <= len(stage.edges)
    assert result is None or result.summary()
