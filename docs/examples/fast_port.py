"""A batched TASCs on NumPy alone, with float32 screening and the protocol's .npy transport.

Numbers in comments are the rules of docs/method.md. Check it with:

    tascs-ref check -- python docs/examples/fast_port.py
"""

import json
import math
import sys
import time

import numpy as np
from numpy.linalg import norm

TIE_RTOL = 1e-10
MAX_SWEEPS = 20_000


class Refusal(Exception):
    """The method refuses the arguments."""


def centre_columns(A, intercept):
    """Step 0: return the centred columns, of which a constant one is zero, and their means."""
    low, high = A.min(axis=0), A.max(axis=0)
    magnitude = np.maximum(high, -low)
    if not np.all((magnitude == 0) | ((magnitude >= 1e-100) & (magnitude <= 1e100))):
        raise Refusal("a value is not finite, or out of range")
    mean = A.mean(axis=0) * intercept
    A = A - mean
    if intercept:
        A[:, high - low <= 1e-13 * magnitude] = 0
    return A, mean


def create_penalty(n, p, options):
    """Step 1: return EBIC's penalty as a function of k."""
    gamma = options["gamma"]
    if gamma == "auto":
        gamma = max(0, 1 - math.log(n) / (2.1 * math.log(p))) if p > 1 else 0

    def compute_penalty(k):
        M = k * math.log(p)
        if options["penalty"] == "binomial":
            M = math.lgamma(p + 1) - math.lgamma(k + 1) - math.lgamma(p - k + 1)
        return k * math.log(n) + 2 * gamma * M

    return compute_penalty


def orthogonalise_vector(v, Q):
    """Remove from each `v` its projection on the orthonormal rows of its `Q`."""
    for _ in range(2):  # One pass loses orthogonality if v is nearly in their span.
        v = v - np.vecmat(np.matvec(Q, v), Q)
    return v


def choose_columns(X, X32, R, is_excluded):
    """Rule 2.2 for each row of R: screen in float32, then rescore all that may win in float64."""
    n = len(X)
    scores = np.abs((R / norm(R, axis=1, keepdims=True)).astype(np.float32) @ X32)
    scores[is_excluded] = -np.inf
    error = math.expm1((n + 3) * 2.0**-24)  # The bound δ of docs/fast-ports.md.
    cutoff = scores.max(axis=1, keepdims=True) - np.float64((2 * error + TIE_RTOL) * math.sqrt(n))
    columns = np.flatnonzero((scores >= cutoff).any(axis=0))
    scores = np.where(is_excluded[:, columns], -1, np.abs(R @ X[:, columns]))
    return columns[np.argmax(scores >= (1 - TIE_RTOL) * scores.max(axis=1, keepdims=True), axis=1)]


def select_columns(X, X32, targets, is_excluded, cap, compute_penalty):
    """Step 2 for all targets at once. Those still active have supports of one size, k."""
    n, q = targets.shape
    supports, active = [[] for _ in range(q)], np.arange(q)
    R, Q = targets.T, np.empty((q, 0, n))
    perfect_rss = 1e-20 * np.vecdot(R, R)
    is_accepted = np.ones(q, bool)
    for k in range(cap):
        rss = np.vecdot(R, R)
        keep = is_accepted & (rss > perfect_rss[active]) & ~is_excluded.all(axis=1)  # 2.1
        active, R, Q, rss, is_excluded = (A[keep] for A in (active, R, Q, rss, is_excluded))
        if not len(active):
            break
        chosen = choose_columns(X, X32, R, is_excluded)
        is_excluded[np.arange(len(active)), chosen] = True
        V = orthogonalise_vector(X[:, chosen].T, Q)
        lengths = norm(V, axis=1)
        Q = np.concatenate([Q, (V / np.maximum(lengths, 1e-300)[:, None])[:, None]], axis=1)
        R = orthogonalise_vector(R, Q)
        new_rss = np.vecdot(R, R)  # Subtracting the drop from the old RSS would cancel.
        falls = new_rss < rss * math.exp((compute_penalty(k) - compute_penalty(k + 1)) / n)
        is_accepted = (lengths > 1e-8 * math.sqrt(n)) & (falls | (new_rss <= perfect_rss[active]))
        for j, column in zip(active[is_accepted], chosen[is_accepted], strict=True):  # 2.3, 2.4
            supports[j].append(int(column))
    return supports


