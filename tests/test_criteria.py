"""Stopping criteria in place of EBIC."""

import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import tascs_ref
from tascs_ref.simulation import Design
from tascs_ref.variants import compute_hbic, compute_nodewise_ebic, fit_with_criteria

SAMPLE = Design(n=60, p=30, q=6, p0=2).draw()


def compute_rss(columns, y):
    A = np.column_stack([np.ones(len(y)), columns])
    return np.square(y - A @ np.linalg.lstsq(A, y)[0]).sum()


def test_ebic_as_a_criterion_reproduces_the_fit_and_its_trace():
    def compute_ebic(model):
        return tascs_ref.ebic(model.rss, model.n, model.p, model.k)

    X = np.column_stack([SAMPLE.X, np.ones(60)])
    Y = np.column_stack([SAMPLE.Y, 2 * X[:, 3], np.zeros(60)])  # Two exact responses.
    actual = fit_with_criteria(X, Y, feature_criterion=compute_ebic, graph_criterion=compute_ebic)
    expected = tascs_ref.fit(X, Y)
    assert_array_equal(actual.coef, expected.coef)
    assert actual.paths == tuple(replace(path, gamma=None) for path in expected.paths)
    assert actual.graph.path == replace(expected.graph.path, gamma=None)


def test_hbic_stops_the_covariates_and_the_graph_keeps_ebic():
    fit = fit_with_criteria(SAMPLE.X, SAMPLE.Y, feature_criterion=compute_hbic, stages=1)
    for path, y in zip(fit.paths, SAMPLE.Y.T, strict=True):
        candidates = [step.choice.candidate for step in path.steps]
        for k, step in enumerate(path.steps, 1):
            rss = compute_rss(SAMPLE.X[:, candidates[:k]], y)
            expected = 60 * math.log(rss / 60) + k * math.log(math.log(60)) * math.log(30)
            assert step.ebic_after == pytest.approx(expected)
            assert step.accepted == (expected < step.ebic_before)
    assert fit.edges == tascs_ref.select_graph(SAMPLE.Y - fit.predict(SAMPLE.X)).edges


def test_nodewise_ebic_matches_its_formula_without_exact_responses():
    n, m = 30, 8
    Z = Design(n=n, q=m, p=1, p0=1, rho=0.7).draw().Y
    Y = np.column_stack([Z, np.zeros(n)])
    fit = fit_with_criteria(Z, Y, graph_criterion=compute_nodewise_ebic, max_features=0)

    def compute_expected(edges):
        neighbours = [[a + b - j for a, b in edges if j in (a, b)] for j in range(m)]
        log_rss = sum(math.log(compute_rss(Z[:, t], Z[:, j])) for j, t in enumerate(neighbours))
        gamma, e = 1 - math.log(n) / (2.1 * math.log(m)), len(edges)
        return n * log_rss + 2 * e * math.log(n) + 2 * gamma * math.log(math.comb(28, e))

    edges = [step.choice.candidate for step in fit.graph.path.steps]
    changes = np.diff([compute_expected(edges[:e]) for e in range(len(edges) + 1)])
    assert len(fit.edges) > 3
    assert [s.ebic_after - s.ebic_before for s in fit.graph.path.steps] == pytest.approx(changes)


def test_fit_explains_plots_and_saves_the_criterion_values(tmp_path):
    fit_with_criteria(
        SAMPLE.X, SAMPLE.Y, feature_criterion=compute_hbic, graph_criterion=compute_hbic
    ).save(tmp_path / "fit.json")
    fit = tascs_ref.load(tmp_path / "fit.json")
    first = fit.paths[0].steps[0]
    change = f"the custom criterion from {first.ebic_before:.2f} to {first.ebic_after:.2f}"
    assert change in fit.explain(0, first.choice.candidate)
    line = fit.plot_ebic(0, Figure().add_subplot()).lines[-2]
    assert line.get_ydata()[1] == first.ebic_after - first.ebic_before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"feature_criterion": "hbic"}, "must be a function"),
        ({"feature_criterion": lambda model: math.nan}, "must return a number"),
        ({"graph_criterion": lambda model: None}, "must return a number"),
        ({"feature_criterion": compute_nodewise_ebic}, "is a graph_criterion"),
        ({"graph_criterion": compute_hbic, "graph_selector": print}, "cannot both be given"),
    ],
)
def test_invalid_criterion_raises(arguments, message):
    with pytest.raises(tascs_ref.InvalidOption, match=message):
        fit_with_criteria(SAMPLE.X, SAMPLE.Y, **arguments)
