"""`fit_with_evidence`: permutations, frequencies, held-out R², the budget and the diagnostics."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tascs_ref
from tascs_ref import fit_with_evidence
from tascs_ref.analysis.assessment import compute_subsample_count
from tascs_ref.analysis.resampling import count_permuted_effects, stability

SKEWED = "skewed or heavy-tailed responses"


def get_diagnostics(X, Y, **options):
    return dict(fit_with_evidence(X, Y, resamples=0, **options).evidence.diagnostics)


def test_evidence_equals_the_separate_functions(data_with_edge):
    X, Y = data_with_edge
    options = {"adjust": ["a", "b"] * 30, "groups": np.arange(60) // 2, "seed": 3, "gamma": 0}
    calls = []
    fit = fit_with_evidence(X, Y, resamples=5, progress=lambda *c: calls.append(c), **options)
    assert calls == [(done, 7) for done in range(1, 8)]
    assert list(fit.evidence.permuted_counts) == count_permuted_effects(X, Y, 2, **options)
    expected, frames = stability(X, Y, 5, **options), fit.to_frames()
    for actual, table in (frames.effects, expected.effects), (frames.edges, expected.edges):
        merged = actual.merge(table, on=list(table.columns[:2]))
        assert len(merged) == len(actual) == table["selected"].sum()
        assert_allclose(merged["frequency_x"], merged["frequency_y"])
    assert frames.effects["frequency"].nunique() > 1
    assert_allclose(frames.responses["held_out_r2"], expected.errors["r2"])
    assert "5 subsamples, each 80% of the 30 groups (seed 3)" in fit.summary()
    assert "worse than by the adjustment alone" in fit._repr_html_()


def test_permutations_expose_lognormal_noise_and_the_transforms_remove_it():
    rng = np.random.default_rng(0)
    X, Y = rng.lognormal(size=(60, 300)), rng.lognormal(size=(60, 20))
    fit = fit_with_evidence(X, Y, resamples=10, gamma=1)
    observed = np.count_nonzero(fit.coef)
    assert observed > 10  # With normal errors, gamma=1 would select about one.
    assert np.mean(fit.evidence.permuted_counts) == pytest.approx(observed, rel=0.35)
    assert np.median(fit.evidence.r2) < 0
    assert "--transform rank-normal" in dict(fit.evidence.diagnostics)[SKEWED]
    for transform in "rank-normal", "log":
        fit = fit_with_evidence(X, Y, resamples=0, gamma=1, transform=transform)
        assert (np.count_nonzero(fit.coef) <= 3, fit.evidence.diagnostics) == (True, ())


def test_budget_decreases_with_the_size_of_the_problem(base):
    fit = tascs_ref.fit(*base)
    counts = [compute_subsample_count(replace(fit, n=n)) for n in (60, 20_000_000, 10**9)]
    assert counts[0] == 50 > counts[1] > counts[2] == 5


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (4, {}, "too few rows or groups"),
        (20, {"groups": [0, 1] * 10}, "too few rows or groups"),
        (10, {"adjust": np.eye(10)[:, :6] + np.arange(10)[:, None] ** 2}, "adjust has rank"),
    ],
)
def test_data_that_cannot_be_subsampled_still_get_their_fit(base, rows, options, reason):
    fit = fit_with_evidence(base[0][:rows], base[1][:rows, 0], resamples=2, **options)
    assert reason in dict(fit.evidence.diagnostics)["no subsamples"]
    assert "frequency" not in fit.to_frames().effects


@pytest.mark.parametrize("options", [{"resamples": -1}, {"seed": -1}, {"workers": 0}])
def test_invalid_resampling_option_is_refused(base, options):
    with pytest.raises(tascs_ref.InvalidOption, match=next(iter(options))):
        fit_with_evidence(*base, **options)


def test_r2_is_zero_without_covariates_and_undefined_for_a_constant(base):
    X, Y = base
    Y[:, 1] = 14.62
    r2 = fit_with_evidence(X, Y, resamples=3, gamma=5).evidence.r2
    assert (r2[0] > 0.9, np.isnan(r2[1]), r2[2]) == (True, True, 0)


@pytest.mark.parametrize("n", [10, 40, 400])
def test_distribution_diagnostic_is_rare_on_normal_responses(n):
    Y = np.random.default_rng(n).normal(size=(n, 100))
    options = {"stages": 1, "graph_selector": lambda Z, options: []}
    assert get_diagnostics(np.ones((n, 1)), Y, **options) == {}


def test_distribution_diagnostic_names_heavy_tails_after_adjustment():
    rng = np.random.default_rng(0)
    X, batch = rng.normal(size=(200, 2)), np.arange(200) < 10
    tails = rng.standard_t(2, 100)
    Y = pd.DataFrame({"tails": [*tails, *-tails], "batch": rng.normal(size=200) + 20 * batch})
    assert get_diagnostics(X, Y)[SKEWED].startswith("2 of 2")
    assert get_diagnostics(X, Y, adjust=batch)[SKEWED].startswith("1 of 2 (tails)")


def test_gls_diagnostic_lists_the_added_effects_that_gls_drops(nutrimouse):
    first, last = (stage.coef != 0 for stage in tascs_ref.fit(*nutrimouse).stages)
    dropped = last & ~first & (tascs_ref.fit(*nutrimouse, refit="gls").coef == 0)
    name = "effects that GLS does not keep"
    message = get_diagnostics(*nutrimouse)[name]
    assert message.startswith(f"{dropped.sum()} of the {(last & ~first).sum()} that stage 2 added")
    X, Y = nutrimouse
    assert all(f"{X.columns[i]} → {Y.columns[j]}" in message for i, j in np.argwhere(dropped))
    assert name not in get_diagnostics(X, Y, refit="gls")


def test_dense_graph_diagnostic_names_the_cause():
    rng = np.random.default_rng(0)
    X, E = np.ones((500, 1)), rng.normal(size=(500, 6))
    name, row_means = "nearly complete graph", E.mean(axis=1, keepdims=True)
    assert "nearly sum to a constant" in get_diagnostics(X, E - 0.9 * row_means)[name]
    assert "factor that all responses share" in get_diagnostics(X, E + 9 * row_means)[name]
    assert get_diagnostics(X, E) == {}


def test_duplicates_and_numeric_codes_are_named(base):
    X, Y = base
    assert get_diagnostics(X, Y, adjust={"sex": [0, 1] * 30, "age": X[:, 0]}) == {}
    X[:, 6], X[:, 7] = -3 * X[:, 4], X[:, 4]
    diagnostics = get_diagnostics(X, Y, adjust={"batch": [1, 2, 3] * 20})
    assert diagnostics["tied covariates"].startswith("x4 = x6 = x7. ")
    assert diagnostics["numeric codes in adjust"].startswith("batch takes the values 1 to 3")
