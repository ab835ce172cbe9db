"""Per-sample variables that may be text: the adjustment variables W, and the replicate groups."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Number
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tascs_ref.arrays import IndexArray, Matrix
from tascs_ref.core.errors import InvalidData
from tascs_ref.validation.labels import match_labels
from tascs_ref.validation.limits import check_entry_count
from tascs_ref.validation.matrices import match_rows, validate_matrix

if TYPE_CHECKING:
    import pandas as pd

type Variables = Any
"""A data frame, a mapping from names to columns, a 2-D array, or one column."""


@dataclass(frozen=True)
class Variable:
    """One adjustment variable.

    Attributes:
        name: Its column's name, or w0, w1, ... if there is none.
        levels: The categories of a text or categorical variable, or None for a numeric one.
    """

    name: str
    levels: tuple[str, ...] | None


def validate_variables(
    parameter: str, source: Variables, row_count: int, rows: Sequence[Hashable] | None
) -> pd.DataFrame:
    """Return `source` as a frame with no missing value. Row labels are matched to `rows`."""
    import pandas as pd

    if isinstance(source, str | PathLike):
        raise InvalidData(f"{parameter} must hold a value for each row, not the name {source!r}")
    try:
        frame = pd.DataFrame(source.to_pandas() if hasattr(source, "to_pandas") else source)
    except (TypeError, ValueError) as error:
        raise InvalidData(f"{parameter} must be a table or one column: {error}") from None
    if len(frame) != row_count:
        raise InvalidData(f"X has {row_count} rows but {parameter} has {len(frame)}")
    has_labels = isinstance(source, pd.DataFrame | pd.Series) or not isinstance(
        frame.index, pd.RangeIndex
    )
    if has_labels and rows is not None and list(rows) != frame.index.tolist():
        frame = frame.iloc[match_rows(parameter, frame.index.tolist(), rows)]
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.add_prefix("w")
    frame = frame.rename(columns=str).infer_objects()
    if frame.columns.has_duplicates:
        raise InvalidData(
            f"{parameter} has two columns named {frame.columns.value_counts().idxmax()!r}"
        )
    for row, column in np.argwhere(frame.isna().to_numpy())[:1].tolist():
        raise InvalidData(
            f"{parameter} has a missing value at row {frame.index.tolist()[row]!r}, "
            f"column {frame.columns[column]!r}"
        )
    return frame


def describe_variables(frame: pd.DataFrame) -> tuple[Variable, ...]:
    """Return each column's name and levels. A `Categorical` keeps its order, and text is sorted."""
    variables = []
    for name, column in frame.items():
        levels = None
        if column.dtype == "category":
            levels = tuple(map(_format_level, column.cat.remove_unused_categories().cat.categories))
        elif all(isinstance(cell, str) for cell in column):
            levels = tuple(sorted(set(column)))
        variables.append(Variable(str(name), levels))
    return tuple(variables)


def list_terms(variables: Sequence[Variable], intercept: bool) -> list[str]:
    """Return the names of the columns of `encode_variables`, such as "age" and "sex=M"."""
    return [
        term
        for v in variables
        for term in (
            [v.name] if v.levels is None else [f"{v.name}={x}" for x in v.levels[intercept:]]
        )
    ]


def encode_variables(frame: pd.DataFrame, variables: Sequence[Variable], intercept: bool) -> Matrix:
    """Return W, with an indicator for each level. An intercept stands for the first level."""
    check_entry_count("adjust", len(frame), len(list_terms(variables, intercept)))
    names = [variable.name for variable in variables]
    if frame.columns.tolist() != names:
        subject = "the columns of adjust to those of the fit"
        frame = frame.iloc[:, match_labels(names, list(frame), subject, f"It needs {names}.")]
    blocks: list[NDArray[Any]] = [np.empty((len(frame), 0))]
    for variable in variables:
        if variable.levels is None:
            blocks.append(validate_matrix("adjust", frame[[variable.name]].astype(object)).values)
        else:
            codes = _encode_levels(frame[variable.name], variable.name, variable.levels)
            blocks.append(codes[:, None] == np.arange(int(intercept), len(variable.levels)))
    return np.hstack(blocks)


def encode_groups(
    groups: Variables | None, row_count: int, rows: Sequence[Hashable] | None
) -> IndexArray:
    """Return each row's group, numbered by first appearance. By default, a row is its own group."""
    if groups is None:
        return np.arange(row_count)
    frame = validate_variables("groups", groups, row_count, rows)
    if frame.shape[1] != 1:
        raise InvalidData(f"groups must have one column, not {frame.shape[1]}")
    return frame.iloc[:, 0].factorize()[0]


def _encode_levels(column: pd.Series[Any], name: str, levels: Sequence[str]) -> IndexArray:
    codes = {level: code for code, level in enumerate(levels)}
    try:
        return np.array([codes[_format_level(cell)] for cell in column], dtype=np.intp)
    except KeyError as error:
        raise InvalidData(
            f"the adjustment variable {name!r} has the level {error}, for which the fit has no "
            f"coefficient; its levels are {', '.join(map(repr, levels))}"
        ) from None


def _format_level(cell: object) -> str:
    """Return a level as text. The numbers 2 and 2.0 are one level."""
    return str(cell).removesuffix(".0") if isinstance(cell, Number) else str(cell)
