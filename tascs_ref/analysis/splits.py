"""Random splits and permutations that keep each group together, and errors on held-out rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tascs_ref.arrays import IndexArray, Matrix
from tascs_ref.core.errors import InvalidOption
from tascs_ref.core.thresholds import COLLINEARITY_RTOL, CONSTANT_RTOL, MIN_ROWS
from tascs_ref.preprocessing.method import Problem, subtract_effects
from tascs_ref.preprocessing.projection import Projection
from tascs_ref.preprocessing.results import PreprocessedFit
from tascs_ref.preprocessing.transforms import Transform, TransformName
from tascs_ref.preprocessing.variables import Variables, encode_groups
from tascs_ref.validation.labels import Names


@dataclass(frozen=True)
class Samples:
    """The rows to resample.

    Attributes:
        problem: X, the untransformed Y, and W.
        projection: The projection on W, and on the constant if the baseline model has one.
        groups: Each row's group, numbered from 0.
    """

    problem: Problem
    projection: Projection
    groups: IndexArray

    @classmethod
    def from_data(
        cls,
        X: ArrayLike,
        Y: ArrayLike,
        adjust: Variables | None,
        groups: Variables | None,
        options: dict[str, Any],
    ) -> Samples:
        """Validate and align the data. `options` are those of the method."""
        intercept = adjust is None or bool(options.get("intercept", True))
        problem = Problem.from_data(X, Y, adjust, None, intercept)
        codes = encode_groups(groups, len(problem.W), problem.x.rows)
        return cls(problem, Projection.from_matrix(problem.W, intercept), codes)

    @property
    def names(self) -> Names:
        """The names of the covariates and responses."""
        return Names(self.problem.x.columns, self.problem.y.columns)

    @cached_property
    def group_rows(self) -> list[IndexArray]:
        """The rows of each group."""
        return np.split(self.groups.argsort(kind="stable"), np.bincount(self.groups).cumsum()[:-1])

    def get_adjust_option(self, rows: IndexArray | slice) -> dict[str, Any]:
        """Return the keyword argument `adjust` for `rows`, or no argument if there is no W."""
        return {} if self.problem.variables is None else {"adjust": self.problem.W[rows]}

    def compute_adjusted_responses(self, transform: TransformName | None) -> Matrix:
        """Return Y after the transform, as its residuals on W if there is a W."""
        y = self.problem.y
        if transform is not None:
            y = Transform.from_responses(transform, y.values).transform_responses(y)
        return y.values if self.problem.variables is None else self.projection.compute_residuals(y)

    def count_training_groups(self, fraction: float) -> int:
        """Return the number of groups in a `fraction`, or raise if either side is too small."""
        sizes = np.sort(np.bincount(self.groups))
        count = round(fraction * len(sizes)) if 0 < fraction < 1 else 0
        if count == len(sizes) or sizes[:count].sum() < MIN_ROWS:
            unit = "rows" if len(sizes) == len(self.groups) else "groups"
            raise InvalidOption(
                f"fraction must select at least {MIN_ROWS} rows, and fewer than all "
                f"{len(sizes)} {unit}, not {fraction!r}"
            )
        return count

    def draw_split(self, rng: np.random.Generator, count: int) -> tuple[IndexArray, IndexArray]:
        """Return the rows of `count` random groups, and the other rows."""
        blocks = [self.group_rows[group] for group in rng.permutation(len(self.group_rows))]
        return np.concatenate(blocks[:count]), np.concatenate(blocks[count:])

    def draw_permutation(self, rng: np.random.Generator) -> IndexArray:
        """Return a row for each row, such that each group gets the rows of one random group.

        If the two groups differ in size, the rows are truncated or repeated.
        """
        permutation, group_rows = np.empty_like(self.groups), self.group_rows
        for rows, source in zip(group_rows, rng.permutation(len(group_rows)), strict=True):
            permutation[rows] = np.resize(rng.permutation(group_rows[source]), len(rows))
        return permutation

    def compute_errors(self, result: Any, train: IndexArray, test: IndexArray) -> Matrix:
        """Return (3, q): the test MSE of `result`, that of the baseline, and the support sizes."""
        y = self.problem.y
        if isinstance(result, PreprocessedFit) and result.transform:
            y = result.transform.transform_responses(y)
        coef = np.asarray(result.coef)
        remainder = subtract_effects(self.problem.x.values, y.values, coef)
        if self.problem.variables is None:
            intercept = getattr(result, "intercept", None)
            errors = remainder[test] - np.asarray(0 if intercept is None else intercept)
        else:
            errors = self._compute_baseline_errors(remainder, train, test)
        both = np.array([errors, self._compute_baseline_errors(y.values, train, test)])
        both[np.abs(both) <= CONSTANT_RTOL * np.abs(y.values).max(axis=0)] = 0  # Rounding errors.
        return np.vstack([np.square(both).mean(axis=1), np.count_nonzero(coef, axis=0)])

    def _compute_baseline_errors(self, Y: Matrix, train: IndexArray, test: IndexArray) -> Matrix:
        """Return the test errors of the least-squares fit of Y on the constant and W.

        What the training rows leave undetermined, such as the mean of a batch that has only test
        rows, is fitted on the test rows. It would otherwise dominate the errors of every method.
        """
        design = self.projection.design
        coef, _, rank, _ = np.linalg.lstsq(design[train], Y[train], COLLINEARITY_RTOL)
        errors: Matrix = Y[test] - design[test] @ coef
        if rank < design.shape[1]:
            R = np.linalg.qr(design[train], mode="r")
            undetermined = design[test] @ scipy.linalg.null_space(R, COLLINEARITY_RTOL)
            errors -= undetermined @ np.linalg.lstsq(undetermined, errors)[0]
        return errors
