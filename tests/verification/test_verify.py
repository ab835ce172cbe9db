"""`verify` passes on correct fits, and each verifier fails on a wrong one."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import GLS

import tascs_ref
from tascs_ref import high_precision
from tascs_ref.core import criterion, features, method
from tascs_ref.oracle.suites.factories import create_orthogonal_columns
from tascs_ref.problems import Recipe
from tascs_ref.strategies import problems, recipes
from tascs_ref.verification import WITNESS_LIMIT, by_statsmodels
from tests.verification.conditioning import CONDITION_NUMBERS, draw_ill_conditioned


def list_failures(report):
    return {(check.verifier, check.name) for check in report.checks if not check.ok}


@pytest.mark.parametrize("refit", ["ols", "gls"])
def test_nutrimouse_passes_every_check(nutrimouse, refit):
    report = tascs_ref.verify(*nutrimouse, refit=refit)
    assert {check.status for check in report.checks} == {"pass"}
    assert str(report).splitlines()[-1].startswith("Verified. That means the arithmetic")


@given(problems(recipes(q=st.integers(1, 6))))
def test_any_fit_passes(problem):
    try:
        report = tascs_ref.verify(problem.X, problem.Y, **problem.options)
    except tascs_ref.Refusal:
        assume(False)
    assert report.ok, report


@pytest.mark.parametrize("kappa", CONDITION_NUMBERS)
def test_error_grows_no_faster_than_the_condition_number(kappa):
    X, Y = draw_ill_conditioned(kappa, seed=0)
    actual, exact = tascs_ref.fit(X, Y), high_precision.fit(X, Y)
    assert (actual.supports, actual.edges) == (exact.supports, exact.edges)
    assert np.linalg.cond(X[:, actual.supports[0]]) >= kappa / 2
    assert np.abs(actual.coef - exact.coef).max() <= 10 * 2.2e-16 * kappa * np.abs(exact.coef).max()
    assert tascs_ref.verify(X, Y).ok


def test_gls_matches_statsmodels_with_the_full_covariance():
    X, Y = Recipe(30, 10, 4, signal=3).build()
    result = tascs_ref.fit(X, Y, refit="gls", intercept=False)
    assert result.edges
    rows, columns = np.nonzero(result.coef)
    design = np.column_stack(
        [np.kron(np.eye(4)[j], X[:, i]) for i, j in zip(rows, columns, strict=True)]
    )
    sigma = np.kron(np.linalg.inv(result.precision), np.eye(30))
    assert_allclose(result.coef[rows, columns], GLS(Y.T.ravel(), design, sigma).fit().params, 1e-11)


def test_large_data_skip_mpmath_with_a_note(data_with_edge):
    report = tascs_ref.verify(*data_with_edge, witness_limit=100)
    assert report.ok
    assert {c.status for c in report.checks if c.verifier == "mpmath"} == {"skipped"}
    assert "exceeds the witness limit of 100" in str(report)


def perturb_entry(array, index, perturbation):
    array = array.copy()
    array[index] = array[index] * (1 + perturbation) if array[index].all() else perturbation
    return array


@pytest.mark.parametrize("refit", ["ols", "gls"])
@pytest.mark.parametrize(
    ("field", "index", "perturbation", "failing_checks"),
    [
        ("coef", (1, 0), 1e-10, ["coefficients by", "coefficients and", "orthogonal"]),
        ("coef", (0, 0), 1e-30, ["exact zeros"]),
        ("intercept", 0, 1e-9, ["coefficients and", "orthogonal"]),
        ("precision", (1, 1), 1e-10, ["precision matrix", "equals S"]),
        ("precision", (0, 1), 1e-15, ["symmetry"]),
        ("precision", ([0, 1], [1, 0]), 0.9, ["positive definite"]),
    ],
)
def test_wrong_estimate_fails(data_with_edge, refit, field, index, perturbation, failing_checks):
    result = tascs_ref.fit(*data_with_edge, refit=refit, gamma=1)
    wrong = replace(result, **{field: perturb_entry(getattr(result, field), index, perturbation)})
    report = tascs_ref.verify(*data_with_edge, result=wrong)
    assert not report
    for fragment in failing_checks:
        assert any(fragment in name for _, name in list_failures(report)), report


def test_wrong_criterion_fails_on_every_kind_of_path(monkeypatch):
    compute_penalty = criterion.Criterion.compute_penalty
    monkeypatch.setattr(
        criterion.Criterion, "compute_penalty", lambda self, k: compute_penalty(self, k) + 1e-8 * k
    )
    failed = list_failures(tascs_ref.verify(*Recipe(40, 10, 4).build()))
    assert failed == {("statsmodels", f"EBIC on {x} paths") for x in ("feature", "scale", "graph")}


def test_wrong_targets_fail(data_with_edge, monkeypatch):
    compute_targets = method.compute_conditional_targets
    monkeypatch.setattr(
        method, "compute_conditional_targets", lambda Y, Z, e: 2 * Y - compute_targets(Y, Z, e)
    )
    assert ("statsmodels", "EBIC on feature paths") in list_failures(
        tascs_ref.verify(*data_with_edge)
    )


def verify_without_mpmath(X, Y, result):
    return tascs_ref.verify(X, Y, result=result, witness_limit=0)


@pytest.mark.parametrize("witness_limit", [0, np.inf])
def test_unscored_best_covariate_fails(data_with_edge, witness_limit):
    """Every recorded RSS, EBIC and coefficient is consistent with the wrong selection."""

    def select_without_x4(X, targets, options):
        return features.select_covariates(X * (np.arange(8) != 4), targets, options)

    result = tascs_ref.fit(*data_with_edge, feature_selector=select_without_x4)
    report = tascs_ref.verify(*data_with_edge, result=result, witness_limit=witness_limit)
    expected = {"judge", "mpmath"} if witness_limit else {"judge"}
    assert {verifier for verifier, _ in list_failures(report)} == expected
    assert "stage 1, response 0, step 2: the fit has" in str(report)
    assert "the method has 'accept' at candidate 4" in str(report)


def truncate_path(path):
    return replace(path, selected=path.selected[:-1], steps=path.steps[:-2])


@pytest.mark.parametrize(
    "corrupt",
    [
        truncate_path,
        lambda path: replace(path, steps=path.steps[:-1]),
        lambda path: replace(path, selected=(*path.selected, path.steps[-1].choice.candidate)),
    ],
)
def test_wrong_stop_fails(data_with_edge, corrupt):
    def select_and_corrupt(*arguments):
        return map(corrupt, features.select_covariates(*arguments))

    result = tascs_ref.fit(*data_with_edge, feature_selector=select_and_corrupt)
    failures = list_failures(verify_without_mpmath(*data_with_edge, result))
    assert ("judge", "decisions on feature paths") in failures


def test_wrong_graph_or_scale_path_fails(data_with_edge):
    result = tascs_ref.fit(*data_with_edge)
    graph, (first, *others) = result.graph, result.graph.scales
    wrong_graphs = {
        replace(graph, path=truncate_path(graph.path)): "graph",
        replace(graph, scales=(replace(first, path=truncate_path(first.path)), *others)): "scale",
        replace(graph, scales=()): "scale",
    }
    for wrong_graph, kind in wrong_graphs.items():
        report = verify_without_mpmath(*data_with_edge, replace(result, graph=wrong_graph))
        assert ("judge", f"decisions on {kind} paths") in list_failures(report)


def test_response_that_is_wrongly_exact_fails(data_with_edge):
    X, Y = data_with_edge
    result = replace(tascs_ref.fit(X, Y[:, 0], stages=1), precision=np.array([[np.inf]]))
    assert "rule 3" in str(verify_without_mpmath(X, Y[:, 0], result))


def test_saved_fit_verifies_with_its_own_options(data_with_edge, tmp_path):
    tascs_ref.fit(*data_with_edge, gamma=2, refit="gls").save(tmp_path / "fit.json")
    assert tascs_ref.verify(*data_with_edge, result=tascs_ref.load(tmp_path / "fit.json"))


def test_invalid_result_argument_raises(data_with_edge):
    X, Y = data_with_edge
    result = tascs_ref.fit(X, Y)
    with pytest.raises(tascs_ref.InvalidOption, match="gamma cannot be given"):
        tascs_ref.verify(X, Y, result=result, gamma=1)
    with pytest.raises(tascs_ref.InvalidOption, match="not Stage"):
        tascs_ref.verify(X, Y, result=result.stages[0])
    with pytest.raises(tascs_ref.InvalidData, match=r"the data have \(60, 7, 3\)"):
        tascs_ref.verify(X[:, 1:], Y, result=result)


def test_mpmath_cost_counts_path_lengths():
    X, Y = Recipe(500, 180, 2, effects=25).build()
    report = tascs_ref.verify(X, Y)
    assert report.ok
    assert {check.status for check in report.checks if check.verifier == "mpmath"} == {"skipped"}
    assert high_precision.estimate_cost(500, 180, [(), ()], []) < WITNESS_LIMIT / 2


def test_importing_loads_only_numpy_and_scipy():
    script = """
