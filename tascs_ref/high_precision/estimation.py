"""Steps 5 and 6 of the definition, at 50 digits."""

from collections import defaultdict
from itertools import product

from tascs_ref.high_precision.linear import (
    Column,
    Columns,
    Number,
    compute_squared_norm,
    factorise_cholesky,
    mp,
    solve_linear_system,
)
from tascs_ref.high_precision.selection import Refused

Entries = dict[tuple[int, int], Number]
"""A symmetric matrix. An entry that was never set is zero."""


def estimate_precision(Z: dict[int, Column], n: int, edges: list[tuple[int, int]]) -> Entries:
    """Step 5: return Ω̂ for the residuals Z that are not exact."""
    sd = {j: mp.sqrt(compute_squared_norm(z) / n) for j, z in Z.items()}
    omega: Entries = defaultdict(int, {(j, j): 1 / sd[j] ** 2 for j in Z})
    nodes = sorted({j for edge in edges for j in edge})
    S = [[mp.fdot(Z[j], Z[k]) / (n * sd[j] * sd[k]) for k in nodes] for j in nodes]
    K = _maximise_likelihood(S, [(nodes.index(j), nodes.index(k)) for j, k in edges])
    for (a, j), (b, k) in product(enumerate(nodes), repeat=2):
        if j == k and K[a][a] >= 10**8:
            raise Refused(f"the precision of response {j} is past the limit")
        omega[j, k] = K[a][b] / (sd[j] * sd[k])
    return omega


def _maximise_likelihood(S: Columns, edges: list[tuple[int, int]]) -> Columns:
    """Take plain Newton steps. They square the condition number, which 50 digits can afford."""
    nodes = range(len(S))
    free = [(j, j) for j in nodes] + edges
    K = identity = [[mp.mpf(j == k) for k in nodes] for j in nodes]
    while True:
        W = solve_linear_system(K, identity)
        gradient = [W[j][k] - S[j][k] for j, k in free]
        hessian = [[W[j][a] * W[k][b] + W[j][b] * W[k][a] for a, b in free] for j, k in free]
        (step,) = solve_linear_system(hessian, [gradient])
        decrement = 2 * mp.fdot(step, gradient)
        if decrement < mp.mpf("1e-50"):
            return K
        length = mp.mpf(1)
        while True:
            trial = [list(row) for row in K]
            for (j, k), change in zip(free, step, strict=True):
                trial[j][k] += length * change
                trial[k][j] += length * change
            if (
                decrement < 0.01
                or _compute_objective(S, trial) < _compute_objective(S, K) - length * decrement / 4
            ):
                break
            length /= 2
        K = trial
        if max(K[j][j] for j in nodes) > 10**12:
            raise Refused("the likelihood has no maximum")


def _compute_objective(S: Columns, K: Columns) -> Number:
    """Return tr(SK) - ln det K."""
    L = factorise_cholesky(K)
    if L is None:
        return mp.inf
    return mp.fsum(map(mp.fdot, S, K, strict=True)) - 2 * mp.fsum(mp.log(row[-1]) for row in L)


def refit_gls(designs: dict[int, Columns], Y: Columns, omega: Entries) -> dict[int, Column]:
    """Step 6: solve the normal equations of the stacked system."""
    unknowns = [(j, x) for j, design in designs.items() for x in design]
    A = [[omega[j, k] and omega[j, k] * mp.fdot(x, v) for k, v in unknowns] for j, x in unknowns]
    b = [mp.fsum(omega[j, k] * mp.fdot(x, Y[k]) for k in designs) for j, x in unknowns]
    solution = iter(solve_linear_system(A, [b])[0])
    return {j: [next(solution) for _ in design] for j, design in designs.items()}
