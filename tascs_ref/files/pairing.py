"""Matching the samples of two tables, by id or by position."""

from itertools import product

import numpy as np
import pandas as pd

from tascs_ref.core.errors import InvalidData
from tascs_ref.data_check.ids import check_no_shared_integers
from tascs_ref.files.cells import is_range_index
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.tables import ROW_NUMBERS, Table
from tascs_ref.validation.labels import format_labels


def pair_rows(
    x: Table, y: Table, options: ReadOptions, allow_extra_y: bool = False
) -> tuple[list[int], Table, str]:
    """Return the indices of the matched samples of `x`, `y` in that order, and a description."""
    by_position = options.match == "position" or not (options.match or _have_ids(x, y))
    if "none" not in options.id_column and (by_position or not options.id_column):
        frames = [t.data for t in (x, y)]
        if by_position and not options.match:  # One table's ids may be among the other's data.
            frames = [pd.concat([t.ids.filter(t.label_names), t.data], axis=1) for t in (x, y)]
        check_no_shared_integers(x.source, y.source, *frames)
    if by_position:
        _check_rows_align(x, y)
        return list(range(len(x.data))), y, "Rows matched by position."

    x_ids, y_ids = _find_shared_ids(x, y)
    y_rows = {label: row for row, label in enumerate(y_ids)}
    rows = [row for row, label in enumerate(x_ids) if label in y_rows]
    order = [y_rows.pop(x_ids[row]) for row in rows]
    extra = (x, sorted(set(x_ids) - set(y_ids))), (y, [] if allow_extra_y else list(y_rows))
    unmatched = "; ".join(f"only {t.source} has {format_labels(ids)}" for t, ids in extra if ids)
    if unmatched and options.match != "shared":
        raise InvalidData(
            f"the ids differ: {unmatched}. For the {len(rows)} in common, pass --match shared."
        )
    ending = f". Excluded: {unmatched}." if unmatched else "."
    reordering = "" if order == sorted(order) else f"; the rows of {y.source} were reordered"
    return rows, y.select_samples(order), f"Rows matched by id{reordering}{ending}"


def find_blank_rows(table: Table) -> dict[int, int]:
    """Return the number of each blank row by the preceding sample's index, unless all alternate."""
    numbers = table.data.index if table.data.index.name == "row" else table.data.index[:0]
    steps = np.diff(numbers)
    stride = min(steps, default=1)
    return {index: numbers[index] + stride for index in np.flatnonzero(steps > stride).tolist()}


def _have_ids(x: Table, y: Table) -> bool:
    """Return whether both tables have ids. Raise if row numbers could be meant as ids."""
    for table, other in (x, y), (y, x):
        for name in other.ids if ROW_NUMBERS in table.ids else ():
            numbers = [label.lstrip("0") or "0" for label in other.ids[name]]
            if set(numbers) & set(table.primary_ids) and not is_range_index(numbers):
                raise InvalidData(
                    f"{table.source} has only row numbers, and {other.source} has those numbers "
                    "in another order, or with gaps. Pass --match id or --match position."
                )
    return all(table.primary_ids and ROW_NUMBERS not in table.ids for table in (x, y))


def _find_shared_ids(x: Table, y: Table) -> tuple[list[str], list[str]]:
    """Return the first id columns that overlap, of which one is first in its table."""
    for i, j in product(range(x.ids.shape[1]), range(y.ids.shape[1])):
        x_ids, y_ids = x.ids.iloc[:, i], y.ids.iloc[:, j]
        if 0 in (i, j) and x_ids.is_unique and y_ids.is_unique and x_ids.isin(y_ids).any():
            return x_ids.tolist(), y_ids.tolist()
    x_first, y_first = (format_labels(table.primary_ids, 3) or "none" for table in (x, y))
    hint = _suggest_transpose(x, y) or "If the rows are in the same order, pass --match position."
    raise InvalidData(
        f"no id is in both files: {x.source} has {x_first}; {y.source} has {y_first}. {hint}"
    )


def _suggest_transpose(x: Table, y: Table) -> str:
    for option, x_labels, y_labels in (
        ("--transpose", x.names, y.names),
        ("--transpose-x", x.names, y.primary_ids),
        ("--transpose-y", x.primary_ids, y.names),
    ):
        if set(x_labels) & set(y_labels):
            return f"If samples are in columns, pass {option}; if not, omit it."
    return ""


def _check_rows_align(x: Table, y: Table) -> None:
    """Raise if the row counts or the blank rows show that the rows differ."""
    if len(x.data) != len(y.data):
        hint = _suggest_transpose(x, y) or "Samples belong in rows, and a blank row is skipped."
        raise InvalidData(
            f"{x.source} has {len(x.data)} samples but {y.source} has {len(y.data)}. {hint}"
        )
    x_blank, y_blank = find_blank_rows(x), find_blank_rows(y)
    if x_blank and y_blank and (index := min(x_blank.keys() ^ y_blank.keys(), default=-1)) >= 0:
        raise InvalidData(
            f"{(x if index in x_blank else y).source}, row {(x_blank | y_blank)[index]}: this row "
            "is blank, and the other file has different blank rows. Delete missing samples in both."
        )
