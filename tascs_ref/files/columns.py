"""Classification of a table's columns, from its header and first rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from statistics import multimode

import numpy as np

from tascs_ref.core.errors import InvalidData
from tascs_ref.files.cells import (
    INTEGER,
    MEASUREMENT,
    are_labels,
    is_number,
    normalise_label,
    parse_numbers,
)
from tascs_ref.files.layouts import Layout, find_columns, find_layouts
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.rows import Row

ID_COLUMN_NAME = (
    r"(sample|subject|patient|participant|gene|probe)[ _.-]?(id|name|no|number)?"
    r"|[fi]?id|index|row[ _.]?names?|entrez|barcode|.*[ _.]id"
)
UNNAMED_COLUMN = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
"""The column name that R and pandas write, or assign on reading, for their row names."""

GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
DECIMAL_COMMA_NUMBER = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?")


@dataclass(frozen=True)
class Columns:
    """The roles of a table's columns. Label columns are listed by name, and the rest by index."""

    names: list[str]  # "1", "2", ... if there is no header.
    layouts: list[Layout]
    labels: dict[str, int]  # The index of each of `ids`, `text` and `excluded`.
    ids: list[str]  # Highest priority first.
    unnamed: list[str]  # Those of `ids` that are row names or row numbers.
    text: list[str]
    excluded: list[str]
    blank: list[int]
    data: list[int]
    decimal: str


def classify_columns(
    source: str, header: Row | None, body: list[Row], delimiter: str, options: ReadOptions
) -> Columns:
    """Give each column the first role that applies to it, in the order of the statements."""
    count = max(multimode(len(row.cells) for row in body))
    if delimiter == "," and not options.decimal and (header is None or len(header.cells) == 1):
        lines = [",".join(row.cells) for row in body]
        if count == 2 and all(map(DECIMAL_COMMA_NUMBER.fullmatch, lines)):
            raise InvalidData(
                f"{source}, row {body[0].number}: {lines[0]!r} could be one number or two; "
                "pass --decimal ',' or --decimal '.'"
            )
    cells = [[row.get_cell(c) for row in body] for c in range(count)]
    names = _parse_names(source, header, cells) if header else [str(c + 1) for c in range(count)]
    layouts = find_layouts(names, options.transpose)
    blank = [c for c in range(count) if not (any(cells[c]) or (header and names[c]))]
    remaining, labels = dict.fromkeys(sorted(set(range(count)) - set(blank))), {}
    variables = {*options.adjust, options.groups, *",".join(options.responses).split(",")}

    def assign_role(columns: Iterable[int]) -> list[str]:
        columns = [c for c in columns if remaining.pop(c, False) is None]
        labels.update({names[c] or f"column {c + 1}": c for c in columns})
        return [name for name, c in labels.items() if c in columns]

    def find_matching_columns(pattern: str) -> list[int]:
        return [c for c in find_columns(pattern, names) if names[c] not in variables]

    def could_be_ids(c: int) -> bool:
        if all(map(INTEGER.fullmatch, cells[c])):  # A few values, such as 0, 1, 2, are data.
            return "none" not in options.id_column and len(set(cells[c])) >= min(4, len(body))
        is_decimal_id = c == 0 and names[c].lower() != "index" and len(set(cells[c])) == len(body)
        return are_labels(cells[c]) or (is_decimal_id and "none" not in options.id_column)

    ids = [name for name in options.id_column if name in names and assign_role([names.index(name)])]
    excluded = assign_role(c for c in range(count) if names[c] in options.exclude)
    ids += [name for layout in layouts for name in assign_role(find_columns(layout.ids, names))]
    excluded += [
        name
        for layout in layouts
        for name in assign_role(find_matching_columns(layout.annotations))
    ]
    leading = list(takewhile(lambda c: UNNAMED_COLUMN.fullmatch(names[c]), remaining))
    unnamed = assign_role(
        c for c in leading if are_labels(cells[c]) or not any(map(MEASUREMENT.fullmatch, cells[c]))
    )
    detected = (
        assign_role(filter(could_be_ids, find_matching_columns(ID_COLUMN_NAME))) + unnamed[::-1]
    )
    has_text = np.isnan(np.array([parse_numbers(row) for row in zip(*cells, strict=True)])).any(0)
    text = assign_role(
        [c for c in remaining if has_text[c] and are_labels(cells[c], options.na_values)]
    )
    if not any(are_labels(cells[labels[name]]) for name in detected):
        minimum = len(body) if ids or detected else 0.75 * len(body)  # Repeats are then an error.
        detected += [
            n for n in text if n not in variables and len(set(cells[labels[n]])) >= minimum
        ][:1]
    ids += sorted(detected, key=lambda name: not are_labels(cells[labels[name]]))
    text, data = [name for name in text if name not in ids], list(remaining)

    decimal = "."
    if delimiter not in ("", ","):
        data_cells = [cell for c in data for cell in cells[c]]
        decimal = options.decimal or _detect_decimal_mark(source, data_cells, delimiter)
    return Columns(names, layouts, labels, ids, unnamed, text, excluded, blank, data, decimal)


def _parse_names(source: str, header: Row, cells: list[list[str]]) -> list[str]:
    """Return one name for each column of `cells`. An unnamed column gets an empty string."""
    names = list(map(normalise_label, header.cells))
    has_row_names = are_labels(cells[0]) or all(map(str.isdecimal, cells[0]))
    if len(names) == len(cells) - 1 and any(cells[-1]) and has_row_names:
        names.insert(0, "")  # R's write.table writes no header cell for the row names.
    if any(names[len(cells) :]) or any(map(any, cells[len(names) :])):
        raise InvalidData(
            f"{source}: row {header.number} has {len(names)} names, but the data rows have "
            f"{len(cells)} cells"
        )
    return (names + [""] * len(cells))[: len(cells)]


def _detect_decimal_mark(source: str, cells: list[str], delimiter: str) -> str:
    """Return "," if a number has a comma, or else ".". Raise if the mark could group thousands."""
    mark = "," if any("," in cell and is_number(cell) for cell in cells) else "."
    cells_with_mark = [cell for cell in cells if mark in cell]
    could_group_thousands = all(map(GROUPED_THOUSANDS.fullmatch, cells_with_mark))
    if cells_with_mark and (mark == "," or delimiter == ";") and could_group_thousands:
        raise InvalidData(
            f"{source}: in {cells_with_mark[0]!r}, {mark!r} could be a decimal mark or a thousands "
            f"separator. Pass --decimal '{mark}', or save the file without thousands separators."
        )
    return mark
