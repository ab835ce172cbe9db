"""A stepwise beam search, which keeps several supports of each size for each target.

The targets' searches are independent. They advance together, one size a step, so an array has a
row for each support of each target. A target has y'y = n, and a covariate has x'x = n or 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tascs_ref.arrays import IndexArray, Mask, Matrix, Vector
from tascs_ref.core.thresholds import PERFECT_FIT_RTOL
from tascs_ref.kernels.projection import create_empty_fit

BEAM_WIDTH = 8
"""The number of supports kept for each size."""

LOOKAHEAD_STEPS = 4
"""The number of steps beyond the minimum EBIC: some covariates lower it only jointly."""

SCREENING_WIDTH = 12
"""The number of covariates that each step of the screening adds to a target's pool."""

MIN_RESIDUAL_FRACTION = 1e-8
"""A covariate is eligible if the support leaves more than this fraction of its variance."""


@dataclass(frozen=True)
class Beam:
    """The least-squares fits on w supports of one size k, whose columns are QR.

    Attributes:
        targets: (w,) the target of each support. Rows are ordered by target, then by EBIC.
        supports: (w, k) ascending indices into that target's pool.
        inverse: (w, k, k) the inverses of R.
        coef: (w, k) coefficients.
        rss: (w,) RSS, clamped below so that all perfect fits are equal.
        ebics: (w,) n ln RSS plus the covariates' costs.
    """

    targets: IndexArray
    supports: IndexArray
    inverse: Matrix
    coef: Matrix
    rss: Vector
    ebics: Vector

    def select_rows(self, rows: Mask | IndexArray) -> Beam:
        """Return the beam of these rows."""
        return Beam(*(array[rows] for array in vars(self).values()))


type Moves = tuple[IndexArray, IndexArray, Vector]
"""The targets, supports and EBICs of candidates for a beam, which have not been fitted."""


