"""A plain port of the definition, sharing no code with the core. `variants.py` edits its source.

Each line that a variant changes must stay unique in this file.
"""

import math

import numpy as np

DTYPE = np.float64
norm = np.linalg.norm


def centre_data(A, intercept):
    if len(A) < 4 or A.shape[1] == 0:
        raise ValueError("too small")
    if not np.isfinite(A).all():
        raise ValueError("not finite")
    size = np.abs(A).max(axis=0)
    if (size > 1e100).any() or ((size > 0) & (size < 1e-100)).any():
        raise ValueError("too large or too small")
    A = A.astype(DTYPE)
    mean = A.mean(axis=0) * intercept
    constant = np.ptp(A, axis=0) <= 1e-13 * size if intercept else size == 0
    return np.where(constant, 0, A - mean), mean


def compute_scales(A):
    sd = np.sqrt((A**2).mean(axis=0))
    return np.where(sd > 0, sd, 1)


def solve_ols(A, y):
    Q, R = np.linalg.qr(A)
    return np.linalg.solve(R, Q.T @ y)


def compute_residual(A, y):
    return y - A @ solve_ols(A, y)


def ebic(rss, n, p, k, *, gamma, penalty):
    if gamma == "auto":
        gamma = max(0, 1 - math.log(n) / (2.1 * math.log(p))) if p > 1 else 0
    M = k * math.log(p) if penalty == "linear" else math.log(math.comb(p, k))
    return n * math.log(rss / n) + k * math.log(n) + 2 * gamma * M


def choose_best(scores):
    return int(np.flatnonzero(scores >= (1 - 1e-10) * scores.max())[0])


def select_columns(X, y, p, cap, options):
    n, s, r = len(y), [], y
    eligible = X.any(axis=0)
    perfect = 1e-10 * norm(y)
    while norm(r) > perfect and len(s) < cap and eligible.any():
        scores = np.abs(X.T @ r)
        best = choose_best(np.where(eligible, scores, -1))
        eligible[best] = False
        if norm(compute_residual(X[:, s], X[:, best])) <= 1e-8 * norm(X[:, best]):
            break  # Collinear.
        after = compute_residual(X[:, [*s, best]], y)
        if norm(after) > perfect:
            old = ebic(r @ r, n, p, len(s), **options)
            new = ebic(after @ after, n, p, len(s) + 1, **options)
            if new >= old:
                break  # EBIC does not fall.
        s, r = [*s, best], after
    return s


