"""An optimised, correct port: batched screening, updated fits, sparse graphs and iterative GLS.

It shares only EBIC and the cap with `port.py`. `shortcuts.py` edits its source, so each line that
a shortcut changes must stay unique in this file.
"""

import math

import numpy as np
import scipy

from tests.oracle.port import ebic, get_max_size

BATCH_SIZE = 64
CACHE = {}
norm = np.linalg.norm


def round_to_bfloat16(A):
    bits = np.asarray(A, np.float32).view(np.uint32)
    return ((bits + np.uint32(0x8000)) & np.uint32(0xFFFF0000)).view(np.float32)


def round_for_screening(A):
    return A.astype(np.float32)


def standardise_columns(A, intercept):
    """Return the centred and scaled columns, their means and their scales."""
    n, p = A.shape
    if n < 4 or p == 0:
        raise ValueError("too small")
    high, low = A.max(axis=0), A.min(axis=0)
    size = np.maximum(high, -low)
    if not (size <= 1e100).all() or ((size > 0) & (size < 1e-100)).any():
        raise ValueError("not finite, too large or too small")
    is_constant = high - low <= 1e-13 * size if intercept else size == 0
    mean = A.mean(axis=0) * intercept
    centred = A - mean
    variance = np.einsum("ij,ij->j", centred, centred) / n
    scale = np.where(is_constant, 1, np.sqrt(variance))
    centred *= ~is_constant / scale
    return centred, mean, scale


class Fit:
    """A least-squares fit of y, with an orthonormal basis of its columns."""

    def __init__(self, y):
        self.y, self.r, self.rss, self.total = y, y, y @ y, y @ y
        self.support, self.basis = [], np.empty((8, len(y)))

    def try_column(self, x):
        """Return the next basis vector, residual and RSS, or None if x is collinear."""
        Q = self.basis[: len(self.support)]
        v = x - (Q @ x) @ Q
        v -= (Q @ v) @ Q
        if norm(v) <= 1e-8 * norm(x):
            return None
        v /= norm(v)
        r = self.r - (v @ self.r) * v
        rss = r @ r
        return v, r, rss

    def add_column(self, index, trial):
        if len(self.support) == len(self.basis):
            self.basis = np.concatenate([self.basis, self.basis])
        self.basis[len(self.support)], self.r, self.rss = trial
        self.support.append(index)


def find_first_tied(scores):
    return int(np.argmax(scores >= (1 - 1e-10) * scores.max()))


def choose_column(X, r, estimates):
    """Rescore in float64 each column that the estimates' error bound cannot rule out."""
    n = len(X)
    error = (n + 2) * 2.0**-23 * math.sqrt(n)
    shortlist = np.flatnonzero(estimates >= estimates.max() - 2 * error)
    scores = abs(r @ X[:, shortlist])
    return int(shortlist[find_first_tied(scores)])


def select_columns(X, targets, cap, options, excludes_target=False):
    """Return the support and the RSS of each target."""
    (n, p), q = X.shape, targets.shape[1]
    X_low, is_ineligible = round_for_screening(X), ~X.any(axis=0)
    max_size = min(cap, p - is_ineligible.sum() - excludes_target)
    supports, rss = [[] for _ in range(q)], (targets**2).sum(axis=0)
    for start in range(0, q, BATCH_SIZE):
        batch = range(start, min(start + BATCH_SIZE, q))
        active = {j: Fit(targets[:, j].copy()) for j in batch if rss[j] > 0}
        for k in range(max_size):
            if not active:
                break
            R = np.array([fit.r / norm(fit.r) for fit in active.values()])
            estimates = abs(round_for_screening(R) @ X_low)
            estimates[:, is_ineligible] = -np.inf
            for row, (j, fit) in zip(estimates, list(active.items()), strict=True):
                row[fit.support + [j] * excludes_target] = -np.inf
                best = choose_column(X, fit.r, row)
                trial = fit.try_column(X[:, best])
                is_perfect = trial and trial[2] <= 1e-20 * fit.total
                if trial and not is_perfect:
                    old = ebic(fit.rss, n, p - excludes_target, k, **options)
                    new = ebic(trial[2], n, p - excludes_target, k + 1, **options)
                    trial = trial if new < old else None
                if trial:
                    fit.add_column(best, trial)
                    supports[j], rss[j] = fit.support, fit.rss
                if is_perfect or not trial:
                    del active[j]
    return supports, rss