class BeamSearch:
    """The search for targets Y (q, n), each among its pool of covariates.

    `costs` (q, p) are the covariates' EBIC penalties, and are ∞ outside a target's pool.
    """

    def __init__(self, X: Matrix, Y: Matrix, costs: Matrix) -> None:
        self.X, self.Y, self.n = X, Y, len(X)
        # (q, m) indices of covariates. A pool of fewer than m is padded with ones that cost ∞.
        is_excluded = np.isinf(costs)
        self.pools = is_excluded.argsort(kind="stable")[:, : (~is_excluded).sum(axis=1).max()]
        self.costs = np.take_along_axis(costs, self.pools, axis=1)
        columns = X.T[self.pools]
        self.gram, self.products = columns @ columns.mT, np.matvec(columns, Y)

    def find_beams(self, max_size: int) -> list[Beam]:
        """Return a beam for each size from 0, after a forward, a backward and a forward pass."""
        q = len(self.Y)
        beams = [self.fit_supports(np.arange(q), np.empty((q, 0), dtype=np.intp))]
        expanded: set[bytes] = set()
        self._search_forwards(beams, expanded, max_size)
        for k in range(len(beams) - 2, 0, -1):
            beams[k] = self.merge_moves(beams[k], self.score_removals(beams[k + 1]))
        self._search_forwards(beams, expanded, max_size)
        return beams

    def _search_forwards(self, beams: list[Beam], expanded: set[bytes], max_size: int) -> None:
        """Update `beams` with the additions to each support that is not yet in `expanded`."""
        best_ebics = np.full((max_size, len(self.Y)), np.inf)
        for k in range(max_size):
            if k == len(beams):
                return
            beam = beams[k]
            np.minimum.at(best_ebics[k], beam.targets, beam.ebics)
            beam = beam.select_rows(
                k < best_ebics[: k + 1].argmin(axis=0)[beam.targets] + LOOKAHEAD_STEPS
            )
            keys = _encode_supports(beam.targets, beam.supports).tolist()
            is_new = np.array([key not in expanded for key in keys], dtype=bool)
            expanded.update(keys)
            if not is_new.any():
                continue
            moves = self.score_additions(beam.select_rows(is_new))
            if k + 1 < len(beams):
                beams[k + 1] = self.merge_moves(beams[k + 1], moves)
            elif moves[0].size:
                rows = _find_best_rows(*moves)
                beams.append(self.fit_supports(moves[0][rows], moves[1][rows]))

    def merge_moves(self, beam: Beam, moves: Moves) -> Beam:
        """Return the best supports among `beam` and `moves`. Only the new ones are fitted."""
        current = beam.targets, beam.supports, beam.ebics
        targets, supports, ebics = map(np.concatenate, zip(current, moves, strict=True))
        rows = _find_best_rows(targets, supports, ebics)
        is_new = rows >= len(beam.targets)
        if not is_new.any():
            return beam
        parts = beam, self.fit_supports(targets[rows[is_new]], supports[rows[is_new]])
        rows[is_new] = len(beam.targets) + np.arange(is_new.sum())
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Beam(*map(np.concatenate, arrays)).select_rows(rows)

    def fit_supports(self, targets: IndexArray, supports: IndexArray) -> Beam:
        """Fit each target on its support."""
        indices = targets[:, None], supports
        gram = self.gram[targets[:, None, None], supports[..., None], supports[:, None]]
        inverse = _invert_cholesky_factors(gram, MIN_RESIDUAL_FRACTION * self.n)
        coef = np.matvec(inverse, np.vecmat(self.products[indices], inverse))
        residuals = self.Y[targets] - np.vecmat(coef, self.X.T[self.pools[indices]])
        rss = _clamp_rss(np.vecdot(residuals, residuals), self.n)
        ebics = self.n * np.log(rss) + self.costs[indices].sum(axis=1)
        return Beam(targets, supports, inverse, coef, rss, ebics)

    def score_removals(self, beam: Beam) -> Moves:
        """Return each support of `beam` with each of its covariates removed."""
        k = beam.supports.shape[1]
        rss_increases = beam.coef**2 / np.vecdot(beam.inverse, beam.inverse)
        changes = self.n * np.log1p(rss_increases / beam.rss[:, None])
        ebics = beam.ebics[:, None] + changes - self.costs[beam.targets[:, None], beam.supports]
        rows, removed = _find_best_moves(beam.targets, ebics)
        supports = beam.supports[rows][np.arange(k) != removed[:, None]].reshape(len(rows), k - 1)
        return beam.targets[rows], supports, ebics[rows, removed]

    def score_additions(self, beam: Beam) -> Moves:
        """Return the best supports that add one covariate to a support of `beam`."""
        gram = self.gram[beam.targets[:, None], beam.supports]  # (w, k, m): X(s)'X
        products = self.products[beam.targets] - np.vecmat(beam.coef, gram)  # x'r
        coordinates = beam.inverse.mT @ gram  # Q'X
        residual_squares = self.gram.diagonal(0, 1, 2)[beam.targets]  # ‖(I - H)x‖²
        residual_squares -= np.einsum("wkm,wkm->wm", coordinates, coordinates)
        changes = _compute_fit_changes(products, residual_squares, beam.rss, self.n)
        ebics = beam.ebics[:, None] + changes + self.costs[beam.targets]
        ebics[np.arange(len(ebics))[:, None], beam.supports] = np.inf
        rows, added = _find_best_moves(beam.targets, ebics)
        supports = np.sort(np.column_stack([beam.supports[rows], added]))
        return beam.targets[rows], supports, ebics[rows, added]


