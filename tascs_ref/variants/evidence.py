"""The marginal likelihood of a target on each support, under a grid of effect priors.

Under an effect prior, each coefficient has a random sign and a N(μ, τ²) magnitude, in standard
deviations of the target. The error variance has the prior 1/σ².
"""

import math

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.variants.stepwise import Beam

MAX_EFFECT_MEAN, LOG_MEAN_STEP = 20, 0.12
"""The largest μ, which only correlated covariates can have, and the step between values of ln μ."""

SD_OFFSETS = (19, 10, 0)
"""The steps by which ln τ is below ln μ. τ/μ is 0.1, 0.3 or 1: from equal to dispersed effects."""

DIFFUSE_MEANS = (1e2, 1e3, 1e4)
"""Further values of μ = τ, for near-duplicate covariates whose large effects almost cancel."""


def create_effect_priors(n: int) -> Matrix:
    """Return the rows μ and τ of the grid. The smallest μ is two standard errors of pure noise."""
    steps = np.arange(math.log(MAX_EFFECT_MEAN * math.sqrt(n) / 2) / LOG_MEAN_STEP)
    grid = np.hstack([[steps, steps - offset] for offset in SD_OFFSETS])
    return np.hstack([2 / math.sqrt(n) * np.exp(LOG_MEAN_STEP * grid), [DIFFUSE_MEANS] * 2])


def compute_log_evidence(beam: Beam, effect_priors: Matrix, n: int) -> Matrix:
    """Return the log marginal likelihoods (supports, priors), given n degrees of freedom.

    Under a flat prior the likelihood is Γ(ν/2)(π·RSS)^(-ν/2)/|det R|, with ν = n - k. That is
    multiplied by the effect prior's mean density over the flat posterior, approximated as normal.
    Only the estimates' own signs are counted, so the result is too low if a sign is uncertain.
    """
    k, rss = beam.supports.shape[1], beam.rss[:, None]
    log_flat_evidence = math.lgamma((n - k) / 2) - (n - k) / 2 * np.log(np.pi * rss)
    log_flat_evidence += np.log(beam.inverse.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)

    # The estimates are independent along the eigenvectors of (R'R)⁻¹. There, their deviations from
    # the prior's mean are a - μb, with variances v that depend on τ alone, so priors share them.
    eigenvalues, axes = np.linalg.eigh(beam.inverse @ beam.inverse.mT)
    a, b = np.vecmat(beam.coef, axes), np.vecmat(np.sign(beam.coef), axes)
    mu, (tau, index) = effect_priors[0], np.unique(effect_priors[1], return_inverse=True)
    v = (rss / (n - k) * np.maximum(eigenvalues, 0))[..., None] + tau**2
    aa, ab, bb = (np.stack([a * a, a * b, b * b], axis=1) @ (1 / v)).swapaxes(0, 1)
    aa += np.log(v).sum(axis=1)
    log_density = -(aa[:, index] - mu * (2 * ab[:, index] - mu * bb[:, index])) / 2
    return np.asarray(log_flat_evidence - k * math.log(2 * math.sqrt(2 * np.pi)) + log_density)
