"""The core's result, with the adjustment and the transform that its estimates refer to."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.core.results import FitResult, Stage
from tascs_ref.kernels.columns import centre_columns
from tascs_ref.preprocessing.transforms import Transform
from tascs_ref.preprocessing.variables import (
    Variable,
    Variables,
    encode_variables,
    list_terms,
    validate_variables,
)
from tascs_ref.validation.labels import Names, match_labels
from tascs_ref.validation.matrices import (
    MATCH_BY_POSITION,
    LabelledMatrix,
    validate_data,
    validate_matrix,
    validate_new_covariates,
)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The variables that are in every model.

    Attributes:
        variables: Their names and levels.
        rank: The d of rule 8. The method ran with n - d in place of n.
        stage_coefs: For each stage, the (w, q) coefficients of `Fit.adjustment_terms`.
    """

    variables: tuple[Variable, ...]
    rank: int
    stage_coefs: tuple[Matrix, ...]

    @property
    def coef(self) -> Matrix:
        """The (w, q) coefficients of the last stage."""
        return self.stage_coefs[-1]


@dataclass(frozen=True, eq=False, repr=False)
class PreprocessedFit(FitResult):
    """A fit of T(Y) = 1a' + WΓ + XB + E.

    Attributes:
        adjustment: W's variables and Γ, or None.
        transform: T, or None. The estimates are on its scale.
    """

    adjustment: Adjustment | None = None
    transform: Transform | None = None

    @property
    def adjustment_terms(self) -> list[str]:
        """The names of the rows of `adjustment.coef`, such as "age" and "sex=M"."""
        variables = self.adjustment.variables if self.adjustment else ()
        return list_terms(variables, self.options.intercept)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stages, first to last."""
        stages = super().stages
        if self.adjustment is None and self.transform is None:
            return stages
        summaries = self.n, self.x_sd, self.y_sd
        # The `predict` of a plain `Stage` would ignore W and T.
        return tuple(
            PreprocessedFit(
                **vars(FitResult.of(stages[:t], replace(self.options, stages=t), *summaries)),
                adjustment=self.adjustment
                and replace(self.adjustment, stage_coefs=self.adjustment.stage_coefs[:t]),
                transform=self.transform,
            )
            for t in range(1, len(stages) + 1)
        )

    def predict(self, X: ArrayLike, adjust: Variables | None = None) -> Matrix:
        """Return the (rows, q) predictions, in the data's units: a transform is inverted.

        Columns of a data frame are matched by name, and only the selected covariates are needed.
        An adjusted fit needs the new rows' `adjust`.
        """
        predictions = self._predict_linear(X, adjust)
        return self.transform.restore_units(predictions) if self.transform else predictions

    def score(self, X: ArrayLike, Y: ArrayLike, adjust: Variables | None = None) -> Vector:
        """Return each response's R², on the scale of the transform. It is NaN for a constant."""
        y, q = validate_data(X, Y)[1], len(self.intercept)
        if y.columns and self.names.responses and y.columns != self.names.responses:
            subject = "the columns of Y to the responses of the fit"
            order = match_labels(self.names.responses, y.columns, subject, MATCH_BY_POSITION)
            y = replace(y, values=y.values[:, order], columns=self.names.responses)
        if y.values.shape[1] != q:
            raise InvalidData(f"Y has {y.values.shape[1]} columns but the fit has {q} responses")
        observed = (self.transform.transform_responses(y) if self.transform else y).values
        errors = observed - self._predict_linear(X, adjust, y.rows)
        return compute_r2(
            *(np.square(A).sum(axis=0) for A in (errors, centre_columns(observed)[0]))
        )

    def encode_adjustment(self, adjust: Variables | None, x: LabelledMatrix) -> Matrix:
        """Return W for the rows of `x`, with the levels of this fit."""
        variables = self.adjustment.variables if self.adjustment else ()
        if adjust is None:
            if variables:
                names = ", ".join(repr(variable.name) for variable in variables)
                raise InvalidOption(f"the fit is adjusted for {names}, so it needs adjust=")
            return np.empty((len(x.values), 0))
        if self.adjustment is None:
            raise InvalidOption("adjust cannot be given, because the fit is not adjusted")
        frame = validate_variables("adjust", adjust, len(x.values), x.rows)
        if not hasattr(adjust, "keys") and frame.shape[1] == len(variables):  # An unlabelled array.
            frame = frame.set_axis([variable.name for variable in variables], axis=1)
        return encode_variables(frame, variables, self.options.intercept)

    def _predict_linear(
        self, X: ArrayLike, adjust: Variables | None, rows: Sequence[Hashable] | None = None
    ) -> Matrix:
        """Return 1a' + WΓ + XB. `rows` are the row labels if X has none."""
        x, names, coef = validate_matrix("X", X), self.names.covariates, self.coef
        if names and x.columns is not None and names != x.columns:
            selected = {names[i] for support in self.supports for i in support}
            indices = [i for i, name in enumerate(names) if name in selected]
            names, coef = tuple(names[i] for i in indices), coef[indices]
        predictions = validate_new_covariates(X, Names(names), len(coef)) @ coef + self.intercept
        W = self.encode_adjustment(adjust, replace(x, rows=x.rows or rows))
        return np.asarray(predictions + (W @ self.adjustment.coef if self.adjustment else 0))


def compute_r2(error: Vector, baseline_error: Vector) -> Vector:
    """Return 1 - `error`/`baseline_error`, or NaN where `baseline_error` is zero."""
    return 1 - error / np.where(baseline_error > 0, baseline_error, np.nan)
