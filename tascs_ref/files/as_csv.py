"""CSV encoding. Floats round-trip, and text that a spreadsheet would evaluate is escaped."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tascs_ref.arrays import Matrix

if TYPE_CHECKING:
    import pandas as pd

FORMULA_PREFIX = re.compile(r"(?='*[\s]*[=+\-@]|'*[\t\r])")
"""The start of text that a spreadsheet would evaluate."""


def encode_csv(column_names: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Encode a table. Text such as `=1+1` is prefixed with an apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\r\n")
    writer.writerow(map(_escape_formula, column_names))
    writer.writerows(map(_escape_formula, row) for row in rows)
    return buffer.getvalue().encode()


def encode_matrix_csv(
    values: Matrix,
    column_names: Sequence[str],
    row_names: Sequence[str] | None = None,
    index_name: str = "",
) -> bytes:
    """Encode a matrix. `row_names`, if given, become a first column named `index_name`."""
    if row_names is None:
        return encode_csv(column_names, (row.tolist() for row in values))
    rows = ([name, *row.tolist()] for name, row in zip(row_names, values, strict=True))
    return encode_csv([index_name, *column_names], rows)


def encode_frame_csv(frame: pd.DataFrame) -> bytes:
    """Encode a data frame without its index. A missing value becomes an empty cell."""
    cells = frame.astype(object).where(frame.notna(), None)
    return encode_csv(list(frame.columns), cells.to_numpy())


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA_PREFIX.match(cell) else cell
