"""The public `Fit`: the core's result with text reports, plots, conversions and serialization.

Each method imports its library when called, so that `import tascs_ref` is fast.
"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from tascs_ref.analysis import explanation, summary
from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.core.features import select_covariates
from tascs_ref.core.graph import select_edges
from tascs_ref.preprocessing.method import fit_preprocessed
from tascs_ref.preprocessing.transforms import TransformName
from tascs_ref.preprocessing.variables import Variables
from tascs_ref.validation.options import DEFAULTS, Gamma, Options, Penalty, Refit
from tascs_ref.validation.selectors import FeatureSelector, GraphSelector

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

    from tascs_ref.analysis.frames import Frames


class Fit(AssessedFit):
    """A fit of TASCs."""

    @property
    def flags(self) -> tuple[str, ...]:
        """Warnings about paths that EBIC did not stop, and about exact responses."""
        return summary.list_flags(self)

    def summary(self) -> str:
        """Return the selected effects and edges as text tables, and any evidence."""
        return summary.format_summary(self)

    def explain(self, response: int | str, covariate: int | str) -> str:
        """Explain why a covariate was or was not selected. Each is a name or a 0-based index."""
        return explanation.explain_selection(self, response, covariate)

    def to_frames(self) -> Frames:
        """Return the estimates as labelled data frames."""
        from tascs_ref.analysis.frames import Frames

        return Frames.of(self)

    def to_networkx(self) -> nx.Graph[str]:
        """Return the network. Edges have `partial_correlation` and `weight`, its magnitude."""
        from tascs_ref.analysis.network import build_graph

        return build_graph(self)

    def plot_network(self, ax: Axes | None = None, *, threshold: float | None = None) -> Axes:
        """Draw the edges with |partial correlation| ≥ `threshold`, in a force-directed layout.

        By default, it draws the strongest edges: at most two for each response, and 100 in all.
        """
        from tascs_ref.analysis.plots.network import lay_out_network, plot_network

        return plot_network(self, lay_out_network(self, threshold), ax)

    def plot_coefficients(self, ax: Axes | None = None) -> Axes:
        """Draw the standardised coefficients of the selected covariates."""
        from tascs_ref.analysis.plots.coefficients import plot_coefficients

        return plot_coefficients(self, ax)

    def plot_ebic(self, response: int | str | None = None, ax: Axes | None = None) -> Axes:
        """Draw EBIC along each stage's path: for one response, or by default for the graph."""
        from tascs_ref.analysis.plots.ebic import plot_ebic

        return plot_ebic(self, response, ax)

    def save(self, path: Path | str, *, force: bool = False) -> None:
        """Write the fit and its trace as JSON, for `load`. `force` allows overwriting."""
        from tascs_ref.analysis.serialization import encode_fit
        from tascs_ref.files.writing import write_file

        write_file(path, encode_fit(self), force)

    def __repr__(self) -> str:
        return "\n".join([f"<Fit: {summary.format_counts(self)}>", *summary.list_warnings(self)])

    def _repr_html_(self) -> str:
        from tascs_ref.analysis.html import render_summary_html

        return render_summary_html(self)


def load(path: Path | str) -> Fit:
    """Read a fit that `Fit.save` wrote, or the output directory of `tascs-ref fit --out`."""
    from tascs_ref.analysis.serialization import read_fit

    return Fit(**vars(read_fit(Path(path, "fit.json") if Path(path).is_dir() else path)))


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
    adjust: Variables | None = None,
    transform: TransformName | None = None,
    feature_selector: FeatureSelector = select_covariates,
    graph_selector: GraphSelector = select_edges,
) -> Fit:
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
        adjust: Variables that are in every model and are never selected, such as batch or sex:
            a data frame, a mapping from names to columns, an array, or one column. A text or
            categorical column stands for its indicators.
        transform: "rank-normal" or "log" fits that transform of each response. The estimates are
            then on its scale, and `predict` inverts it.
        feature_selector: A function that replaces step 2.
        graph_selector: A function that replaces step 4.

    Raises:
        InvalidOption: An option is outside its range.
        InvalidData: X, Y or `adjust` has an invalid shape, label or value.
        DependentResponses: The precision matrix is undefined.

    Examples:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> batch = np.repeat(["a", "b"], 50)
        >>> X, y = rng.normal(size=(100, 50)), rng.normal(size=100)
        >>> X[:, 3] += 4 * (batch == "b")
        >>> y += X[:, 7] + 4 * (batch == "b")
        >>> fit(X, y, gamma=1).supports, fit(X, y, gamma=1, adjust=batch).supports
        (((3, 7),), ((7,),))
    """
    options = Options(gamma, penalty, stages, refit, max_features, intercept)
    result = fit_preprocessed(
        X,
        Y,
        adjust=adjust,
        transform=transform,
        feature_selector=feature_selector,
        graph_selector=graph_selector,
        **asdict(options),
    )
    return Fit(**vars(result))