import sys
before = set(sys.modules)
import tascs_ref
print(*sorted({name.partition(".")[0] for name in set(sys.modules) - before}))
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    third_party = {
        name for name in loaded if name not in sys.stdlib_module_names and name[0] != "_"
    }
    assert third_party <= {"numpy", "scipy", "tascs_ref", "cython_runtime"}


@pytest.mark.parametrize("seed", range(6))
def test_response_at_the_exactness_threshold_passes(seed):
    x, e = create_orthogonal_columns(8, seed)[:2]
    assert tascs_ref.verify(x[:, None], x + 1e-10 * e).ok


def test_large_fit_samples_statsmodels_but_checks_every_decision(monkeypatch):
    monkeypatch.setattr(by_statsmodels, "MAX_SAMPLED_FITS", 6)
    X, Y = Recipe(60, 20, 10).build()
    result = tascs_ref.fit(X, Y, stages=1)
    report = verify_without_mpmath(X, Y, result)
    assert report.ok
    assert str(report).count("sampled evenly") == 4
    assert report.checks[0].count == sum(len(s) + 2 for s in result.supports)
    for j in range(10):
        supports = (*result.paths[:j], truncate_path(result.paths[j]), *result.paths[j + 1 :])
        wrong = tascs_ref.fit(X, Y, stages=1, feature_selector=lambda *_, paths=supports: paths)
        assert f"stage 1, response {j}, step" in str(verify_without_mpmath(X, Y, wrong))
