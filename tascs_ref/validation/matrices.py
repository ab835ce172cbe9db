"""Conversion of arrays, lists and data frames to finite float64 matrices with labels."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from os import PathLike
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import InvalidData
from tascs_ref.validation.labels import Names, match_labels
from tascs_ref.validation.limits import check_entry_count, check_response_count

MATCH_BY_POSITION = "To match by position, pass arrays without labels."


@dataclass(frozen=True)
class LabelledMatrix:
    """A matrix with its argument name and its labels, if any. `values` may be the user's array."""

    name: str
    values: Matrix
    rows: Sequence[Hashable] | None
    columns: tuple[str, ...] | None

    def describe_column(self, column: int) -> str:
        """Return a column's index and label, for an error message."""
        return f"column {column}" + (f" ({self.columns[column]!r})" if self.columns else "")

    def raise_invalid_cell(self, row: int, column: int, description: str) -> NoReturn:
        """Raise the error for a cell that is not a finite real number."""
        label = f" ({self.rows[row]!r})" if self.rows and self.rows[row] != row else ""
        raise InvalidData(
            f"{self.name} has {description} at row {row}{label}, {self.describe_column(column)}, "
            "counting from 0; every value must be a finite real number"
        )


def validate_data(X: ArrayLike, Y: ArrayLike) -> tuple[LabelledMatrix, LabelledMatrix]:
    """Return X and Y as finite matrices. If both have row labels, Y's rows get X's order."""
    x, y = validate_matrix("X", X), validate_matrix("Y", Y, allow_vector=True)
    if len(x.values) != len(y.values):
        raise InvalidData(f"X has {len(x.values)} rows but Y has {len(y.values)}")
    check_response_count(y.values.shape[1])
    check_entry_count("B", x.values.shape[1], y.values.shape[1])
    if x.rows is not None and y.rows is not None and x.rows != y.rows:
        order = match_rows("Y", y.rows, x.rows)
        y = replace(y, values=y.values[order], rows=x.rows)
    return x, y


def match_rows(name: str, rows: Sequence[Hashable], x_rows: Sequence[Hashable]) -> list[int]:
    """Return the index in `rows`, the labels of the argument `name`, of each of X's labels."""
    order = match_labels(x_rows, rows, f"the rows of {name} to those of X", MATCH_BY_POSITION)
    # pandas gives 0, 1, 2, ... to a frame that is rebuilt from values, whatever their order.
    if list(range(len(rows))) in (list(rows), list(x_rows)) and order != sorted(order):
        raise InvalidData(
            f"one of X and {name} has the default row labels 0, 1, 2, ..., and the other has them "
            f"in another order, so either pairing could be meant. To match by label, pass "
            f"{name}.loc[X.index]. {MATCH_BY_POSITION}"
        )
    return order


def convert_to_pandas(source: Any) -> Any:
    """Return an Arrow table or an xarray as pandas holds it, and anything else unchanged."""
    is_labelled = hasattr(source, "column_names") or len(getattr(source, "dims", ())) in (1, 2)
    return source.to_pandas() if is_labelled and hasattr(type(source), "to_pandas") else source


def validate_new_covariates(X: ArrayLike, names: Names, column_count: int) -> Matrix:
    """Return the columns of X that a fit used: by name if both have names, or else as they are."""
    x = validate_matrix("X", X)
    if names.covariates is not None and x.columns is not None and names.covariates != x.columns:
        subject = "the columns of X to those of the fit"
        return x.values[:, match_labels(names.covariates, x.columns, subject, MATCH_BY_POSITION)]
    if x.values.shape[1] != column_count:
        raise InvalidData(f"X has {x.values.shape[1]} columns but the fit has {column_count}")
    return x.values


def validate_matrix(name: str, source: ArrayLike, *, allow_vector: bool = False) -> LabelledMatrix:
    """Convert `source` to a float64 matrix, or raise with the location of the first bad value."""
    source = convert_to_pandas(source)
    _check_not_categorical(name, source)
    cells = _convert_to_2d_array(name, source, allow_vector)
    matrix = LabelledMatrix(name, cells, _get_row_labels(source), _get_column_labels(source))
    if np.ma.is_masked(cells):
        row, column = np.argwhere(np.ma.getmaskarray(cells))[0].tolist()
        matrix.raise_invalid_cell(row, column, "a masked value")
    if cells.dtype.kind in "biuf":
        values = np.asarray(cells, dtype=np.float64)
    else:
        values = np.vectorize(_convert_to_float_or_nan, otypes=[float])(np.asarray(cells))
    if not np.isfinite(values).all():
        is_invalid = ~np.isfinite(values)
        if cells.dtype.kind == "c" and cells.imag.any():
            is_invalid = cells.imag != 0  # One complex value makes a whole array complex.
        row, column = np.argwhere(is_invalid)[0].tolist()
        matrix.raise_invalid_cell(row, column, f"the value {cells.item(row, column)!r}")
    return replace(matrix, values=values)


def _check_not_categorical(name: str, source: Any) -> None:
    """Raise for a categorical column. NumPy would convert the categories 1, 2, 3 to numbers."""
    dtypes: Any = getattr(source, "dtypes", getattr(source, "dtype", None))
    for column, dtype in dtypes.items() if hasattr(dtypes, "items") else [(None, dtypes)]:
        if getattr(dtype, "name", None) == "category":
            subject = name if column is None else f"the column {column!r} of {name}"
            raise InvalidData(
                f"{subject} is categorical. To put it in every model, pass it as adjust=; "
                "if its categories are quantities, convert it with astype(float)."
            )


def _convert_to_2d_array(name: str, source: ArrayLike, allow_vector: bool) -> NDArray[Any]:
    """Return `source` as a 2-D array whose cells keep their own types."""
    if hasattr(source, "toarray"):
        raise InvalidData(f"{name} is a sparse matrix; pass {name}.toarray()")
    if isinstance(source, str | PathLike):
        raise InvalidData(f"{name} must be an array or data frame, not a file's name")
    try:
        cells = np.ma.asarray(source) if isinstance(source, list | tuple) else np.asanyarray(source)
    except ValueError as error:
        raise InvalidData(f"the rows of {name} differ in length") from error
    if cells.dtype.kind in "US":  # One string in a list converts its numbers to strings too.
        cells = np.asarray(source, dtype=object)
    if cells.ndim == 1 and allow_vector:
        cells = cells[:, None]
    if cells.ndim != 2:
        hint = "; reshape it to (-1, 1) for one column, or (1, -1) for one row" * (cells.ndim == 1)
        raise InvalidData(f"{name} must be 2-D, with samples in rows, not {cells.ndim}-D{hint}")
    if cells.dtype.kind in "mM":
        raise InvalidData(f"{name} holds dates or durations; convert them to numbers")
    check_entry_count(name, *cells.shape)
    return cells


def _convert_to_float_or_nan(cell: object) -> float:
    """Return a real number as a float, and NaN for anything else, such as the string "1"."""
    try:
        return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else math.nan
    except OverflowError:
        return math.nan


def _get_row_labels(source: object) -> list[Hashable] | None:
    index: Any = getattr(source, "index", None)
    return index.tolist() if hasattr(index, "tolist") else None


def _get_column_labels(source: object) -> tuple[str, ...] | None:
    if hasattr(source, "columns"):
        return tuple(map(str, source.columns))
    series_name = getattr(source, "name", None)
    return None if series_name in (None, "") else (str(series_name),)
