"""Steps 1, 2 and 4 of the definition, at 50 digits."""

from dataclasses import dataclass
from itertools import combinations

from tascs_ref.high_precision.linear import (
    Column,
    Columns,
    Number,
    compute_residual,
    compute_squared_norm,
    mp,
)


class Refused(ValueError):
    """The method is not defined for the input."""


@dataclass(frozen=True)
class Ebic:
    """Step 1."""

    gamma: float | str
    penalty: str

    def __call__(self, rss: Number, n: int, p: int, k: int) -> Number:
        """Evaluate the criterion."""
        if self.gamma != "auto":
            gamma = mp.mpf(self.gamma)
        else:
            gamma = 0 if p == 1 else max(0, 1 - mp.log(n) / (mp.mpf("2.1") * mp.log(p)))
        M = k * mp.log(p) if self.penalty == "linear" else mp.log(mp.binomial(p, k))
        return n * mp.log(rss / n) + k * mp.log(n) + 2 * gamma * M


def is_negligible(r: Column, y: Column, ratio: str) -> bool:
    """Return whether ‖r‖ ≤ ratio·‖y‖."""
    return bool(
        mp.sqrt(compute_squared_norm(r)) <= mp.mpf(ratio) * mp.sqrt(compute_squared_norm(y))
    )


def standardise_column(x: Column) -> Column:
    """Scale to x'x = n."""
    scale = mp.sqrt(compute_squared_norm(x) / len(x))
    return [value / scale for value in x]


def choose_largest[Key: (int, tuple[int, int])](scores: dict[Key, Number]) -> Key:
    """Return the first of the keys that are tied for the largest score."""
    cutoff = (1 - mp.mpf("1e-10")) * max(scores.values())
    return min(key for key, score in scores.items() if score >= cutoff)


def select_features(X: dict[int, Column], y: Column, p: int, cap: int, ebic: Ebic) -> list[int]:
    """Step 2. X holds the eligible covariates, by index."""
    n = len(y)
    s: list[int] = []
    r = y
    while not is_negligible(r, y, "1e-10") and len(s) < min(cap, len(X)):
        best = choose_largest({i: abs(mp.fdot(x, r)) for i, x in X.items() if i not in s})
        selected_columns = [X[i] for i in s]
        if is_negligible(compute_residual(selected_columns, X[best]), X[best], "1e-8"):
            break
        after = compute_residual([*selected_columns, X[best]], y)
        perfect = is_negligible(after, y, "1e-10")
        if not perfect and ebic(compute_squared_norm(after), n, p, len(s) + 1) >= ebic(
            compute_squared_norm(r), n, p, len(s)
        ):
            break
        s.append(best)
        r = after
    return s


def select_graph(Z: dict[int, Column], n: int, ebic: Ebic) -> list[tuple[int, int]]:
    """Step 4. Z holds the residuals that are not exact, by index."""
    m = len(Z)
    if m < 2:
        return []
    U = {j: standardise_column(z) for j, z in Z.items()}
    W = {j: _compute_scaled_target(j, U, ebic) for j in U}

    edges: list[tuple[int, int]] = []
    t: dict[int, list[int]] = {j: [] for j in U}
    r = dict(W)
    products = {j: {k: mp.fdot(U[k], r[j]) for k in U} for j in U}

    def compute_pooled_ebic(size: int) -> Number:
        return ebic(mp.fsum(map(compute_squared_norm, r.values())), n * m, m * (m - 1), 2 * size)

    while scores := {
        (j, k): (products[j][k] ** 2 + products[k][j] ** 2) / n
        for j, k in combinations(U, 2)
        if k not in t[j] and max(len(t[j]), len(t[k])) < n // 2
    }:
        j, k = choose_largest(scores)
        before = compute_pooled_ebic(len(edges))
        for a, b in (j, k), (k, j):
            neighbours: Columns = [U[i] for i in t[a]]
            if is_negligible(compute_residual(neighbours, U[b]), U[b], "1e-8"):
                raise Refused(f"the pair {j, k} is collinear at {a}")
            t[a].append(b)
            r[a] = compute_residual([*neighbours, U[b]], W[a])
            if compute_squared_norm(r[a]) <= mp.mpf("1e-8") * compute_squared_norm(W[a]):
                raise Refused(f"the pair {j, k} leaves nothing of {a}")
            products[a] = {i: mp.fdot(U[i], r[a]) for i in U}
        if compute_pooled_ebic(len(edges) + 1) >= before:
            break
        edges.append((j, k))
    return edges


def _compute_scaled_target(j: int, U: dict[int, Column], ebic: Ebic) -> Column:
    """Step 4.2: return w_j."""
    n, others = len(U[j]), {k: u for k, u in U.items() if k != j}
    s = select_features(others, U[j], len(others), min(len(others), n // 2), ebic)
    variance = compute_squared_norm(compute_residual([U[k] for k in s], U[j])) / n
    if variance <= mp.mpf("1e-8"):
        raise Refused(f"responses {s} leave nothing of {j}")
    tau = mp.sqrt(variance)
    return [value / tau for value in U[j]]
