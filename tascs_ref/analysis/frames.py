"""A fit as pandas objects."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tascs_ref.analysis import tables
from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.analysis.names import list_covariate_names, list_response_names


@dataclass(frozen=True, eq=False)
class Frames:
    """The estimates, labelled with the data's names, or x0, x1, ... and y0, y1, ...

    Attributes:
        coef: Covariates in rows, responses in columns.
        intercept: One value for each response.
        precision: Responses in rows and columns.
        effects: A row for each selected effect. With evidence, it has the selection `frequency`.
        edges: The same for each edge.
        responses: A row for each response. With evidence, it has `held_out_r2`.
        adjustment: The coefficients of the adjustment terms, in rows. It is empty without `adjust`.
    """

    coef: pd.DataFrame
    intercept: pd.Series[float]
    precision: pd.DataFrame
    effects: pd.DataFrame
    edges: pd.DataFrame
    responses: pd.DataFrame = field(default_factory=pd.DataFrame)
    adjustment: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of(cls, fit: AssessedFit) -> Frames:
        """Return copies of the estimates of `fit`."""
        covariates, responses = list_covariate_names(fit), list_response_names(fit)
        adjustment_coef = fit.adjustment.coef if fit.adjustment else None
        return cls(
            pd.DataFrame(fit.coef, covariates, responses, copy=True),
            pd.Series(fit.intercept, responses, name="intercept", copy=True),
            pd.DataFrame(fit.precision, responses, responses, copy=True),
            _convert_to_frame(tables.build_effect_table(fit)),
            _convert_to_frame(tables.build_edge_table(fit)),
            _convert_to_frame(tables.build_response_table(fit)),
            pd.DataFrame(adjustment_coef, fit.adjustment_terms, responses, float, copy=True),
        )


def _convert_to_frame(table: tables.Table[Any]) -> pd.DataFrame:
    return pd.DataFrame(table.cells, columns=table.column_names)
