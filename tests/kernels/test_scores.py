"""`ColumnScorer` and `PairScores` against their contracts: score everything, then take the top."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tascs_ref.kernels import scores
from tascs_ref.kernels.columns import compute_column_scales
from tascs_ref.kernels.pair_scores import PairScores


def assert_contains_top_scores(actual, all_scores, tie_rtol, atol=0.0):
    """Require ascending eligible keys with correct values, and each first, second or tied key."""
    assert list(actual) == sorted(actual)
    assert actual == pytest.approx({key: all_scores[key] for key in actual}, rel=0, abs=atol)
    ranked = sorted(all_scores.values(), reverse=True)
    if ranked:
        cutoff = min(ranked[:2][-1], (1 - tie_rtol) * ranked[0])
        assert {key for key, score in all_scores.items() if score >= cutoff} <= set(actual)


def create_covariates(rng, n, p, spread):
    X = rng.normal(size=(n, 1)) + spread * rng.normal(size=(n, p))
    return X / compute_column_scales(X)


@given(
    n=st.sampled_from([4, 30, 1024, 1025, 3000]),
    p=st.sampled_from([1, 2, 3, 10, 40]),
    spread=st.sampled_from([0, 1e-11, 1e-9, 1e-8, 1e-7, 1e-6, 1, 100]),
    units=st.sampled_from([1e-99, 1.0, 1e99]),
    excluded_fraction=st.sampled_from([0, 0.5, 0.99]),
    tie_rtol=st.sampled_from([1e-10, 0.3]),
    seed=st.integers(0, 1000),
)
def test_column_scorer_returns_top_scores(n, p, spread, units, excluded_fraction, tie_rtol, seed):
    rng = np.random.default_rng(seed)
    X = create_covariates(rng, n, p, spread)
    R = units * (X[:, 0] + rng.normal(size=(5, n)))
    excluded = np.array([rng.permutation(p)[: int(excluded_fraction * p)] for _ in R])
    rows = scores.ColumnScorer(X, tie_rtol).compute_top_scores(R, excluded)
    for actual, r, indices in zip(rows, R, excluded, strict=True):
        expected = {i: abs(X[:, i] @ r) for i in range(p) if i not in indices}
        assert_contains_top_scores(actual, expected, tie_rtol, atol=1e-14 * n * units)


@pytest.mark.parametrize(("n", "spread"), [(100, 1), (100_000, 1), (100, 1e-6)])
def test_column_scorer_omits_most_columns(n, spread):
    rng = np.random.default_rng(0)
    scorer = scores.ColumnScorer(create_covariates(rng, n, 50, spread), 1e-10)
    rows = scorer.compute_top_scores(rng.normal(size=(20, n)), np.empty((20, 0), int))
    assert np.mean([len(row) for row in rows]) < 5


def test_column_scorer_allows_for_errors_in_opposite_directions(monkeypatch):
    """With errors of 0.125, the estimate 0.125 may be second in truth, and 0.124 may not."""
    estimates = np.array([[0.124, 0.125, 9.0, 0.375, 0.5]])
    monkeypatch.setattr(scores, "estimate_scores", lambda X, R: (estimates, 0.125))
    scorer = scores.ColumnScorer(np.ones((4, 5)), tie_rtol=0)
    assert list(scorer.compute_top_scores(np.ones((1, 4)), np.array([[2]]))[0]) == [1, 3, 4]


def test_column_scorer_ignores_float32_underflow():
    X, R = np.array([[1e-45, 1], [2**0.5, 1]]), np.array([[1e-45, 1]])
    with np.errstate(all="raise"):
        (actual,) = scores.ColumnScorer(X, 0).compute_top_scores(R, np.empty((1, 0), int))
    assert actual == {0: 2**0.5, 1: 1}


@pytest.mark.parametrize("n", [4, 100, 1024, 1025, 50_000])
def test_estimate_error_is_within_half_the_bound_when_all_terms_are_positive(n):
    rng = np.random.default_rng(n)
    X = np.column_stack([np.ones(n), rng.uniform(0.9, 1, size=(n, 200))])
    X /= compute_column_scales(X)
    R = X.T[:20] / np.sqrt(n)
    estimates, error = scores.estimate_scores(X.astype(np.float32), R.astype(np.float32))
    assert np.abs(estimates - R @ X).max() <= error / 2


def test_estimate_error_bound_is_twice_the_first_order_bound():
    """2,500 rows: 1,024 roundings in a block, 2 to add later blocks, and 2 on conversion."""
    ones = np.ones((2500, 1), dtype=np.float32)
    _, error = scores.estimate_scores(ones, ones.T / 50)
    assert error == pytest.approx(2 * (1024 + 2 + 2) * 2**-24 * 50, rel=1e-12)


@given(
    q=st.integers(2, 8),
    level_count=st.sampled_from([1, 3, 10**6]),
    tie_rtol=st.sampled_from([1e-10, 0.3]),
    seed=st.integers(0, 1000),
)
def test_pair_scores_returns_top_scores_after_each_update(q, level_count, tie_rtol, seed):
    rng = np.random.default_rng(seed)
    T, nodes = rng.integers(level_count, size=(q, q)) / 7, rng.random(q) < 0.9
    eligible = set(combinations(np.flatnonzero(nodes).tolist(), 2))
    pair_scores = PairScores(T.copy(), nodes, tie_rtol)
    for _ in range(20):
        expected = {(j, k): T[j, k] + T[k, j] for j, k in eligible}
        assert_contains_top_scores(pair_scores.compute_top_scores(), expected, tie_rtol)
        for operation in rng.choice(["set", "pair", "node"], size=2, p=[0.65, 0.3, 0.05]):
            j, k = sorted(rng.choice(q, 2, replace=False).tolist())
            if operation == "set":
                T[j] = rng.integers(level_count, size=q) / 7
                pair_scores.set_terms(j, T[j])
            elif operation == "pair":
                eligible -= {(j, k)}
                pair_scores.exclude_pair(j, k)
            else:
                eligible = {pair for pair in eligible if k not in pair}
                pair_scores.exclude_node(k)