def screen_covariates(X: Matrix, Y: Matrix, costs: Vector, max_size: int) -> Mask:
    """Return the pools (q, p): the best covariates in each step of a forward selection by EBIC."""
    (n, p), q = X.shape, len(Y)
    is_pooled = np.full((q, p), p <= SCREENING_WIDTH)
    fits, ebics = create_empty_fit(Y.T, np.arange(q)), np.zeros((1, q))
    products, residual_squares = Y @ X, np.tile(np.vecdot(X.T, X.T), (q, 1))
    for k in range(max_size if p > SCREENING_WIDTH else 0):
        is_active = k < ebics.argmin(axis=0) + LOOKAHEAD_STEPS
        if not is_active.any():
            break
        changes = _compute_fit_changes(products, residual_squares, _clamp_rss(fits.rss, n), n)
        changes += costs
        top = changes.argpartition(SCREENING_WIDTH)[:, :SCREENING_WIDTH]
        is_pooled[np.arange(q)[is_active, None], top[is_active]] = True
        ebics = np.vstack([ebics, np.where(is_active, ebics[-1] + changes.min(axis=1), np.inf)])

        previous_residuals, fits = (
            fits.residual,
            fits.add_column(X, changes.argmin(axis=1).tolist()),
        )
        coordinates = fits.basis[:, -1] @ X
        products -= np.vecdot(fits.basis[:, -1], previous_residuals)[:, None] * coordinates
        residual_squares -= coordinates**2
    return is_pooled


def _compute_fit_changes(products: Matrix, residual_squares: Matrix, rss: Vector, n: int) -> Matrix:
    """Return the change in n ln RSS from adding x, given x'r and ‖(I - H)x‖². ∞ is ineligible."""
    decreases = products**2 / np.maximum(residual_squares, MIN_RESIDUAL_FRACTION * n)
    changes = n * np.log(_clamp_rss(rss[:, None] - decreases, n) / rss[:, None])
    changes[residual_squares <= MIN_RESIDUAL_FRACTION * n] = np.inf
    return np.asarray(changes)


def _find_best_moves(targets: IndexArray, ebics: Matrix) -> tuple[IndexArray, IndexArray]:
    """Return the indices of the finite `ebics` that can be among their target's best.

    The moves of one row lead to distinct supports, so its `BEAM_WIDTH`th best is a bound.
    """
    bounds = np.full(targets[-1] + 1, np.finfo(float).max)
    if ebics.shape[1] >= BEAM_WIDTH:
        np.minimum.at(bounds, targets, np.partition(ebics, BEAM_WIDTH - 1)[:, BEAM_WIDTH - 1])
    rows, columns = np.nonzero(ebics <= bounds[targets, None])
    return rows, columns


def _find_best_rows(targets: IndexArray, supports: IndexArray, ebics: Vector) -> IndexArray:
    """Return the first row of each of a target's `BEAM_WIDTH` best supports, ordered by target."""
    _, rows = np.unique(_encode_supports(targets, supports), return_index=True)
    rows = rows[np.lexsort((ebics[rows], targets[rows]))]
    ranks = np.arange(len(rows)) - np.searchsorted(targets[rows], targets[rows])
    return rows[ranks < BEAM_WIDTH]


def _encode_supports(targets: IndexArray, supports: IndexArray) -> NDArray[np.void]:
    """Return the bytes of each row, which sort and hash as one value."""
    rows = np.column_stack([targets, supports]).astype(">u4", order="C")
    return rows.view(f"V{4 * rows.shape[1]}")[:, 0]


def _invert_cholesky_factors(gram: Matrix, min_pivot: float) -> Matrix:
    """Return R⁻¹ for each R'R in `gram` (w, k, k). Unlike LAPACK, it clamps a small pivot."""
    inverse = np.zeros_like(gram)
    for i in range(gram.shape[1]):
        u = np.vecmat(gram[:, i, :i], inverse[:, :i, :i])
        inverse[:, i, i] = np.maximum(gram[:, i, i] - np.vecdot(u, u), min_pivot) ** -0.5
        inverse[:, :i, i] = -np.matvec(inverse[:, :i, :i], u) * inverse[:, i, i, None]
    return inverse


def _clamp_rss(rss: Matrix, n: int) -> Matrix:
    return np.asarray(np.maximum(rss, PERFECT_FIT_RTOL**2 * n))
