"""`maximise_likelihood` and each of its solvers against the defining equations and mpmath."""

from functools import partial
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tascs_ref
from tascs_ref import DependentResponses
from tascs_ref.high_precision import estimation
from tascs_ref.high_precision.linear import mp
from tascs_ref.kernels.precision import forest, maximise_likelihood, newton, sweeps

EPS = np.finfo(float).eps


def solve_on_adjacency(S, adjacent):
    return maximise_likelihood(S, np.argwhere(np.triu(adjacent)), max_diagonal=1e8)


SOLVERS = [
    solve_on_adjacency,
    partial(newton.solve_by_newton, divergence_limit=1e9),
    partial(sweeps.solve_by_sweeps, divergence_limit=1e9, max_sweeps=500),
]


def draw_correlation(q, seed=0, noise=0.5, n=60):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(q, 2)) @ rng.normal(size=(2, n))
    return np.corrcoef(factors + noise * rng.normal(size=(q, n)))


def get_adjacency(graph):
    return nx.to_numpy_array(graph, nodelist=sorted(graph)) > 0


def assert_solves_equations(omega, S, adjacent):
    pattern = adjacent | np.eye(len(S), dtype=bool)
    assert_array_equal(omega, omega.T)
    assert not omega[~pattern].any()
    assert np.linalg.eigvalsh(omega)[0] > 0
    assert_allclose(np.linalg.inv(omega)[pattern], S[pattern], rtol=0, atol=1e-11)


@pytest.mark.parametrize("solve", SOLVERS)
@given(q=st.integers(3, 14), density=st.floats(0, 1), seed=st.integers(0, 1000))
def test_solution_satisfies_the_defining_equations(solve, q, density, seed):
    graph = nx.gnp_random_graph(q, density, seed) if solve is SOLVERS[0] else nx.path_graph(q)
    graph.update(nx.gnp_random_graph(q, density, seed))
    S, adjacent = draw_correlation(q, seed), get_adjacency(graph)
    assert_solves_equations(solve(S, adjacent), S, adjacent)


@pytest.mark.parametrize("seed", range(10))
def test_only_bridges_join_different_components(seed):
    graph = nx.gnm_random_graph(14, 15, seed)
    labels = forest.label_cyclic_components(get_adjacency(graph))
    assert {e for e in graph.edges if labels[e[0]] != labels[e[1]]} == set(nx.bridges(graph))


@pytest.mark.parametrize("solve", SOLVERS)
@pytest.mark.parametrize("q", [2, 3])
def test_singular_correlation_gives_a_diagonal_past_the_limit(solve, q):
    assert solve(np.ones((q, q)), ~np.eye(q, dtype=bool)).diagonal().max() >= 1e9


def test_conjugate_gradients_solve_a_linear_system():
    A, b = draw_correlation(5), np.arange(5.0)
    solve = partial(newton.solve_by_conjugate_gradients, A.dot, lambda v: v / np.arange(1, 6))
    assert_allclose(solve(b), np.linalg.solve(A, b))
    assert not solve(0 * b).any()


def test_newton_step_and_decrement_on_a_complete_graph():
    S, omega = draw_correlation(5), np.linalg.inv(draw_correlation(5, seed=1))
    step, decrement = newton.compute_newton_step(S, omega, *np.triu_indices(5))
    assert_allclose(step, omega - omega @ S @ omega, 1e-9)
    assert decrement == pytest.approx(np.sum(step * (np.linalg.inv(omega) - S)))


@pytest.mark.parametrize(
    ("step", "decrement", "length"),
    [(-1.5, 0.1, 1), (-1.5, 0.5, 0.5), (1, 1.9, 1), (1, 2.0, 0.5)],
)
def test_step_is_halved_until_the_objective_falls_enough(step, decrement, length):
    """In one dimension f(ω) = sω - ln ω, and from ω = 1 with s = 1/2 a unit step gains 0.193."""
    S = np.array([[0.5 if step > 0 else 2.5]])
    assert newton.compute_objective(S, np.array([[2.0]])) == pytest.approx(2 * S.item() - np.log(2))
    assert newton.find_step_length(S, np.eye(1), np.array([[step]]), decrement) == length


def test_no_solver_returns_an_unconverged_matrix(monkeypatch):
    S, cycle = draw_correlation(8, noise=0.1), get_adjacency(nx.cycle_graph(8))
    assert sweeps.solve_by_sweeps(S, cycle, 1e9, max_sweeps=2) is None
    monkeypatch.setattr(newton, "MAX_STEPS", 2)
    with pytest.raises(ArithmeticError, match="did not converge"):
        newton.solve_by_newton(S, cycle, 1e9)


