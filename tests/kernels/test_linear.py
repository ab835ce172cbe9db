"""The linear-algebra kernels against their contracts, written plainly."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tascs_ref.kernels import columns, projection
from tascs_ref.kernels.definiteness import is_positive_definite
from tascs_ref.kernels.least_squares import solve_generalised_least_squares, solve_least_squares

GENERATORS = st.integers(0, 2**32).map(np.random.default_rng)


@given(GENERATORS, st.integers(1, 6), st.integers(1, 6))
def test_norms_scales_and_zero_columns(rng, n, p):
    A = rng.normal(size=(n, p)) * rng.integers(2, size=(n, p)) * rng.integers(2, size=p)
    norms = np.linalg.norm(A, axis=0)
    assert_allclose([columns.compute_norm(a) for a in A.T], norms, 1e-14)
    assert_allclose(columns.compute_column_norms(A), norms, 1e-14)
    assert_allclose(columns.compute_column_scales(A), [v / n**0.5 or 1 for v in norms], 1e-14)
    assert_allclose(columns.compute_column_rms(A), norms / n**0.5, 1e-14)
    assert_allclose(np.sum(columns.scale_columns(A) ** 2, axis=0), n * (norms > 0), 1e-14)
    assert_array_equal(columns.find_zero_columns(A), np.flatnonzero(norms == 0))


@given(GENERATORS, st.sampled_from([0, 1, 4e9]))
def test_centring_error_is_relative_to_the_spread_not_the_offset(rng, offset):
    A = offset + rng.normal(size=(20, 3))
    exact = np.vectorize(Fraction)(A)
    centred, mean = columns.centre_columns(A)
    assert_allclose(centred, (exact - exact.mean(axis=0)).astype(float), rtol=0, atol=1e-14)
    assert_allclose(mean, exact.mean(axis=0).astype(float), rtol=1e-15, atol=1e-14)


@given(GENERATORS, st.integers(1, 12), st.integers(0, 6), st.booleans())
def test_least_squares_equals_the_pseudoinverse_solution(rng, n, k, has_duplicate):
    A, y = rng.normal(size=(n, k)), rng.normal(size=n)
    if has_duplicate:
        A = np.hstack([A, A[:, :1]])
    assert_allclose(solve_least_squares(A, y), np.linalg.pinv(A, rtol=1e-12) @ y, 1e-9, 1e-12)


def test_least_squares_detects_a_dependent_column_in_many_rows():
    x, z = np.random.default_rng(0).normal(size=(2, 10_000))
    assert_allclose(solve_least_squares(np.column_stack([x, z, x + z]), 3 * x), [2, -1, 1])


def test_least_squares_keeps_a_nearly_collinear_column():
    x, z = np.random.default_rng(0).normal(size=(2, 30))
    A = np.column_stack([x, x + 1e-11 * z])
    assert_allclose(solve_least_squares(A, A @ [2, -1]), [2, -1], 1e-3)


@given(GENERATORS, st.lists(st.integers(0, 3), max_size=4), st.sampled_from([0, 0.5, 1]))
def test_generalised_least_squares_equals_the_stacked_normal_equations(rng, sizes, density):
    n, q = 12, len(sizes)
    designs, Y = [rng.normal(size=(n, k)) for k in sizes], rng.normal(size=(n, q))
    root = np.diag(rng.uniform(1, 3, q)) + np.tril(rng.random((q, q)) < density, -1)
    weights = root @ root.T
    actual = solve_generalised_least_squares(designs, Y, weights)
    assert list(map(len, actual)) == sizes
    if sizes:
        A, W = scipy.linalg.block_diag(*designs), np.kron(weights, np.eye(n))
        expected = np.linalg.solve(A.T @ W @ A, A.T @ W @ Y.ravel(order="F"))
        assert_allclose(np.concatenate(actual), expected, 1e-9, 1e-12)


@given(GENERATORS, st.integers(1, 6), st.sampled_from([0, 3, 10]))
def test_definiteness_equals_the_sign_of_the_smallest_eigenvalue(rng, q, shift):
    A = rng.normal(size=(q, q))
    A = A + A.T + shift * np.eye(q)
    assert is_positive_definite(A) == (np.linalg.eigvalsh(A)[0] > 0)


def compute_residual(A, y):
    return y - A @ np.linalg.lstsq(A, y)[0]


@given(GENERATORS, st.integers(1, 5), st.sampled_from([0.1, 10]))
def test_projection_equals_least_squares_in_a_batch_and_alone(rng, k, spread):
    X, Y = rng.normal(size=(9, 1)) + spread * rng.normal(size=(9, 5)), rng.normal(size=(9, 3))
    supports = np.array([rng.permutation(5)[:k] for _ in Y.T])
    batch, single = projection.create_empty_fit(Y, np.arange(3)), projection.create_empty_fit(Y, 2)
    for indices in supports.T.tolist():
        batch, single = batch.add_column(X, indices), single.add_column(X, indices[2])
    batch = batch.select_rows(np.array([False, True, True]))

    s, y, x = supports[2], Y[:, 2], X[:, supports[2, -1]]
    r, outside = compute_residual(X[:, s], y), compute_residual(X[:, s[:-1]], x)
    expected = [2, y @ y, s, r, r @ r, np.linalg.norm(outside) / np.linalg.norm(x)]
    for alone, rows, value in zip(single[:-1], batch[:-1], expected, strict=True):
        assert_allclose([alone, rows[1]], [value, value], 1e-10, 1e-12)


@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_basis_stays_orthogonal_with_a_nearly_collinear_column(scale):
    x, y, z = scale * np.random.default_rng(0).normal(size=(3, 30))
    X = np.column_stack([x, x + 1e-7 * z, z])
    batch = projection.create_empty_fit(np.column_stack([y, y]), np.arange(2))
    bases = batch.add_column(X, [0, 0]).add_column(X, [1, 2]).basis
    assert_allclose(bases @ bases.mT, [np.eye(2)] * 2, atol=1e-15)


def test_duplicate_column_leaves_the_residual_unchanged():
    X = np.eye(4)
    fit = projection.create_empty_fit(np.ones((4, 1)), 0).add_column(X, 0).add_column(X, 0)
    assert (fit.independent_fraction, fit.rss) == (0, 3)


@pytest.mark.parametrize("q", [1, 256, 257, 600])
def test_batches_cover_each_target_once(q):
    targets = np.random.default_rng(0).normal(size=(4, q))
    batches = list(projection.iter_initial_fit_batches(targets))
    assert_array_equal(np.concatenate([batch.target_index for batch in batches]), np.arange(q))
    assert_array_equal(np.vstack([batch.residual for batch in batches]), targets.T)
