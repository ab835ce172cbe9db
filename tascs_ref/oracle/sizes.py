"""The size of a case."""

import numpy as np

from tascs_ref.oracle.case import SIGNATURES, Case


def measure_axes(case: Case) -> dict[str, int]:
    """Return the length of each of the axes "n", "p" and "q" that the arrays of `case` have."""
    signature = SIGNATURES[case.function]
    return {
        axis: length
        for name in signature.arrays
        for axis, length in zip(signature.data[name], np.shape(case.data[name]), strict=False)
    }


def count_entries(case: Case) -> int:
    """Return the total number of entries in the arrays of `case`."""
    return sum(np.size(case.data[name]) for name in SIGNATURES[case.function].arrays)
