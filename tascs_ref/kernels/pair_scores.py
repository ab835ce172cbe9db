"""The largest sums T_jk + T_kj of a matrix T whose rows change a few at a time."""

import numpy as np

from tascs_ref.arrays import Edge, Mask, Matrix, Vector

INELIGIBLE_SCORE = -np.inf
"""The score of an excluded pair. An eligible pair can score zero."""


class PairScores:
    """The scores T_jk + T_kj of the eligible pairs j < k, for terms T ≥ 0.

    Each row's maximum is cached, so that a change costs O(q) and not a search of all q² scores.
    """

    def __init__(self, terms: Matrix, nodes: Mask, tie_rtol: float) -> None:
        """Start with every pair of `nodes` eligible. `terms` (q, q) is kept and modified."""
        self.terms, self.tie_rtol = terms, tie_rtol
        self.terms[~nodes] = INELIGIBLE_SCORE
        np.fill_diagonal(self.terms, INELIGIBLE_SCORE)
        self.scores = terms + terms.T
        self.row_maxima = self.scores.max(axis=1)
        self.changed_rows: set[int] = set()

    def set_terms(self, j: int, terms: Vector) -> None:
        """Replace row j of T."""
        np.copyto(self.terms[j], terms, where=self.terms[j] != INELIGIBLE_SCORE)
        self.changed_rows.add(j)

    def exclude_pair(self, j: int, k: int) -> None:
        """Make the pair (j, k) ineligible."""
        self.terms[j, k] = INELIGIBLE_SCORE
        self.changed_rows.add(j)

    def exclude_node(self, j: int) -> None:
        """Make every pair that contains j ineligible."""
        self.terms[j] = INELIGIBLE_SCORE
        self.changed_rows.add(j)

    def compute_top_scores(self) -> dict[Edge, float]:
        """Return {(j, k): T_jk + T_kj}, with every eligible pair that is first, second or tied.

        Pairs are in lexicographic order. Tied means at least (1 - tie_rtol) times the largest.
        Pairs with lower scores may be included too.
        """
        while self.changed_rows:
            self._update_scores(self.changed_rows.pop())
        # The best pair is the maximum of two rows, so the third row bounds the second pair.
        cutoff = max(0, (1 - self.tie_rtol) * np.sort(self.row_maxima)[-3:][0])
        return {
            (j, k): self.scores.item(j, k)
            for j in (self.row_maxima >= cutoff).nonzero()[0].tolist()
            for k in (self.scores[j] >= cutoff).nonzero()[0].tolist()
            if j < k
        }

    def _update_scores(self, j: int) -> None:
        stale_rows = self.scores[j] == self.row_maxima  # Their maximum was in column j.
        stale_rows[j] = True
        self.scores[j] = self.scores[:, j] = self.terms[j] + self.terms[:, j]
        np.maximum(self.row_maxima, self.scores[j], out=self.row_maxima)
        self.row_maxima[stale_rows] = self.scores[stale_rows].max(axis=1)
