"""The results of a stage and of a whole fit."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Edge, Matrix, Support, Vector
from tascs_ref.core.prepare import PreparedData
from tascs_ref.core.trace import Graph, Path
from tascs_ref.validation.labels import Names
from tascs_ref.validation.matrices import validate_new_covariates
from tascs_ref.validation.options import Options


def convert_to_data_units(
    data: PreparedData, supports: Sequence[Support], betas: Sequence[Vector]
) -> tuple[Matrix, Vector]:
    """Return B̂ (p, q) for the unscaled covariates, zero off the supports, and ȳ - x̄'B̂."""
    coef, intercept = np.zeros((len(data.x_sd), len(supports))), data.y_mean.copy()
    for j, (s, beta) in enumerate(zip(map(list, supports), betas, strict=True)):
        coef[s, j] = unscaled = beta / data.x_sd[s]
        intercept[j] -= data.x_mean[s] @ unscaled
    return coef, intercept


@dataclass(frozen=True, eq=False, repr=False)
class Stage:
    """The estimates after one stage, in the data's units, and the trace of its decisions.

    Attributes:
        coef: (p, q) B̂, exactly zero off the supports.
        intercept: (q,) the intercepts, zero if none was fitted.
        precision: (q, q) Ω̂, exactly zero off the graph, and ∞ on an exact response's diagonal.
        paths: The covariate selection of each response.
        graph: The graph selection.
        names: The names of the covariates and responses.
    """

    coef: Matrix
    intercept: Vector
    precision: Matrix
    paths: tuple[Path[int], ...]
    graph: Graph
    names: Names

    def __post_init__(self) -> None:
        for array in self.coef, self.intercept, self.precision:
            array.flags.writeable = False

    @property
    def supports(self) -> tuple[Support, ...]:
        """For each response, the 0-based indices of its covariates, in order of entry."""
        return tuple(path.selected for path in self.paths)

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The pairs (j, k) of response indices, j < k, in order of entry."""
        return self.graph.edges

    @property
    def exact(self) -> tuple[int, ...]:
        """The responses that their covariates explain fully. They take no part in the graph."""
        return tuple(np.flatnonzero(np.isinf(self.precision.diagonal())).tolist())

    @property
    def partial_correlations(self) -> tuple[float, ...]:
        """-ω_jk / √(ω_jj ω_kk) for each of `edges`."""
        root = np.sqrt(self.precision.diagonal())
        return tuple(float(-self.precision[j, k] / root[j] / root[k]) for j, k in self.edges)

    def predict(self, X: ArrayLike) -> Matrix:
        """Return the (rows, q) predictions. Columns of a data frame are matched by name."""
        values = validate_new_covariates(X, self.names, len(self.coef))
        return np.asarray(values @ self.coef + self.intercept)

    def __repr__(self) -> str:
        effect_count = sum(map(len, self.supports))
        return f"<{type(self).__name__}: effects={effect_count}, edges={len(self.edges)}>"


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Stage):
    """The last stage of a fit, with the stages before it.

    Attributes:
        earlier_stages: Every stage but the last.
        options: The options of the fit.
        n: The number of samples.
        x_sd: (p,) each covariate's root mean square after rule 0.3, which is 0 for a constant.
        y_sd: (q,) the same for the responses.
    """

    earlier_stages: tuple[Stage, ...]
    options: Options
    n: int
    x_sd: Vector
    y_sd: Vector

    @classmethod
    def of(
        cls, stages: Sequence[Stage], options: Options, n: int, x_sd: Vector, y_sd: Vector
    ) -> Self:
        """Create the result of `stages`, first to last."""
        last_stage = [getattr(stages[-1], field.name) for field in fields(Stage)]
        return cls(*last_stage, tuple(stages[:-1]), options, n, x_sd, y_sd)  # type: ignore[call-arg]

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stages, first to last."""
        return *self.earlier_stages, Stage(*(getattr(self, field.name) for field in fields(Stage)))

    @property
    def constant(self) -> tuple[int, ...]:
        """The indices of the constant covariates, which were never eligible."""
        return tuple(np.flatnonzero(self.x_sd == 0).tolist())
