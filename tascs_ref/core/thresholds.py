"""The tolerances and input limits of the definition. All are this project's, not the paper's."""

MIN_ROWS = 4
"""Rule 0.1. The smallest n that leaves room for a path of two covariates under both caps."""

MIN_MAGNITUDE, MAX_MAGNITUDE = 1e-100, 1e100
"""Rule 0.1. Bounds on a column's max|x|, within which no square or ratio overflows float64."""

CONSTANT_RTOL = 1e-13
"""Rule 0.2. Fewer than 1,000 floats lie in a range of this relative width."""

PERFECT_FIT_RTOL = 1e-10
"""Rules 2.1, 2.4 and 3. Below this ‖r‖/‖y‖, further steps would soon rank rounding errors."""

TIE_RTOL = 1e-10
"""Rules 2.2 and 4.4. Scores this close are tied, so that rounding errors do not decide."""

COLLINEARITY_RTOL = 1e-8
"""Rules 2.3 and 4.4. At this ‖(I - H)x‖/‖x‖, half of the column's digits have cancelled."""

MIN_VARIANCE_RATIO = 1e-8
"""Rules 4.2, 4.4 and 5. The fraction of a residual's variance that others must leave unexplained.

The precision matrix has entries near the reciprocal, and loses as many digits.
"""
