"""The precision with which numbers were written."""

import numpy as np

from tascs_ref.arrays import Matrix

MAX_DIGITS = 12


def estimate_resolution(values: Matrix) -> Matrix:
    """Return the unit of each value's last digit, given a column's decimals or significant digits.

    A value such as 1.50 is written 1.5, so the count of digits is the largest in its column.
    """
    leading_unit = 10 ** np.floor(np.log10(np.where(values == 0, 1, np.abs(values))))
    unit = leading_unit * 10.0**-MAX_DIGITS
    for digits in reversed(range(MAX_DIGITS)):
        trial = leading_unit * 10.0**-digits
        is_multiple = np.abs(values / trial - np.round(values / trial)) < 10.0 ** (digits - 14)
        unit = np.where(is_multiple, trial, unit)
    by_digits = np.where(values == 0, 0, leading_unit * (unit / leading_unit).min(axis=0))
    return np.minimum(np.maximum(unit.min(axis=0), by_digits), 1)
