"""Every EBIC and every coefficient of a fit, recomputed from statsmodels' regressions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy
from statsmodels.regression.linear_model import GLS, OLS

from tascs_ref.arrays import Matrix, Support, Vector
from tascs_ref.core.results import Stage
from tascs_ref.core.trace import Path, Stop
from tascs_ref.rounding.columns import BoundedMatrix, compute_column_scales
from tascs_ref.validation.options import Options
from tascs_ref.verification.context import Context, StageBounds
from tascs_ref.verification.report import Check

MAX_STACKED_ENTRIES = 5_000_000
"""The most entries that the design matrix of the stacked GLS system may have."""

MAX_SAMPLED_FITS = 400
"""About the most OLS fits for one check of one stage. Each takes a millisecond or so."""


@dataclass(frozen=True)
class Regressors:
    """OLS on columns of one matrix: `values` for statsmodels, `bounds` for the tolerances."""

    values: Matrix
    bounds: BoundedMatrix
    intercept: bool = False

    def fit_ols(self, support: Sequence[int], y: Vector) -> Any:
        """Regress y on `support`. statsmodels does not accept a model with no columns."""
        n = len(y)
        design = np.column_stack([self.values[:, support], np.ones((n, int(self.intercept)))])
        if design.size:
            return OLS(y, design, hasconst=self.intercept).fit(method="qr")
        bic = -2 * scipy.stats.norm.logpdf(y, scale=math.sqrt(y @ y / n)).sum() if y.any() else None
        return SimpleNamespace(params=np.empty(0), fittedvalues=0 * y, ssr=y @ y, bic=bic)


def run_checks(context: Context) -> list[Check]:
    """Check the three kinds of path, and the coefficients, in every stage."""
    features = Check("statsmodels", "EBIC on feature paths")
    scales = Check("statsmodels", "EBIC on scale paths")
    pairs = Check("statsmodels", "EBIC on graph paths")
    coef = Check("statsmodels", f"coefficients by {context.fit.options.refit.upper()}")

    options, data = context.fit.options, context.search.data
    covariates = Regressors(data.X.values, data.X, options.intercept)
    for bounds in context.stages:
        targets = bounds.targets
        models = [(j, *m) for j, p in enumerate(bounds.stage.paths) for m in _iter_models(p)]
        for j, support, reported in _sample_items(models, features):
            y, error = targets.values[:, j], targets.errors[j]
            ebic = _compute_ebic(covariates, support, y, error, context.search.p, options)
            features.compare_absolute(reported, *ebic)
        _check_graph(bounds, options, scales, pairs)
        _check_coefficients(context, bounds, covariates, coef)
    return [features, scales, pairs, coef]


def _sample_items[T](items: Sequence[T], check: Check, fits_per_item: int = 1) -> Sequence[T]:
    """Return `items`, or if they need too many fits an evenly spaced sample, and note that."""
    sample_size = MAX_SAMPLED_FITS // fits_per_item
    if len(items) <= sample_size:
        return items
    check.note = f"{check.name}: sampled evenly, with about {MAX_SAMPLED_FITS} fits in a stage."
    return [items[index] for index in np.linspace(0, len(items) - 1, sample_size, dtype=int)]


def _compute_extra_penalty(n: int, p: int, k: int, options: Options) -> float:
    """Return what EBIC adds to BIC, independently of the core's criterion."""
    gamma = options.gamma
    if gamma == "auto":
        gamma = max(0.0, 1 - math.log(n, p) / 2.1) if p > 1 else 0.0
    if options.penalty == "linear":
        return 2 * gamma * k * math.log(p)
    return 2 * gamma * math.fsum(math.log((p - i) / (i + 1)) for i in range(k))


def _iter_models(path: Path[Any]) -> Iterator[tuple[tuple[Any, ...], list[float]]]:
    """Yield each model that the path evaluated, with its reported EBIC values."""
    proposed = tuple(step.choice.candidate for step in path.steps)
    for k in range(len(proposed) + 1):
        before = [step.ebic_before for step in path.steps[k : k + 1]]
        after = [step.ebic_after for step in path.steps[k - 1 : k] if k]
        perfect = path.stop is Stop.PERFECT_FIT and k == len(proposed)
        if (values := [v for v in before + after if v is not None]) and not perfect:
            yield proposed[:k], values


def _compute_ebic(
    columns: Regressors, support: Support, y: Vector, y_error: float, p: int, options: Options
) -> tuple[float, float]:
    """Return statsmodels' BIC - n(1 + ln 2π) + 2γM, less ln n for an intercept, and its bound."""
    n = len(y)
    constant = n * (1 + math.log(2 * math.pi)) + columns.intercept * math.log(n)
    ebic = columns.fit_ols(support, y).bic - constant
    ebic += _compute_extra_penalty(n, p, len(support), options)
    relative_error = columns.bounds.fit_vector(support, y, y_error).relative_error
    return ebic, _bound_ebic_error(ebic, n, relative_error, columns.bounds)