@pytest.mark.parametrize("noise", [1, 1e-3])
def test_one_sweep_inverts_the_correlation_of_a_complete_graph(noise):
    S = draw_correlation(6, noise=noise)
    omega = sweeps.solve_by_sweeps(S, ~np.eye(6, dtype=bool), 1e9, max_sweeps=1)
    assert_allclose(omega, np.linalg.inv(S), 1e-12 / noise**2)


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_extrapolation_finds_the_limit_of_two_geometric_modes(scale):
    A, B, limit = (draw_correlation(4, seed) for seed in range(3))
    errors = scale * np.array([0.9**i * A + 0.5**i * B for i in range(4)])
    extrapolate = partial(sweeps.extrapolate_limit, steps=np.diff(errors, axis=0))
    assert_allclose(extrapolate(limit + errors[-1]), limit, rtol=0, atol=1e-9 * scale)
    indefinite = errors[-1] - limit
    assert_array_equal(extrapolate(indefinite), indefinite)
    assert_array_equal(sweeps.extrapolate_limit(limit, 0 * errors), limit)


@pytest.mark.parametrize("seed", range(20))
def test_singular_start_is_not_mistaken_for_a_missing_solution(seed):
    """With 5 samples, sweeps can stay singular on a graph where Newton's method finds Ω."""
    S = draw_correlation(16, seed, noise=3, n=5)
    adjacent = get_adjacency(nx.random_regular_graph(4, 16, seed))
    expected = newton.solve_by_newton(S, adjacent, 1e9).diagonal().max()
    actual = solve_on_adjacency(S, adjacent).diagonal().max()
    assert min(actual, 1e8) == pytest.approx(min(expected, 1e8))


@pytest.mark.parametrize("solve", SOLVERS)
@pytest.mark.parametrize("q", [5, 30])
def test_one_singular_clique_gives_a_diagonal_past_the_limit(solve, q):
    """Three or more variables of a clique sum to zero. Variable 0 is outside it, on a cycle."""
    Z = np.random.default_rng(0).normal(size=(60, q + 1))
    Z[:, -1] = Z[:, 2:-1].sum(axis=1)
    adjacent = get_adjacency(nx.complete_graph(q + 1))
    adjacent[0, 3:] = adjacent[3:, 0] = False
    diagonal = solve(np.corrcoef(Z.T), adjacent).diagonal()
    assert diagonal[0] < 2
    assert diagonal.max() >= 1e9


def test_extrapolation_speeds_up_sweeps_on_latent_factors():
    """Plain sweeps need over 100 passes here."""
    S, adjacent = draw_correlation(40, n=200), get_adjacency(nx.random_regular_graph(4, 40, 0))
    assert_solves_equations(sweeps.solve_by_sweeps(S, adjacent, 1e9, max_sweeps=50), S, adjacent)


def solve_in_high_precision(Z, edges):
    q = Z.shape[1]
    omega = estimation.estimate_precision(
        {j: list(map(mp.mpf, Z[:, j])) for j in range(q)}, len(Z), edges
    )
    return np.array([[float(omega[j, k]) for k in range(q)] for j in range(q)])


CYCLE = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (0, 5)]
DENSE = [pair for pair in combinations(range(12), 2) if pair not in [(0, 1), (2, 3), (0, 4)]]


@pytest.mark.parametrize("noise", [1, 1e-2, 3e-4])
@pytest.mark.parametrize(
    ("n", "rank", "edges"),
    [
        (30, 1, CYCLE),
        (30, 2, [*CYCLE, (0, 2), (3, 5)]),
        (5, 1, CYCLE),
        pytest.param(60, 2, DENSE, marks=pytest.mark.slow),
    ],
)
def test_precision_matrix_is_accurate_up_to_the_limit(n, rank, edges, noise):
    rng, q = np.random.default_rng(0), np.max(edges) + 1
    Z = rng.normal(size=(n, rank)) @ rng.uniform(-1, 1, (rank, q)) + noise * rng.normal(size=(n, q))
    expected = solve_in_high_precision(Z, edges)
    root = np.sqrt(expected.diagonal())
    error = np.abs(tascs_ref.estimate_precision(Z, edges) - expected) / np.outer(root, root)
    assert error.max() <= 10 * EPS * expected.diagonal() @ (Z**2).mean(axis=0)


@pytest.mark.parametrize("noise", [1, 1e-1, 1e-3])
@pytest.mark.parametrize("degree", [2, 4, 10])
def test_sweeps_that_converge_are_as_accurate_as_newton(degree, noise):
    S = draw_correlation(30, noise=noise)
    adjacent = get_adjacency(nx.random_regular_graph(degree, 30, seed=0))
    expected = newton.solve_by_newton(S, adjacent, 1e9)
    root = np.sqrt(expected.diagonal())
    error = np.abs(solve_on_adjacency(S, adjacent) - expected) / np.outer(root, root)
    assert error.max() <= 10 * EPS * expected.trace()


@pytest.mark.parametrize("q", [4, 13])
@pytest.mark.parametrize("noise", [0, 1e-4])
def test_dependent_clique_raises(q, noise):
    Z = np.random.default_rng(0).normal(size=(50, q))
    Z[:, 3] = Z[:, 0] + Z[:, 1] + noise * Z[:, 3]
    with pytest.raises(DependentResponses, match="no maximum") as caught:
        tascs_ref.estimate_precision(Z, combinations(range(q), 2))
    assert caught.value.responses == (0, 1, 3)
