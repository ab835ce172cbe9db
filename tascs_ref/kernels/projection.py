"""The residual (I - H(s))y, updated by Gram-Schmidt as s grows one column at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tascs_ref.arrays import IndexArray, Mask, Matrix, Vector

BATCH_SIZE = 256
"""The most targets in a batch. It bounds the memory of the bases and of the scores."""

CANCELLATION_RATIO = 0.7
"""If one Gram-Schmidt pass leaves less of a column's norm than this, a second pass is needed."""


class Projection(NamedTuple):
    """The least-squares fit of a target y on the columns s of a matrix.

    In a batch of targets, every field has one more leading axis, with a row for each target.

    Attributes:
        target_index: The column of the target matrix that y is.
        target_rss: ‖y‖².
        support: (k,) s, in order of entry.
        residual: (n,) r = (I - H(s))y.
        rss: ‖r‖².
        independent_fraction: ‖(I - H)x‖/‖x‖ of the last column x, on the columns before it.
        basis: (k, n) orthonormal rows that span the columns s.
    """

    target_index: IndexArray
    target_rss: Vector
    support: IndexArray
    residual: Matrix
    rss: Vector
    independent_fraction: Vector
    basis: Matrix

    def add_column(self, X: Matrix, index: int | list[int]) -> Projection:
        """Return the fit on s ∪ {index}, for a nonzero column of X. A batch takes a list."""
        x = X.T[index]
        new = x - np.vecmat(np.matvec(self.basis, x), self.basis)
        x_norm, new_norm = np.sqrt(np.vecdot(x, x)), np.sqrt(np.vecdot(new, new))
        if (cancelled := new_norm < CANCELLATION_RATIO * x_norm).any():
            new -= np.vecmat(np.matvec(self.basis, new) * cancelled[..., None], self.basis)
            new_norm = np.sqrt(np.vecdot(new, new))
        new /= (new_norm + (new_norm == 0))[..., None]
        residual = self.residual - np.vecdot(new, self.residual)[..., None] * new
        return Projection(
            self.target_index,
            self.target_rss,
            np.concatenate((self.support, np.array(index)[..., None]), axis=-1),
            residual,
            # Subtracting the decrease from the old RSS would not resolve values below eps·‖y‖².
            np.vecdot(residual, residual),
            new_norm / x_norm,
            np.concatenate((self.basis, new[..., None, :]), axis=-2),
        )

    def select_rows(self, mask: Mask) -> Projection:
        """Return the rows of a batch where `mask` is true."""
        return self if mask.all() else Projection._make(field[mask] for field in self)


def create_empty_fit(targets: Matrix, index: Any) -> Projection:
    """Return the fit with s = ∅ and r = y of column `index`, or a batch for an array of indices."""
    y, shape = np.ascontiguousarray(targets.T[index]), np.shape(index)
    rss = np.vecdot(y, y)
    support, basis = np.empty((*shape, 0), dtype=np.intp), np.empty((*shape, 0, len(targets)))
    return Projection(index, rss, support, y, rss, np.ones(shape), basis)


def iter_initial_fit_batches(targets: Matrix) -> Iterator[Projection]:
    """Yield the fits with s = ∅ and r = y of all columns of `targets`, in batches."""
    indices = np.arange(targets.shape[1])
    for start in indices[::BATCH_SIZE]:
        yield create_empty_fit(targets, indices[start : start + BATCH_SIZE])
