"""The targets' candidate supports, their posterior, and the selection from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from tascs_ref.arrays import IndexArray, Mask, Matrix, Support, Vector
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.features import get_max_support_size
from tascs_ref.validation.options import Options
from tascs_ref.variants.evidence import compute_log_evidence, create_effect_priors
from tascs_ref.variants.stepwise import Beam, BeamSearch, screen_covariates

INCLUSION_THRESHOLD = 0.5 + 1e-9
"""A covariate is selected if its inclusion probability exceeds 1/2 by more than rounding error."""

DUPLICATE_CORRELATION = 0.95
"""Covariates this correlated are merged: otherwise each could fall below the threshold."""

MAX_EBIC_EXCESS = 14
"""A support is discarded if its EBIC exceeds its target's minimum by more: a factor of 1,000.

The best support of each size is kept regardless, because the minimum may be an overfit.
"""

BATCH_SIZE = 32
"""The most targets in one search. It bounds the memory of the pools and beams."""


@dataclass(frozen=True)
class CandidateModels:
    """The w supports that the search found for all q targets.

    Attributes:
        targets: (w,) the target of each support, in ascending order.
        membership: (w, p) is 1 where a support has a covariate.
        sizes: (w,) the number of unshared covariates in each support.
        log_scales: (w,) each support's largest log marginal likelihood over the effect priors.
        evidence: (w, effect priors) the marginal likelihoods, divided by exp(`log_scales`).
    """

    targets: IndexArray
    membership: scipy.sparse.csr_array
    sizes: IndexArray
    log_scales: Vector
    evidence: Matrix

    @classmethod
    def from_search(
        cls, X: Matrix, Y: Matrix, is_shared: Mask, options: Options
    ) -> CandidateModels:
        """Search for supports of Y (q, n), and compute their evidence."""
        n, p = X.shape
        effect_priors = create_effect_priors(n)
        targets, supports, log_evidence = [], [], []
        for beam in _iter_beams(X, Y, is_shared, options):
            targets.append(beam.targets)
            supports.append(_create_membership(beam.supports, p))
            log_evidence.append(compute_log_evidence(beam, effect_priors, n - options.intercept))

        order = np.concatenate(targets).argsort(kind="stable")
        membership = scipy.sparse.vstack(supports, format="csr")[order]
        evidence = np.vstack(log_evidence)[order]
        log_scales = evidence.max(axis=1)
        return cls(
            np.concatenate(targets)[order],
            membership,
            (membership @ ~is_shared).astype(int),
            log_scales,
            np.exp(evidence - log_scales[:, None]),
        )

    @cached_property
    def offsets(self) -> IndexArray:
        """(q + 1,) each target's first row, and then the row count."""
        return np.append(0, np.bincount(self.targets).cumsum())

    def compute_posterior(
        self, log_prior: Vector, effect_hyperprior: Matrix
    ) -> tuple[Vector, Matrix]:
        """Return the probabilities of the supports (w,) and of each target's effect priors.

        The arguments are unnormalised priors of the same shapes.
        """
        log_weights, starts = log_prior + self.log_scales, self.offsets[:-1]
        weights = np.exp(log_weights - np.maximum.reduceat(log_weights, starts)[self.targets])
        effect_weights = self.sum_by_target(weights, self.evidence) * effect_hyperprior
        totals = effect_weights.sum(axis=1)
        weights *= np.vecdot(self.evidence, effect_hyperprior[self.targets])
        return weights / totals[self.targets], effect_weights / totals[:, None]

    def sum_by_target(self, weights: Vector, A: Matrix | scipy.sparse.csr_array) -> Any:
        """Return the weighted sum of each target's rows of A (w, ·), which is sparse if A is."""
        return scipy.sparse.csr_array((weights, np.arange(len(weights)), self.offsets)) @ A

    def select_supports(self, X: Matrix, inclusion: Matrix) -> list[Support]:
        """Return each target's covariates above `INCLUSION_THRESHOLD`, by decreasing probability.

        All come from one support, because their union could be collinear or exceed the cap.
        """
        supports = []
        for probabilities, (start, stop) in zip(inclusion, pairwise(self.offsets), strict=True):
            gain = np.maximum(_merge_near_duplicates(X, probabilities) - INCLUSION_THRESHOLD, 0)
            row = start + (self.membership[start:stop] @ gain).argmax()
            best = self.membership.indices[slice(*self.membership.indptr[row : row + 2])].tolist()
            supports.append(tuple(sorted((i for i in best if gain[i] > 0), key=lambda i: -gain[i])))
        return supports


def _iter_beams(X: Matrix, Y: Matrix, is_shared: Mask, options: Options) -> Iterator[Beam]:
    """Yield the plausible supports, with indices into Y and X. Shared covariates cost nothing."""
    n, p = X.shape
    costs = np.where(is_shared, 0, Criterion.from_options(n, p, options).compute_penalty(1))
    max_size = get_max_support_size(n, p, options.max_features)
    for start in range(0, len(Y), BATCH_SIZE):
        batch = Y[start : start + BATCH_SIZE]
        is_pooled = is_shared | screen_covariates(X, batch, costs, max_size)
        search = BeamSearch(X, batch, np.where(is_pooled, costs, np.inf))
        beams, min_ebics = search.find_beams(max_size), np.full(len(batch), np.inf)
        for beam in beams:
            np.minimum.at(min_ebics, beam.targets, beam.ebics)
        for beam in beams:
            is_best = np.diff(beam.targets, prepend=-1) > 0
            is_close = beam.ebics <= min_ebics[beam.targets] + MAX_EBIC_EXCESS
            kept = beam.select_rows(is_best | is_close)
            supports = search.pools[kept.targets[:, None], kept.supports]
            yield replace(kept, targets=start + kept.targets, supports=supports)


def _create_membership(supports: IndexArray, p: int) -> scipy.sparse.csr_array:
    w, k = supports.shape
    return scipy.sparse.csr_array((np.ones(w * k), supports.ravel(), k * np.arange(w + 1)), (w, p))


def _merge_near_duplicates(X: Matrix, inclusion: Vector) -> Vector:
    """Move each probability below the threshold to the covariate's most probable near duplicate."""
    (indices,) = inclusion.nonzero()
    if indices.size == 0:
        return inclusion
    indices = indices[np.argsort(-inclusion[indices].round(9), kind="stable")]
    A, probabilities = X[:, indices], inclusion[indices]
    duplicates = indices[(np.abs(A.T @ A) >= DUPLICATE_CORRELATION * len(X)).argmax(axis=1)]
    recipients = np.where(probabilities > INCLUSION_THRESHOLD, indices, duplicates)
    return np.bincount(recipients, probabilities, len(inclusion)).astype(float)
