"""Checks for integer ids among the data. They would be fitted, and the rows paired wrongly."""

import shlex
from itertools import product

import numpy as np
import pandas as pd

from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import InvalidData
from tascs_ref.data_check.samples import MIN_ROWS


def check_first_column_is_data(source: str, name: str, values: Matrix) -> None:
    """Raise if the first column, `name`, holds distinct integers, and is unlike the others."""
    could_be_ids = list(map(_could_be_ids, values.T[:100]))
    if len(could_be_ids) > 1 and could_be_ids[0]:
        is_count_data = np.mean(could_be_ids[1:]) >= 0.5
        is_sorted = (np.diff(values[:, :100], axis=0) > 0).all(axis=0)
        if not is_count_data or (is_sorted[0] and is_sorted[1:].mean() < 0.5):
            raise InvalidData(
                f"{source}, column {name!r}: these integers could be ids or data. If they are "
                f"ids, pass --id-column {shlex.quote(name)}; if data, --id-column none."
            )


def check_no_shared_integers(
    x_source: str, y_source: str, x: pd.DataFrame, y: pd.DataFrame
) -> None:
    """Raise if a column of `x` and one of `y` hold nearly the same set of distinct integers."""
    x, y = (frame.loc[:, ~frame.columns.duplicated()] for frame in (x, y))
    same_names = x.columns.intersection(y.columns)[:10]
    x_sets, y_sets = (
        {
            name: set(column)
            for name in [*frame.columns[:5], *frame.columns[-5:], *same_names]
            if _could_be_ids(column := pd.to_numeric(frame[name], errors="coerce").to_numpy(float))
        }
        for frame in (x, y)
    )
    for x_name, y_name in product(x_sets, y_sets):
        if len(x_sets[x_name] & y_sets[y_name]) >= 0.9 * min(len(x), len(y)):
            names = map(shlex.quote, dict.fromkeys([x_name, y_name]))
            raise InvalidData(
                f"the columns {x_name!r} of {x_source} and {y_name!r} of {y_source} have the same "
                f"integers. If they are ids, pass --id-column {' --id-column '.join(names)}; "
                "if data, --id-column none."
            )


def _could_be_ids(column: Matrix) -> bool:
    is_integer = len(column) >= MIN_ROWS and (column == column.round()).all()
    return bool(is_integer and len(set(column)) >= 0.9 * len(column))