def regress_columns(X, Y, supports):
    """Return each column of Y's least-squares coefficients on its support, and the residuals."""
    coefs, Z = [], np.empty_like(Y)
    for j, support in enumerate(supports):
        Q, R = np.linalg.qr(X[:, support])
        coefs.append(np.linalg.solve(R, Y[:, j] @ Q))
        Z[:, j] = orthogonalise_vector(Y[:, j], Q.T)
    return coefs, Z


def select_edges(U, options):
    """Step 4, for residuals with u'u = n."""
    n, m = U.shape
    if m < 2:
        return []
    is_closed = np.eye(m, dtype=bool)
    cap, compute_penalty = min(m - 1, n // 2), create_penalty(n, m - 1, options)
    supports = select_columns(U, U.astype(np.float32), U, is_closed, cap, compute_penalty)
    tau = norm(regress_columns(U, U, supports)[1], axis=0) / math.sqrt(n)  # 4.2
    if tau.min() <= 1e-4:
        raise Refusal("some residuals are linearly dependent")

    R, bases, edges = (U / tau).T, [np.empty((0, n))] * m, []
    rss, terms = np.vecdot(R, R), (R @ U) ** 2
    scores = np.where(is_closed, -1, terms + terms.T)
    row_max, compute_penalty = scores.max(axis=1), create_penalty(n * m, m * (m - 1), options)
    while (cutoff := (1 - TIE_RTOL) * row_max.max()) >= 0:
        j = int(np.argmax(row_max >= cutoff))  # 4.4
        k = int(np.argmax(scores[j] >= cutoff))
        old_rss = rss.sum()
        for end, neighbour in (j, k), (k, j):
            v = orthogonalise_vector(U[:, neighbour], bases[end])
            bases[end] = np.vstack([bases[end], v / max(norm(v), 1e-300)])
            R[end] = orthogonalise_vector(R[end], bases[end])
            rss[end], terms[end] = R[end] @ R[end], (R[end] @ U) ** 2
            if v @ v <= 1e-16 * n or rss[end] <= 1e-8 * n / tau[end] ** 2:
                raise Refusal("some residuals are linearly dependent")
            is_closed[end, neighbour] = True
            if len(bases[end]) == n // 2:
                is_closed[end] = is_closed[:, end] = True
        added_penalty = compute_penalty(2 * len(edges) + 2) - compute_penalty(2 * len(edges))
        if n * m * math.log(rss.sum() / old_rss) + added_penalty >= 0:  # 4.5
            break
        edges.append((j, k))
        for end in j, k:  # Only these two rows and columns of `scores` change.
            is_stale = scores[end] == row_max
            scores[end] = np.where(is_closed[end], -1, terms[end] + terms[:, end])
            scores[:, end] = scores[end]
            row_max = np.maximum(row_max, scores[end])
            is_stale[end] = True
            row_max[is_stale] = scores[is_stale].max(axis=1)
    return edges


def estimate_precision(S, neighbours):
    """Step 5 by regression sweeps, for a correlation matrix S."""
    components = np.arange(len(S))
    for j, t in enumerate(neighbours):
        components[np.isin(components, components[t])] = components[j]
    precision = np.eye(len(S))
    for label in np.flatnonzero(np.bincount(components) > 1):
        nodes = np.flatnonzero(components == label)
        W = S[np.ix_(nodes, nodes)]
        local_neighbours = [np.searchsorted(nodes, neighbours[j]) for j in nodes]
        for _ in range(MAX_SWEEPS):
            previous_W, betas = W.copy(), []
            for i, t in enumerate(local_neighbours):
                rows = W[t]
                betas.append(np.linalg.solve(rows[:, t], S[nodes[i]][nodes[t]]))
                W[i] = W[:, i] = betas[i] @ rows
                W[i, i] = 1
            if np.abs(W - previous_W).max() <= 1e-14:
                break
        else:
            raise NotImplementedError("the sweeps did not converge")
        for j, beta in zip(nodes, betas, strict=True):
            variance = max(1 - S[j, neighbours[j]] @ beta, 1e-16)
            precision[j, j], precision[j, neighbours[j]] = 1 / variance, -beta / variance
    if np.any(precision.diagonal() >= 1e8):
        raise Refusal("the precision matrix does not exist")
    return (precision + precision.T) / 2


def refit_gls(X, U, supports, precision):
    """Step 6: return the changes to the least-squares coefficients, in the units of U."""
    sizes = [len(support) for support in supports]
    responses = np.repeat(np.arange(len(supports)), sizes)
    A = X[:, [column for support in supports for column in support]]
    gradient = np.vecdot(A, (U @ precision)[:, responses], axis=0)
    changes = np.linalg.solve((A.T @ A) * precision[np.ix_(responses, responses)], gradient)
    return np.split(changes, np.cumsum(sizes))[:-1]


def fit(X, Y, options):
    """Return the answer, with `coef` and `precision` as sparse entries."""
    (n, p), q = X.shape, Y.shape[1]
    gamma, max_features = options["gamma"], options["max_features"]
    if n < 4 or p == 0 or q == 0 or len(Y) != n or options["stages"] < 1:
        raise Refusal("invalid sizes")
    if (gamma != "auto" and not 0 <= float(gamma) < math.inf) or (max_features or 0) < 0:
        raise Refusal("invalid options")
    (X, x_mean), (Y, y_mean) = (centre_columns(A, options["intercept"]) for A in (X, Y))
    x_sd = np.sqrt(np.einsum("ij,ij->j", X, X) / n)
    X /= np.where(x_sd > 0, x_sd, 1)
    X32, is_constant = X.astype(np.float32), np.broadcast_to(x_sd == 0, (q, p))
    cap = min(p, n // 2) if max_features is None else min(p, n - 2, max_features)

    targets = Y
    for _ in range(options["stages"]):
        supports = select_columns(X, X32, targets, is_constant, cap, create_penalty(n, p, options))
        coefs, Z = regress_columns(X, Y, supports)  # 3
        nodes = np.flatnonzero(norm(Z, axis=0) > 1e-10 * norm(Y, axis=0))
        z_sd = norm(Z[:, nodes], axis=0) / math.sqrt(n)
        U = Z[:, nodes] / z_sd
        edges, neighbours = select_edges(U, options), [[] for _ in nodes]
        for j, k in edges:
            neighbours[j].append(k)
            neighbours[k].append(j)
        precision = estimate_precision(U.T @ U / n, neighbours)
        if options["refit"] == "gls":
            for i, change in enumerate(refit_gls(X, U, [supports[j] for j in nodes], precision)):
                coefs[nodes[i]] += change * z_sd[i]
                U[:, i] -= X[:, supports[nodes[i]]] @ change
        targets = Y.copy()
        targets[:, nodes] -= (U - regress_columns(U, U, neighbours)[1]) * z_sd  # 7

    coefs = [coef / x_sd[support] for coef, support in zip(coefs, supports, strict=True)]
    precision /= np.outer(z_sd, z_sd)
    coef_entries = [(i, j, b) for j in range(q) for i, b in zip(supports[j], coefs[j], strict=True)]
    precision_entries = [(nodes[j], nodes[k], precision[j, k]) for j, k in np.argwhere(precision)]
    precision_entries += [(j, j, "Infinity") for j in np.setdiff1d(range(q), nodes)]
    return {
        "supports": supports,
        "edges": [nodes[list(edge)] for edge in edges],
        "coef": {"entries": coef_entries},
        "intercept": [y_mean[j] - x_mean[supports[j]] @ coefs[j] for j in range(q)],
        "precision": {"entries": precision_entries},
    }


def create_reply(request):
    """Answer the handshake, or one request."""
    if "protocol" in request:
        return {"protocol": 1, "functions": ["fit"], "capabilities": ["npy"]}
    X, Y = (np.load(request["data"][name]["npy"]) for name in "XY")
    start = time.perf_counter()
    try:
        reply = {"answer": fit(X, Y, request["options"])}
    except Refusal as refusal:
        reply = {"refused": str(refusal)}
    except NotImplementedError as error:
        reply = {"skipped": str(error)}
    return {"id": request["id"], "seconds": time.perf_counter() - start, **reply}


if __name__ == "__main__":
    for line in sys.stdin:
        reply = create_reply(json.loads(line))
        print(json.dumps(reply, default=lambda array: array.tolist()), flush=True)
