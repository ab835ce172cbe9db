"""Pooled stepwise selection: empirical Bayes selection among many supports for each response.

To minimise the number of wrong entries of B, it selects the covariates whose inclusion probability
exceeds 1/2. Each response's prior is estimated from all the other responses. ``docs/variants.md``
gives the rationale and the limits.
"""

import math
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

import tascs_ref
from tascs_ref.arrays import Mask, Matrix, Support
from tascs_ref.kernels.columns import compute_column_scales
from tascs_ref.variants.models import CandidateModels

DEFAULT_OPTIONS: dict[str, Any] = {"stages": 3, "refit": "gls"}

SHARING_LEVEL = 0.01
"""The family-wise significance level of the test that a covariate is shared among responses."""

MAX_SEARCHES, PRIOR_UPDATE_COUNT = 4, 10
"""The maximum number of searches in a stage, and the number of prior updates after each."""


def fit_pooled_stepwise(X: ArrayLike, Y: ArrayLike, **options: Any) -> tascs_ref.Fit:
    """Run TASCs with `pooled_stepwise` as step 2, and by default with three stages and GLS."""
    return tascs_ref.fit(X, Y, feature_selector=pooled_stepwise, **DEFAULT_OPTIONS | options)


def pooled_stepwise(X: Matrix, targets: Matrix, options: tascs_ref.Options) -> list[Support]:
    """Select covariates for every target. This is a `feature_selector`.

    `options.gamma` affects only the search, and `options.penalty` is unused. The estimated priors
    determine the selection.
    """
    supports: list[Support] = [()] * targets.shape[1]
    # A constant target carries no information about the priors.
    nonconstant_indices = np.flatnonzero(targets.any(axis=0)).tolist()
    if not nonconstant_indices:
        return supports
    scaled_targets = (targets / compute_column_scales(targets)).T[nonconstant_indices]

    is_shared = np.zeros(X.shape[1], dtype=bool)
    for _ in range(MAX_SEARCHES):
        models = CandidateModels.from_search(X, scaled_targets, is_shared, options)
        inclusion = _compute_inclusion_probabilities(models, is_shared)
        newly_shared = _find_shared_covariates(inclusion) & ~is_shared
        if not newly_shared.any():
            break
        is_shared = is_shared | newly_shared
    for j, support in zip(nonconstant_indices, models.select_supports(X, inclusion), strict=True):
        supports[j] = support
    return supports


def _compute_inclusion_probabilities(models: CandidateModels, is_shared: Mask) -> Matrix:
    """Return the (q, p) inclusion probabilities.

    A response's prior weight for a size, an effect prior or a shared covariate is the expected
    number of other responses that have it, plus a diffuse prior with the weight of one response:
    1/((k + 1)(k + 2)) for the size k, uniform over the effect priors, and 1/2 for a covariate.
    A size's weight is divided equally among all the supports of that size.
    """
    q, unshared_count = len(models.offsets) - 1, np.count_nonzero(~is_shared)
    k, grid_size = np.arange(models.sizes.max() + 1), models.evidence.shape[1]
    log_support_counts = np.array([math.log(math.comb(unshared_count, size)) for size in k])
    has_shared = models.membership[:, is_shared].toarray()
    has_size = 1.0 * (models.sizes[:, None] == k)

    def sum_other_responses(probabilities: Matrix) -> Matrix:
        return np.asarray(probabilities.sum(axis=0) - probabilities)

    # Initially, every response includes every shared covariate.
    shared_probabilities = np.ones((q, has_shared.shape[1]))
    size_probabilities, effect_probabilities = np.zeros((q, len(k))), np.zeros((q, grid_size))
    for _ in range(PRIOR_UPDATE_COUNT):
        shared_prior = scipy.special.logit((sum_other_responses(shared_probabilities) + 0.5) / q)
        size_prior = (
            np.log(sum_other_responses(size_probabilities) + 1 / ((k + 1) * (k + 2)))
            - log_support_counts
        )
        weights, effect_probabilities = models.compute_posterior(
            np.vecdot(has_shared, shared_prior[models.targets])
            + size_prior[models.targets, models.sizes],
            sum_other_responses(effect_probabilities) + 1 / grid_size,
        )
        shared_probabilities = models.sum_by_target(weights, has_shared)
        size_probabilities = models.sum_by_target(weights, has_size)
    return np.asarray(models.sum_by_target(weights, models.membership).toarray())


def _find_shared_covariates(inclusion: Matrix) -> Mask:
    """Test each covariate's count against the mean covariate's, with Bonferroni's bound."""
    q, p = inclusion.shape
    counts = inclusion.sum(axis=0)
    # The upper tail of a binomial distribution, extended to fractional counts.
    pvalues = scipy.special.betainc(counts, q - counts + 1, inclusion.mean())
    return np.asarray((counts > 1) & (p * pvalues < SHARING_LEVEL))
