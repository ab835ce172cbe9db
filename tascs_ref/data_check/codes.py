"""The check for missing-value codes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tascs_ref.arrays import Matrix
from tascs_ref.validation.labels import format_labels

REPEATED_DIGITS = [int(digit * count) for digit in "789" for count in range(3, 9)]
CODES = [
    *(
        sign * code
        for sign in (-1, 1)
        for code in [9, 99, 99.9, 99.99, 999.9, 999.99, 9999.9, *REPEATED_DIGITS]
    ),
    *(-1, -7, -8, -77, -88, -999.25),
]


def find_missing_codes(frames: Sequence[pd.DataFrame], names: NDArray[np.str_]) -> str | None:
    """Find one of `CODES` that is isolated from the other values of its column."""
    is_affected, columns, codes = np.zeros(len(names), bool), [], set()
    for frame in frames:
        values = frame.to_numpy(float)
        for sign in -1, 1:
            for code, indices in _find_isolated_codes(values, sign).items():
                codes.add(f"{code:.10g}")
                columns += frame.columns[indices].tolist()
                is_affected |= (values[:, indices] == code).any(axis=1)
    if not codes:
        return None
    return (
        f"{' and '.join(sorted(codes))} looks like a missing-value code: it is isolated from the "
        f"other values of {format_labels(columns, 10)}, in the samples "
        f"{format_labels(names[is_affected].tolist())}. "
        f"To drop them, pass --na-values={','.join(sorted(codes))} --missing drop."
    )


def _find_isolated_codes(values: Matrix, sign: int) -> dict[float, NDArray[np.intp]]:
    """Return the columns in which each code is an isolated minimum (`sign` -1) or maximum (1)."""
    extreme = values.max(axis=0) if sign > 0 else values.min(axis=0)
    codes = [code for code in CODES if code * sign > 0 and code in extreme]
    if not codes:
        return {}
    values, extreme = sign * values, sign * extreme  # The code is now a positive maximum.
    # A neighbouring code, as -8 is to -9, is not one of the other values.
    nearest = values.max(axis=0, where=values < 0.75 * extreme, initial=-np.inf)
    spread, is_extreme = nearest - values.min(axis=0), values == extreme
    is_integer = (values == values.round()).all(axis=0)
    is_isolated = (spread > 0) & (
        extreme - nearest >= np.where(is_integer, spread.clip(2), spread / 2)
    )
    if sign < 0:  # Or it is a column's only negative value, unless integers are signed.
        largest = -values.min(axis=0)  # -1, 0, 1 is a coding, unless other columns have 0, 1, 2.
        is_only_negative = (nearest <= 0) & ((largest > 1) | (is_integer & (2 in largest)))
        is_only_negative &= is_extreme.mean(axis=0) < 0.25
        is_isolated |= is_only_negative & ~(is_integer & (nearest[is_integer] > 0).any())

    found = {}
    for code in codes:
        is_code = is_isolated & (extreme == abs(code))
        # Skewed data isolate other values too. A code is more frequent than all those near it.
        is_rival = is_isolated & ~is_code & (np.abs(np.log(extreme / abs(code))) < 1.2)
        is_rival &= ~np.isin(sign * extreme, CODES)
        # 9, 777 and 888 are also ordinary counts, and -1 to -8 ordinary values of signed data.
        is_signed = -9 < code < 0 and ((extreme > 0) & ~is_code).any()
        chance_count = {9: 2, 777: 1, 888: 1}.get(int(code), int(is_signed))
        if is_extreme[:, is_code].sum() > is_rival.sum() + chance_count:
            found[code] = np.flatnonzero(is_code)
    return found