def choose_pair(scores, row_maxima):
    j = find_first_tied(row_maxima)
    return j, int(np.argmax(scores[j] >= (1 - 1e-10) * row_maxima.max()))


def select_edges(U, options):
    n, m = U.shape
    tau2 = select_columns(U, U, n // 2, options, excludes_target=True)[1] / n
    if (tau2 <= 1e-8).any():
        raise ValueError("dependent scales")
    W = U.T / np.sqrt(tau2)[:, None]
    fits, rss, edges = list(map(Fit, W)), n / tau2, []
    terms = (W @ U) ** 2
    np.fill_diagonal(terms, -np.inf)
    scores = terms + terms.T
    row_maxima = scores.max(axis=1)

    def compute_pooled_ebic(rss, edge_count):
        return ebic(rss.sum(), n * m, m * (m - 1), 2 * edge_count, **options)

    while row_maxima.max() >= 0:
        j, k = choose_pair(scores, row_maxima)
        ends = [(a, b, fits[a].try_column(U[:, b])) for a, b in ((j, k), (k, j))]
        new_rss = rss.copy()
        for a, _, trial in ends:
            if not trial or trial[2] <= 1e-8 * fits[a].total:
                raise ValueError("dependent pair")
            new_rss[a] = trial[2]
        if compute_pooled_ebic(new_rss, len(edges) + 1) >= compute_pooled_ebic(rss, len(edges)):
            break
        rss = new_rss
        edges.append((min(j, k), max(j, k)))
        for a, b, trial in ends:
            fits[a].add_column(b, trial)
            terms[a] = (fits[a].r @ U) ** 2 if len(fits[a].support) < n // 2 else -np.inf
            terms[a, [a, *fits[a].support]] = -np.inf
            is_stale = (scores[a] == row_maxima) | (np.arange(m) == a)
            scores[a] = scores[:, a] = terms[a] + terms[:, a]
            row_maxima = np.maximum(row_maxima, scores[a])
            row_maxima[is_stale] = scores[is_stale].max(axis=1)
    return edges


def solve_component(S, adjacent):
    """Return Ω on a connected graph: in closed form on a tree, and otherwise by sweeps."""
    m = len(S)
    if adjacent.sum() == 2 * (m - 1):
        rho = S * adjacent
        ratio = rho / np.maximum(1 - rho**2, 1e-30)
        return np.diag(1 + (rho * ratio).sum(axis=0)) - ratio
    W, omega, neighbours = S.copy(), np.zeros_like(S), list(map(np.flatnonzero, adjacent))
    for _sweep in range(20_000):
        previous = W.copy()
        for j, t in enumerate(neighbours):
            rows, s = W[t], S[j, t]
            beta = scipy.linalg.lapack.dgesv(rows[:, t] + 4e-16 * np.eye(len(t)), s)[2]
            omega[j, j] = 1 / max(1 - s @ beta, 1e-30)
            omega[j, t] = -beta * omega[j, j]
            W[j] = W[:, j] = beta @ rows
            W[j, j] = 1
        if abs(W - previous).max() <= 1e-14:
            break
    return (omega + omega.T) / 2


def estimate_precision(U, adjacent):
    """Return Ω on the correlation scale, one connected component at a time."""
    omega = np.zeros(adjacent.shape)
    count, labels = scipy.sparse.csgraph.connected_components(scipy.sparse.csr_array(adjacent))
    for nodes in (np.flatnonzero(labels == label) for label in range(count)):
        block = np.ix_(nodes, nodes)
        omega[block] = solve_component(U[:, nodes].T @ U[:, nodes] / len(U), adjacent[block])
    if (omega.diagonal() >= 1e8).any():
        raise ValueError("dependent precision")
    return omega


def solve_ols(A, y):
    Q, R = np.linalg.qr(A)
    return np.linalg.solve(R, Q.T @ y)


def compute_gls_shifts(X, supports, U, omega):
    """Return the change in each fit of the scaled residuals U, by conjugate gradients."""
    size = sum(map(len, supports))
    bases = np.zeros((len(supports), max(map(len, supports)), len(X)))
    for basis, support in zip(bases, supports, strict=True):
        basis[: len(support)] = np.linalg.qr(X[:, support]).Q.T
    weights = scipy.sparse.csr_array(omega / omega.diagonal()[:, None] ** 0.5)
    root = np.sqrt(omega.diagonal())[:, None]

    def expand_coordinates(coordinates):
        return np.vecmat(coordinates.reshape(bases.shape[:2]), bases) / root

    def apply_system(coordinates):
        return np.matvec(bases, weights @ expand_coordinates(coordinates)).ravel()

    rhs = np.matvec(bases, weights @ U.T).ravel()
    system = scipy.sparse.linalg.LinearOperator((rhs.size,) * 2, apply_system, dtype=float)
    solution = scipy.sparse.linalg.cg(system, rhs, rtol=1e-14, maxiter=100 * size)[0]
    return expand_coordinates(solution)


def fit(X, Y, *, gamma, penalty, stages, refit, max_features, intercept):
    if len(X) != len(Y) or (max_features or 0) < 0:
        raise ValueError("unequal rows, or bad max_features")
    if gamma != "auto" and not 0 <= gamma < math.inf:
        raise ValueError("bad gamma")
    X, x_mean, x_scale = standardise_columns(X, intercept)
    Y, y_mean, y_scale = standardise_columns(Y, intercept)
    (n, p), q = X.shape, Y.shape[1]
    options, cap = {"gamma": gamma, "penalty": penalty}, get_max_size(n, p, max_features)

    targets = Y
    for _stage in range(stages):
        supports = select_columns(X, targets, cap, options)[0]
        B, Z = np.zeros((p, q)), Y.copy()
        for j, s in enumerate(supports):
            B[s, j] = solve_ols(X[:, s], Y[:, j])
            Z[:, j] -= X[:, s] @ B[s, j]
        nodes = np.flatnonzero(norm(Z, axis=0) > 1e-10 * norm(Y, axis=0))
        sd = norm(Z[:, nodes], axis=0) / math.sqrt(n)
        U = Z[:, nodes] / sd
        edges = select_edges(U, options) if len(nodes) > 1 else []
        adjacent = np.zeros((len(nodes),) * 2, dtype=bool)
        for j, k in edges:
            adjacent[j, k] = adjacent[k, j] = True
        omega = estimate_precision(U, adjacent)
        if refit == "gls" and any(supports[j] for j in nodes):
            shifts = compute_gls_shifts(X, [supports[j] for j in nodes], U, omega)
            for j, shift in zip(nodes, shifts * sd[:, None], strict=True):
                B[supports[j], j] += solve_ols(X[:, supports[j]], shift)
            U = U - shifts.T
        targets = Y.copy()
        for a, j in enumerate(nodes):
            neighbours = U[:, adjacent[a]]
            targets[:, j] -= sd[a] * neighbours @ solve_ols(neighbours, U[:, a])

    coef = B * y_scale / x_scale[:, None]
    precision = np.diag(np.full(q, np.inf))
    precision[np.ix_(nodes, nodes)] = omega / np.outer(sd * y_scale[nodes], sd * y_scale[nodes])
    return {
        "supports": supports,
        "edges": [tuple(nodes[list(edge)].tolist()) for edge in edges],
        "coef": coef,
        "intercept": y_mean - x_mean @ coef,
        "precision": precision,
    }
