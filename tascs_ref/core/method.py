"""The whole method: `fit`, one stage, and the targets that link a stage to the next (step 7)."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tascs_ref.arrays import Edge, Matrix
from tascs_ref.core.errors import DependentResponses
from tascs_ref.core.features import select_covariates
from tascs_ref.core.gls import refit_gls
from tascs_ref.core.graph import list_neighbours, select_edges
from tascs_ref.core.precision import estimate_precision
from tascs_ref.core.prepare import PreparedData, prepare_data
from tascs_ref.core.regression import compute_residuals, find_exact_responses, regress_responses
from tascs_ref.core.results import FitResult, Stage, convert_to_data_units
from tascs_ref.kernels.columns import scale_columns
from tascs_ref.kernels.least_squares import solve_least_squares
from tascs_ref.validation.matrices import validate_data
from tascs_ref.validation.options import DEFAULTS, Gamma, Options, Penalty, Refit
from tascs_ref.validation.selectors import FeatureSelector, GraphSelector, ValidatedSelectors


def fit(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    gamma: Gamma = DEFAULTS.gamma,
    penalty: Penalty = DEFAULTS.penalty,
    stages: int = DEFAULTS.stages,
    refit: Refit = DEFAULTS.refit,
    max_features: int | None = DEFAULTS.max_features,
    intercept: bool = DEFAULTS.intercept,
    feature_selector: FeatureSelector = select_covariates,
    graph_selector: GraphSelector = select_edges,
) -> FitResult:
    """Find the nonzeros of B, and of the precision matrix of E, in Y = XB + E.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses, or (n,) for one. Rows of data frames are matched by label.
        gamma: The EBIC weight γ ≥ 0. The default, "auto", favours power, and admits a false
            covariate in roughly one response in five; 1 is stricter.
        penalty: "linear" (default) adds 2γ k ln p for k columns, "binomial" 2γ ln C(p, k).
        stages: The number of stages. The default, 2, is the paper's.
        refit: "ols" (default) is the paper's. "gls" weights the fit by the precision matrix.
        max_features: The most covariates for one response, instead of the default n/2.
        intercept: Whether to fit an intercept (default: yes).
        feature_selector: A function that replaces step 2.
        graph_selector: A function that replaces step 4.

    Raises:
        InvalidOption: An option is outside its range.
        InvalidData: X or Y has an invalid shape, label or value.
        DependentResponses: The precision matrix is undefined.

    Examples:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> X, E = rng.normal(size=(100, 50)), rng.normal(size=(100, 2))
        >>> Y = 3 * X[:, [7, 21]] + E @ [[1, 0.8], [0, 0.6]]
        >>> result = fit(X, Y, gamma=1)
        >>> result.supports, result.edges
        (((7,), (21,)), ((0, 1),))
    """
    options = Options(gamma, penalty, stages, refit, max_features, intercept)
    selectors = ValidatedSelectors(feature_selector, graph_selector)
    data = prepare_data(*validate_data(X, Y), options.intercept)

    try:
        stage, Z = run_stage(data, data.Y, options, selectors)
        history = [stage]
        while len(history) < options.stages:
            targets = compute_conditional_targets(data.Y, Z, stage.edges)
            stage, Z = run_stage(data, targets, options, selectors)
            history.append(stage)
    except DependentResponses as error:  # Raise it again with the responses' names.
        raise DependentResponses(error.responses, error.evidence, data.names.responses) from None
    return FitResult.of(history, options, len(data.X), data.x_sd, data.y_sd)


def run_stage(
    data: PreparedData, targets: Matrix, options: Options, selectors: ValidatedSelectors
) -> tuple[Stage, Matrix]:
    """Run steps 2 to 6. Return the stage, and the residuals Z (n, q) that step 7 uses."""
    X, Y = data.X, data.Y

    # Step 2: select covariates for each target, by default with `features.select_covariates`.
    paths = selectors.select_covariates(X, targets, options)
    supports = [path.selected for path in paths]

    # Step 3: regress the responses, never the targets, on their supports.
    betas = regress_responses(X, Y, supports)
    Z = compute_residuals(X, Y, supports, betas)
    exact = find_exact_responses(Y, Z)
    Z[:, exact] = 0  # A zero column takes no part in steps 4 and 5.

    # Step 4: select the graph of the residuals, by default with `graph.select_edges`.
    graph = selectors.select_edges(Z, options)

    # Step 5: estimate the precision matrix on that graph.
    precision = estimate_precision(Z, graph.edges)

    # Step 6: optionally refit B and Z. The graph and the precision matrix do not change.
    if options.refit == "gls":
        betas = refit_gls(X, Y, supports, betas, precision)
        Z[:, ~exact] = compute_residuals(X, Y, supports, betas)[:, ~exact]

    coef, intercept = convert_to_data_units(data, supports, betas)
    return Stage(coef, intercept, precision, paths, graph, data.names), Z


def compute_conditional_targets(Y: Matrix, Z: Matrix, edges: Sequence[Edge]) -> Matrix:
    """Step 7: return ŷ_j = y_j - Z(t_j)ξ̂_j, where ξ̂_j fits z_j on its neighbours' residuals."""
    U = scale_columns(Z)  # The fitted values are the same, and the solver needs a common scale.
    targets = Y.copy(order="F")
    for j, t in enumerate(list_neighbours(Y.shape[1], edges)):
        targets[:, j] -= U[:, t] @ solve_least_squares(U[:, t], Z[:, j])
    return targets