def _check_graph(bounds: StageBounds, options: Options, scales: Check, pairs: Check) -> None:
    """Check the paths of step 4.2, then the pooled regression as the sum of its m parts."""
    graph, U = bounds.stage.graph, bounds.estimates.ols_residuals.standardise_columns()
    columns, n, m = Regressors(U.values, U), len(U.values), len(graph.scales)
    if m != len(U.errors) - len(bounds.stage.exact):
        return  # There are fewer than two nodes, or the judge reports the missing scales.
    models = [(s.response, *model) for s in graph.scales for model in _iter_models(s.path)]
    for j, support, reported in _sample_items(models, scales):
        ebic = _compute_ebic(columns, support, U.values[:, j], U.errors[j], m - 1, options)
        scales.compare_absolute(reported, *ebic)

    # Every part is needed for every EBIC. Outside the sample, a part is the judge's QR fit.
    proposed = [step.choice.candidate for step in graph.path.steps]
    sampled = set(
        _sample_items([s.response for s in graph.scales], pairs, 2 + 2 * len(proposed) // max(m, 1))
    )

    def fit_node(j: int, others: Sequence[int]) -> tuple[float, float]:
        fit = U.fit_vector(others, U.values[:, j], U.errors[j])
        rss = columns.fit_ols(others, U.values[:, j]).ssr if j in sampled else fit.norm**2
        return rss, fit.relative_error

    variances = {s.response: fit_node(s.response, s.path.selected) for s in graph.scales}
    neighbours: dict[int, list[int]] = {j: [] for j in variances}
    node_rss, node_errors = np.zeros((2, len(U.errors)))
    for edges, reported in _iter_models(graph.path):
        for j, k in (edges[-1], edges[-1][::-1]) if edges else ():
            neighbours[j].append(k)
        for j in edges[-1] if edges else variances:
            rss, error = fit_node(j, neighbours[j])
            node_rss[j], node_errors[j] = n * rss / variances[j][0], error + variances[j][1]
        size, k = n * m, 2 * len(edges)
        pooled_ebic = size * math.log(node_rss.sum() / size) + k * math.log(size)
        pooled_ebic += _compute_extra_penalty(size, m * (m - 1), k, options)
        bound = _bound_ebic_error(pooled_ebic, size, node_errors.max(), U)
        pairs.compare_absolute(reported, pooled_ebic, bound)


def _check_coefficients(
    context: Context, bounds: StageBounds, covariates: Regressors, check: Check
) -> None:
    """Compare with OLS, or for the responses that step 6 weights, with GLS."""
    stage, data = bounds.stage, context.search.data
    weighted = {j for edge in stage.edges for j in edge if context.fit.options.refit == "gls"}
    betas = {
        j: covariates.fit_ols(stage.supports[j], data.Y.values[:, j]).params[
            : len(stage.supports[j])
        ]
        for j in _sample_items([j for j in range(context.search.q) if j not in weighted], check)
    }
    try:
        betas |= _refit_stacked(stage, sorted(weighted), data.X.values, data.Y.values)
    except _GlsSkipped as reason:
        check.note = f"GLS skipped, as {reason}."
    (rows, columns), entries = bounds.estimates.coef_index, bounds.estimates.coef_entries
    reported = replace(entries, value=stage.coef[rows, columns])
    for j, beta in betas.items():
        x_sd = data.data.x_sd[rows[columns == j]]
        check.compare_bounded(beta / x_sd, reported.select_entries(columns == j))


def _bound_ebic_error(ebic: float, n: int, relative_error: float, columns: BoundedMatrix) -> float:
    """Bound the error of n ln(‖r‖²/n) + ..., given the relative error of ‖r‖."""
    return 2 * n * relative_error + columns.relative_error * (abs(ebic) + n)


class _GlsSkipped(Exception):
    """The stacked system cannot be solved. The message gives the reason."""


def _refit_stacked(stage: Stage, responses: list[int], X: Matrix, Y: Matrix) -> dict[int, Vector]:
    """Return the coefficients of `responses` by GLS on the stacked system.

    The stacked errors have covariance Σ ⊗ I. Rotating the responses by Σ's eigenvectors makes
    it diagonal, which avoids a matrix of (nq)² entries.
    """
    unknowns = [(i, j) for j in responses for i in stage.supports[j]]
    if not unknowns:
        return {}
    if len(X) * len(responses) * len(unknowns) > MAX_STACKED_ENTRIES:
        raise _GlsSkipped(f"the stacked system has over {MAX_STACKED_ENTRIES:,} entries")
    root = np.sqrt(stage.precision.diagonal()[responses])
    omega = stage.precision[np.ix_(responses, responses)] / np.outer(root, root)
    eigenvalues, V = scipy.linalg.eigh(omega)
    if eigenvalues[0] <= 0:
        raise _GlsSkipped("the precision matrix is not positive definite")
    rotation = dict(zip(responses, root[:, None] * V, strict=True))
    design = np.column_stack([np.kron(rotation[j], X[:, i]) for i, j in unknowns])
    stacked = ((Y[:, responses] * root) @ V).ravel(order="F")
    scale = compute_column_scales(design)
    model = GLS(stacked, design / scale, np.repeat(1 / eigenvalues, len(X)), hasconst=False)
    beta, owners = model.fit(method="qr").params / scale, np.transpose(unknowns)[1]
    return {j: beta[owners == j] for j in responses}