def get_max_size(n, p, max_features):
    return min(p, n // 2) if max_features is None else min(p, n - 2, max_features)


def estimate_variance(U, j, options):
    n, m = U.shape
    others = np.delete(U, j, axis=1)
    support = select_columns(others, U[:, j], m - 1, min(m - 1, n // 2), options)
    tau2 = norm(compute_residual(others[:, support], U[:, j])) ** 2 / n
    if tau2 <= 1e-8:
        raise ValueError("dependent scales")
    return tau2


def select_graph(Z, **options):
    nodes = np.flatnonzero(Z.any(axis=0)).tolist()
    n, m = len(Z), len(nodes)
    if m < 2:
        return []
    U = Z[:, nodes] / compute_scales(Z[:, nodes])
    W = U / np.sqrt([estimate_variance(U, j, options) for j in range(m)]).astype(DTYPE)
    R, edges, adjacent = W.copy(), [], np.zeros((m, m), dtype=bool)

    def compute_pooled_ebic(R, size):
        return ebic(float((R**2).sum()), n * m, m * (m - 1), 2 * size, **options)

    while True:
        below_cap = adjacent.sum(axis=0) < n // 2
        candidates = np.triu(~adjacent & np.outer(below_cap, below_cap), 1)
        if not candidates.any():
            break
        C = U.T @ R
        pair_scores = (C**2 + C.T**2) / n
        j, k = divmod(choose_best(np.where(candidates, pair_scores, -1).ravel()), m)
        trial = R.copy()
        for a, b in (j, k), (k, j):
            t = np.flatnonzero(adjacent[a]).tolist()
            if norm(compute_residual(U[:, t], U[:, b])) <= 1e-8 * norm(U[:, b]):
                raise ValueError("collinear pair")
            trial[:, a] = compute_residual(U[:, [*t, b]], W[:, a])
            if norm(trial[:, a]) ** 2 <= 1e-8 * norm(W[:, a]) ** 2:
                raise ValueError("dependent pair")
        if compute_pooled_ebic(trial, len(edges) + 1) >= compute_pooled_ebic(R, len(edges)):
            break  # The pooled EBIC does not fall.
        R, adjacent[j, k], adjacent[k, j] = trial, True, True
        edges.append((nodes[j], nodes[k]))
    return edges


def list_neighbours(j, edges):
    return [a + b - j for a, b in edges if j in (a, b)]


def maximise_likelihood(S, edges):
    cov, omega = S.copy(), np.eye(len(S), dtype=DTYPE)
    adjacency = [list_neighbours(j, edges) for j in range(len(S))]
    for _ in range(20_000):
        previous = cov.copy()
        for j, t in enumerate(adjacency):
            beta = np.linalg.lstsq(cov[np.ix_(t, t)], S[t, j], rcond=None)[0]
            omega[j, j] = 1 / max(S[j, j] - S[j, t] @ beta, 1e-30)
            omega[j, t] = -beta * omega[j, j]
            cov[j] = cov[:, j] = np.where(np.arange(len(S)) == j, S[j, j], cov[:, t] @ beta)
        if np.abs(cov - previous).max() <= 20 * np.finfo(DTYPE).eps:
            break
    return (omega + omega.T) / 2


def estimate_precision(Z, edges):
    sd, exact = compute_scales(Z), ~Z.any(axis=0)
    S = (Z / sd).T @ (Z / sd) / len(Z) + np.diag(exact)
    K = maximise_likelihood(S, edges)
    if K.diagonal().max() >= 1e8:
        raise ValueError("dependent precision")
    precision = K / np.outer(sd, sd)
    precision[exact, exact] = np.inf
    return precision


def refit_gls(X, Y, B, supports, precision):
    nodes = np.flatnonzero(np.isfinite(precision.diagonal()))
    rows = [i for j in nodes for i in supports[j]]
    columns = [c for c, j in enumerate(nodes) for _ in supports[j]]
    root = np.sqrt(precision.diagonal()[nodes])
    weights = precision[np.ix_(nodes, nodes)] / np.outer(root, root)
    gram = (X[:, rows].T @ X[:, rows]) * weights[np.ix_(columns, columns)]
    rhs = (X[:, rows] * ((Y[:, nodes] * root) @ weights)[:, columns]).sum(axis=0)
    B = B.copy()
    B[rows, nodes[columns]] = np.linalg.solve(gram, rhs) / root[columns]
    return B


def conditional_targets(Y, Z, edges):
    targets, V = Y.copy(), Z / compute_scales(Z)
    for j in range(Y.shape[1]):
        V_t = V[:, list_neighbours(j, edges)]
        targets[:, j] = Y[:, j] - V_t @ solve_ols(V_t, Z[:, j])
    return targets


def select_features(X, y, *, max_features, intercept, **options):
    X, y = centre_data(X, intercept)[0], centre_data(y[:, None], intercept)[0][:, 0]
    cap = get_max_size(*X.shape, max_features)
    return select_columns(X / compute_scales(X), y, X.shape[1], cap, options)


def fit(X, Y, *, gamma, penalty, stages, refit, max_features, intercept):
    if len(X) != len(Y):
        raise ValueError("unequal rows")
    if gamma != "auto" and not 0 <= gamma < math.inf:
        raise ValueError("bad gamma")
    if max_features is not None and max_features < 0:
        raise ValueError("bad max_features")
    (X, x_mean), (Y, y_mean) = centre_data(X, intercept), centre_data(Y, intercept)
    x_scale = compute_scales(X)
    X = X / x_scale
    (n, p), q = X.shape, Y.shape[1]
    options, max_size = {"gamma": gamma, "penalty": penalty}, get_max_size(n, p, max_features)

    targets, history = Y, []
    for _stage in range(stages):
        supports = [select_columns(X, targets[:, j], p, max_size, options) for j in range(q)]
        B = np.zeros((p, q), dtype=DTYPE)
        for j, s in enumerate(supports):
            B[s, j] = solve_ols(X[:, s], Y[:, j])
        Z = Y - X @ B
        inexact = norm(Z, axis=0) > 1e-10 * norm(Y, axis=0)
        edges = select_graph(Z * inexact, **options)
        precision = estimate_precision(Z * inexact, edges)
        if refit == "gls":
            B = refit_gls(X, Y, B, supports, precision)
            Z = Y - X @ B  # Refitted.
        history.append({"supports": supports, "edges": edges})
        targets = conditional_targets(Y, Z * inexact, edges)

    coef = B / x_scale[:, None]
    numbers = {"coef": coef, "intercept": y_mean - x_mean @ coef, "precision": precision}
    return history[-1] | numbers | {"stages": history}
