"""The individual steps, and custom selectors."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tascs_ref
from tascs_ref import InvalidData, InvalidOption, Stop


@pytest.mark.parametrize(
    ("p", "options", "extra_penalty"),
    [
        (1000, {"gamma": 0.5}, 3 * math.log(1000)),
        (5, {"gamma": 1, "penalty": "binomial"}, 2 * math.log(10)),
        (1000, {}, 6 * math.log(1000) - 6 * math.log(50) / 2.1),
        (3, {}, 0),
    ],
)
def test_ebic_matches_formula(p, options, extra_penalty):
    bic = 50 * math.log(2) + 3 * math.log(50)
    assert tascs_ref.ebic(100, 50, p, 3, **options) == pytest.approx(bic + extra_penalty, rel=1e-14)


def test_ebic_at_boundary_arguments():
    assert tascs_ref.ebic(0, 10, 5, 1) == -math.inf
    assert tascs_ref.ebic(10, 10, 1, 1) == math.log(10)
    assert tascs_ref.ebic(1, 1, 1, 0) == 0
    for invalid_arguments in (
        (-1, 9, 5, 1),
        (math.inf, 9, 5, 1),
        (1, 0, 5, 1),
        (1, 9, 0, 0),
        (1, 9, 5, 6),
    ):
        with pytest.raises(tascs_ref.Refusal, match="not"):
            tascs_ref.ebic(*invalid_arguments)


@pytest.mark.parametrize("options", [{}, {"gamma": 0.2, "penalty": "binomial"}])
def test_the_steps_compose_to_the_fit(nutrimouse, options):
    X, Y = (frame.to_numpy() for frame in nutrimouse)
    targets = Y
    for stage in tascs_ref.fit(X, Y, **options).stages:
        paths = [tascs_ref.select_features(X, y, **options) for y in targets.T]
        assert tuple(path.selected for path in paths) == stage.supports
        Z = Y - stage.predict(X)
        edges = tascs_ref.select_graph(Z, **options).edges
        assert edges == stage.edges
        assert_allclose(tascs_ref.estimate_precision(Z, edges), stage.precision, rtol=1e-10)
        targets = tascs_ref.conditional_targets(Y, Z, edges)


def test_steps_reject_invalid_shapes(base):
    X, Y = base
    with pytest.raises(InvalidData, match="one target, not 3"):
        tascs_ref.select_features(X, Y)
    with pytest.raises(InvalidData, match=r"Y has shape \(60, 3\) but Z has \(60, 8\)"):
        tascs_ref.conditional_targets(Y, X, [])


@pytest.mark.parametrize(("limit", "length"), [(None, 10), (0, 0), (12, 12), (99, 19)])
def test_path_stops_at_max_support_size(limit, length):
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(21, 21)))[0]
    y = X @ 0.4 ** np.arange(21)
    path = tascs_ref.select_features(X, y, max_features=limit, intercept=False)
    assert (path.selected, path.stop) == (tuple(range(length)), Stop.CAP)


def test_custom_selectors_replace_steps(data_with_edge):
    received_targets = []

    def select_most_correlated(X, targets, options):
        received_targets.append(targets.copy())
        return np.abs(targets.T @ X).argmax(axis=1)[:, None]

    result = tascs_ref.fit(
        *data_with_edge,
        feature_selector=select_most_correlated,
        graph_selector=lambda Z, _: [(2, 0), [0, 2]],
    )
    assert result.supports[:2] == ((1,), (4,))
    assert result.edges == ((0, 2),)
    assert_array_equal(result.precision != 0, [[1, 0, 1], [0, 1, 0], [1, 0, 1]])
    assert (received_targets[0] != received_targets[1]).any(axis=0).tolist() == [True, False, True]
    assert "a custom selector selected it" in result.explain(0, 1)
    assert "a custom selector did not select it" in result.explain(0, 2)


@pytest.mark.parametrize(
    ("supports", "edges", "message"),
    [
        ([[1]], [], "1 supports for 3 responses"),
        ([[8], [], []], [], "indices run from 0 to 7"),
        ([[-1], [], []], [], "gave -1"),
        ([[1, 1, 2], [], []], [], "repeated or collinear"),
        ([[], [], []], [(0, 0)], "does not join"),
        ([[], [], []], [(0, 3)], "does not join"),
        ([[], [], []], [(0, 1, 1)], "does not join"),
    ],
)
def test_invalid_selector_output_raises(base, supports, edges, message):
    with pytest.raises(InvalidOption, match=message):
        tascs_ref.fit(*base, feature_selector=lambda *_: supports, graph_selector=lambda *_: edges)


def test_selector_cannot_mutate_data(base):
    with pytest.raises(ValueError, match="read-only"):
        tascs_ref.fit(*base, feature_selector=lambda X, *_: X.fill(0))
