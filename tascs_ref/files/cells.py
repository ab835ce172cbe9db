"""Classification of cells: numbers, missing values and text."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
from fastnumbers import check_float, try_array

from tascs_ref.arrays import Vector

MISSING_MARKERS = {"", "na", "nan", "n/a", "#n/a", "null", "none", "?", ".", "-"}

MEASUREMENT = re.compile(r"\W*\d+([.,]\d*[1-9]\d*\s*\D{0,3}|\s*%)")
"""A decimal fraction or a percentage, with an optional unit. It is rarely a label."""

INTEGER = re.compile(r"\d+(\.0)?")


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with a decimal point or a decimal comma."""
    # fastnumbers also accepts a numeric symbol such as ², ½ or ①, which is text here.
    return (len(cell) > 1 or cell.isdecimal()) and check_float(cell.replace(",", "."))


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a number nor one of `MISSING_MARKERS`."""
    return not is_number(cell) and cell.lower() not in MISSING_MARKERS


def are_labels(cells: Sequence[str], na_values: Collection[str] = ()) -> bool:
    """Return whether a quarter of the values are text, as in 10E1, 10N1, and few are fractions."""
    text = [cell for cell in cells if is_text(cell) and cell not in na_values]
    return (
        bool(text)
        and 3 * len(text) >= sum(map(is_number, cells))
        and len(text) >= 10 * len(list(filter(MEASUREMENT.fullmatch, cells)))
    )


def is_range_index(labels: Sequence[str]) -> bool:
    """Return whether `labels` is 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(all(label == str(i) for i, label in enumerate(labels, start)) for start in (0, 1))


def normalise_label(cell: str) -> str:
    """Return `cell` in one spelling: "é" is composed, and a float column's 7.0 is 7."""
    label = unicodedata.normalize("NFC", cell.strip())
    return label.removesuffix(".0") if INTEGER.fullmatch(label) else label


def parse_numbers(cells: Sequence[str], decimal: str = ".") -> Vector:
    """Return `cells` as floats, with NaN for each that is not a number."""
    if not "".join(cells).isascii():
        cells = [cell if is_number(cell.strip()) else "" for cell in cells]
    if decimal == ",":  # A point must then fail to parse.
        cells = [cell.replace(".", "x").replace(",", ".") for cell in cells]
    return try_array(cells, dtype=np.float64, on_fail=np.nan)
