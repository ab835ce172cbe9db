"""The data check: values that are valid numbers, but are unlikely to be measurements of samples.

Its rules are ours, not the paper's. The commands run it before fitting; `tascs_ref.fit` does not.
"""

import math
from collections.abc import Callable, Collection, Iterable

import numpy as np
import pandas as pd

from tascs_ref.core.errors import InvalidData
from tascs_ref.data_check.codes import find_missing_codes
from tascs_ref.data_check.responses import find_constant_sum, find_rare_duplicates, find_symmetry
from tascs_ref.data_check.samples import (
    find_extreme_samples,
    find_repeats,
    find_summaries,
    find_total_row,
)

MAX_SAMPLED_CELLS, MIN_SAMPLED_COLUMNS = 100_000, 20
"""The checks of whole samples use evenly spaced columns of a large table."""


def check_data(
    x: pd.DataFrame,
    y: pd.DataFrame,
    fitted_y: pd.DataFrame,
    adjust: pd.DataFrame,
    sample_names: Iterable[str],
    allowed: Collection[str] = (),
    transposed: Iterable[pd.DataFrame] = (),
) -> None:
    """Raise for the first problem that is not in `allowed`.

    `fitted_y` is `y` after --top-y. `transposed` has the tables whose columns were a file's rows.
    """
    names = np.array(list(sample_names))
    column_count = max(MAX_SAMPLED_CELLS // len(y), MIN_SAMPLED_COLUMNS)
    tables = {
        name: frame.to_numpy()[:, :: math.ceil(frame.shape[1] / column_count)]
        for name, frame in {"X": x, "Y": y}.items()
        if not frame.empty
    }
    # One fault can show as several, so the most specific check is first.
    checks: dict[str, Callable[[], str | None]] = {
        "symmetric": lambda: find_symmetry(x, y),
        "summary": lambda: (
            find_summaries(list(tables.values()), names) or find_total_row(transposed)
        ),
        "code": lambda: find_missing_codes([x, y, adjust.select_dtypes("number")], names),
        "extreme": lambda: find_extreme_samples(tables, names),
        "repeats": lambda: find_repeats(np.hstack(list(tables.values())), names),
        "rare": lambda: find_rare_duplicates(fitted_y),
        "constant-sum": lambda: find_constant_sum(fitted_y),
    }
    with np.errstate(all="ignore"):  # Rule 0.1 refuses the values that overflow here.
        for kind, find_problem in checks.items():
            if kind not in allowed and (problem := find_problem()):
                raise InvalidData(f"{problem} To fit the data as they are, pass --allow {kind}.")
