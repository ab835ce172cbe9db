"""Errors of any size whose graph has a given shape, or one close decision."""

import math

import numpy as np
import scipy

from tascs_ref.arrays import Matrix
from tascs_ref.core.criterion import Criterion
from tascs_ref.oracle.judging import ARITHMETICS, Dtype
from tascs_ref.oracle.suites.factories import create_orthogonal_columns, draw_normal
from tascs_ref.oracle.suites.probes import ERROR_MULTIPLE, MIN_SCORE_GAP

GAMMA = 2.0
"""A γ at which no noise enters a path, so that a constructed graph is the one selected."""

TRIANGLE_CORRELATION = 0.7
TRIANGLE_PENALTY = 0.6
"""An edge's penalty over n. A triangle's second edge gains 0.86 n or more, and its third 0.36 n."""


def draw_ring_errors(n: int, q: int, offsets: tuple[int, ...], slack: float) -> Matrix:
    """Return errors whose graph joins each j to j ± `offsets`, modulo q.

    `slack` is the smallest eigenvalue of Ω, whose diagonal is 1. Sweeps slow down as it falls.
    """
    row = np.eye(q)[0]
    row[[*offsets, *(-offset for offset in offsets)]] = -(1 - slack) / (2 * len(offsets))
    root = np.linalg.cholesky(scipy.linalg.circulant(row))
    errors: Matrix = scipy.linalg.solve_triangular(root.T, draw_normal(q, q, n)).T
    return errors


def draw_hub_errors(n: int, q: int) -> Matrix:
    """Return errors whose last response is a sum of all the others, plus noise of variance 1."""
    E = draw_normal(q, n, q)
    E[:, -1] += E[:, :-1] @ np.geomspace(300, 1, q - 1)
    return E


def draw_collider_errors(n: int, triple_count: int) -> Matrix:
    """Return triples (a, b, a + b + noise), in which a and b are uncorrelated but have an edge."""
    a, b, noise = draw_normal(triple_count, 3, n, triple_count)
    return np.hstack([a, b, a + b + noise / 2])


def create_close_edge(n: int, q: int, dtype: Dtype, sign: int) -> Matrix:
    """Return correlated pairs of responses. The last pair's edge changes EBIC by `sign`·margin.

    Each response's scale is that of its fit on its partner, so the pooled RSS with all edges is
    nq. Without the last edge, of correlation ρ, it is larger by 2nρ²/(1 - ρ²).
    """
    E = draw_normal(q, n, q)
    E[:, q % 2 + 1 :: 2] += 3 * E[:, q % 2 :: 2]
    penalty = Criterion(n * q, q * (q - 1), GAMMA, "linear").compute_penalty(2)
    arithmetic = ARITHMETICS[dtype]
    evaluation_error = arithmetic.roundoff * (n * q) ** 1.5
    margin = min(1, ERROR_MULTIPLE * (n * arithmetic.compute_relative_error(n) + evaluation_error))
    Q = np.linalg.qr(np.column_stack([np.ones(n), E[:, -2:]])).Q
    effect = math.sqrt(q / 2 * math.expm1((penalty - sign * margin) / (n * q)))
    E[:, -2:] = Q[:, 1:] @ [[1, effect], [0, 1]]
    return E


def create_tied_triangles(n: int, triangle_count: int, dtype: Dtype) -> Matrix:
    """Return triples of responses in which all pairs nearly tie, and only two of three enter.

    One more response, of noise, ends each scale's path. Without it, all last scores would tie at 0.
    """
    q = 3 * triangle_count
    gap = max(MIN_SCORE_GAP / 4, ERROR_MULTIPLE * ARITHMETICS[dtype].compute_relative_error(n))
    ranks = np.random.RandomState(q).permutation(q).reshape(-1, 3)
    correlations = TRIANGLE_CORRELATION * (1 - min(gap, 0.1 / q) * ranks)
    blocks = [scipy.spatial.distance.squareform(row) + np.eye(3) for row in correlations]
    root = np.linalg.cholesky(scipy.linalg.block_diag(*blocks))
    triangles = np.transpose(create_orthogonal_columns(n)[:q]) @ root.T
    return np.column_stack([triangles, draw_normal(q, n)])


def compute_triangle_gamma(n: int, triangle_count: int) -> float:
    """Return the γ at which the third edge of each of `create_tied_triangles` is rejected."""
    q = 3 * triangle_count + 1
    return round((TRIANGLE_PENALTY * n - 2 * math.log(n * q)) / (4 * math.log(q * (q - 1))), 2)
