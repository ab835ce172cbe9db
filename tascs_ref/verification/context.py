"""The input of every verifier: the data, the fit, and the rounding error bound of each value."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import InvalidData
from tascs_ref.core.results import FitResult, Stage
from tascs_ref.oracle.judging.stages import StageSearch
from tascs_ref.rounding.arithmetic import REFERENCE
from tascs_ref.rounding.columns import BoundedMatrix
from tascs_ref.rounding.estimates import BoundedEstimates, bound_targets
from tascs_ref.validation.matrices import validate_data


@dataclass(frozen=True)
class StageBounds:
    """A stage as it was reported, with error bounds.

    Attributes:
        stage: The stage.
        targets: The targets of step 2.
        estimates: The error bounds of its estimates, from its selections and precision matrix.
    """

    stage: Stage
    targets: BoundedMatrix
    estimates: BoundedEstimates


@dataclass(frozen=True)
class Context:
    """X and Y as given, and the fit to be checked."""

    X: Matrix
    Y: Matrix
    fit: FitResult
    search: StageSearch
    stages: tuple[StageBounds, ...]

    @classmethod
    def from_fit(cls, X: ArrayLike, Y: ArrayLike, fit: FitResult) -> Context:
        """Bound the error of every value that follows from the decisions of `fit`."""
        X, Y = (matrix.values for matrix in validate_data(X, Y))
        if (fit.n, *fit.coef.shape) != (*X.shape, Y.shape[1]):
            raise InvalidData(
                f"the fit has n, p, q = {fit.n, *fit.coef.shape}, "
                f"but the data have {*X.shape, Y.shape[1]}"
            )
        search = StageSearch.from_arrays(X, Y, fit.options, REFERENCE)
        data = search.data
        stages = []
        targets = data.Y
        for stage in fit.stages:
            ols = [data.fit_response(j, support) for j, support in enumerate(stage.supports)]
            estimates = BoundedEstimates(
                data, stage.supports, ols, stage.precision, fit.options.refit
            )
            stages.append(StageBounds(stage, targets, estimates))
            targets = bound_targets(data.Y, estimates.Z, stage.edges)
        return cls(X, Y, fit, search, tuple(stages))

    def centre_columns(self, A: Matrix) -> Matrix:
        """Subtract the mean twice, independently of the core, if the fit has an intercept."""
        if not self.fit.options.intercept:
            return A
        centred = A - A.mean(axis=0)
        refined: Matrix = centred - centred.mean(axis=0)
        return refined
