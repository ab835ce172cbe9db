"""The six options of the method: their defaults and their allowed values."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from tascs_ref.validation.fields import is_integer_at_least, validate_field, validate_literal
from tascs_ref.validation.limits import check_stage_count

type Gamma = float | Literal["auto"]
# Not `type` statements: `typing.get_args` and Typer do not see through those.
Penalty = Literal["linear", "binomial"]
Refit = Literal["ols", "gls"]


@dataclass(frozen=True)
class Options:
    """The options of `tascs_ref.fit`, which documents them."""

    gamma: Gamma = "auto"
    penalty: Penalty = "linear"
    stages: int = 2
    refit: Refit = "ols"
    max_features: int | None = None
    intercept: bool = True

    def __post_init__(self) -> None:
        if not (isinstance(self.gamma, str) and self.gamma == "auto"):
            is_valid = _is_nonnegative_real(self.gamma)
            validate_field(self, "gamma", is_valid, "'auto' or a finite number >= 0", float)
        if self.max_features is not None:
            is_valid = is_integer_at_least(self.max_features, 0)
            validate_field(self, "max_features", is_valid, "None or an integer >= 0", int)
        validate_literal(self, "penalty", Penalty)
        validate_field(self, "stages", is_integer_at_least(self.stages, 1), "an integer >= 1", int)
        check_stage_count(self.stages)
        validate_literal(self, "refit", Refit)
        is_valid = isinstance(self.intercept, bool | np.bool_)
        validate_field(self, "intercept", is_valid, "True or False", bool)


def _is_nonnegative_real(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf


DEFAULTS = Options()
"""The defaults that every interface uses."""
