"""Parsing one file into numeric columns and label columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import itemgetter

import numpy as np
import pandas as pd

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core.errors import InvalidData
from tascs_ref.data_check.ids import check_first_column_is_data
from tascs_ref.files.cells import (
    MISSING_MARKERS,
    are_labels,
    is_range_index,
    normalise_label,
    parse_numbers,
)
from tascs_ref.files.columns import Columns, classify_columns
from tascs_ref.files.header import find_header
from tascs_ref.files.layouts import find_columns
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.rows import Row, open_rows
from tascs_ref.validation.labels import format_labels, format_option
from tascs_ref.validation.limits import check_entry_count
from tascs_ref.validation.matrices import validate_matrix

MIN_SAMPLE_ROWS, EXTRA_SAMPLE_CELLS = 20, 10_000
"""The columns are classified from `MIN_SAMPLE_ROWS` rows, and about this many more cells."""

ROW_NUMBERS = "(row numbers)"
"""The name of an unnamed id column 0, 1, 2, ... or 1, 2, 3, ..."""


@dataclass(frozen=True)
class Table:
    """The contents of a file. Each frame has a row for each sample, indexed by its number."""

    source: str
    data: pd.DataFrame  # NaN is a missing value.
    ids: pd.DataFrame  # The first column has no repeats. The others may.
    text: pd.DataFrame
    label_names: tuple[str, ...] = ()  # The file's columns that are not in `data`.
    excluded: Sequence[str] = ()
    has_names: bool = False

    @property
    def names(self) -> list[str]:
        """The names of the numeric columns."""
        return self.data.columns.tolist()

    @property
    def primary_ids(self) -> list[str]:
        """The first id column, or an empty list."""
        return [] if self.ids.empty else self.ids.iloc[:, 0].tolist()

    def select_samples(self, rows: Sequence[int]) -> Table:
        """Return the samples with the indices `rows`."""
        data, ids, text = (frame.take(rows) for frame in (self.data, self.ids, self.text))
        return replace(self, data=data, ids=ids, text=text)


def read_table(source: str, options: ReadOptions) -> Table:
    """Read a table, or raise with the row and column of the first error."""
    if source.lower().endswith(".npy"):
        return _read_npy(source, options)
    excluded: list[str] = []
    with open_rows(source, options.decimal, excluded) as (rows, delimiter):
        sample = list(islice(rows, MIN_SAMPLE_ROWS))
        sample += islice(rows, EXTRA_SAMPLE_CELLS // len(sample[-1].cells) if sample else 0)
        header, start = find_header(source, sample, options.header)
        columns = classify_columns(source, header, sample[start:], delimiter, options)
        table = _parse_rows(source, chain(sample[start:], rows), columns, options)
    index = pd.Index(columns.data, name="column") + 1
    names = pd.Series([columns.names[c] for c in columns.data], index, dtype=str)
    if header:
        _check_distinct(source, "name", names)
        table.data.columns = pd.Index(names.tolist())
    has_ids = set(options.id_column) & {*columns.names, "none"} or are_labels(table.primary_ids)
    if not (has_ids or names.empty or names.iloc[0] in options.adjust):
        check_first_column_is_data(source, names.iloc[0], table.data.to_numpy())
    excluded += columns.ids[1:] if options.transpose else []
    table = replace(table, has_names=bool(header), excluded=[*table.excluded, *excluded])
    return _transpose_table(table, index, columns) if options.transpose else table


def _read_npy(source: str, options: ReadOptions) -> Table:
    try:  # A memory map lets the size be checked before any allocation.
        array = np.lib.format.open_memmap(source, mode="r")
    except (OSError, ValueError) as error:
        raise InvalidData(f"cannot read {source} as a numeric array: {error}") from error
    values = _mask_codes(validate_matrix(source, array, allow_vector=True).values.copy(), options)
    data = pd.DataFrame(values.T if options.transpose else values, copy=False)
    data.index = pd.RangeIndex(1, len(data) + 1, name="sample")
    return Table(source, data, data[[]], data[[]])


def _parse_rows(source: str, rows: Iterable[Row], columns: Columns, options: ReadOptions) -> Table:
    values: list[Vector] = []
    labels, excluded, previous_number = {}, list(columns.excluded), np.inf
    get_data_cells = itemgetter(*columns.data, 0, 0)  # Two more indices force a tuple.
    for row in rows:
        check_entry_count(source, len(values) + 1, len(columns.data))
        row_labels = {name: normalise_label(row.get_cell(c)) for name, c in columns.labels.items()}
        if matches := {row_labels[name] for name in columns.ids}.intersection(options.exclude):
            excluded += matches
        else:
            cells = get_data_cells(row.cells + [""] * (len(columns.names) - len(row.cells)))[:-2]
            numbers = parse_numbers(cells, columns.decimal)
            _check_row(source, row, numbers, row.number > previous_number + 1, columns, options)
            values.append(numbers)
            labels[row.number] = row_labels
        previous_number = row.number
    if not values:
        raise InvalidData(f"{source} has no data rows")
    frame = pd.DataFrame(list(labels.values()), pd.Index(labels, name="row"))
    data = pd.DataFrame(_mask_codes(np.array(values), options), frame.index, copy=False)
    ids = _select_ids(source, frame, columns)
    return Table(source, data, ids, frame[columns.text], tuple(columns.labels), excluded)


def _mask_codes(values: Matrix, options: ReadOptions) -> Matrix:
    values[np.isin(values, parse_numbers(options.na_values))] = np.nan
    return values


def _check_row(
    source: str,
    row: Row,
    numbers: Vector,
    follows_blank: bool,
    columns: Columns,
    options: ReadOptions,
) -> None:
    """Raise unless each data cell is finite or missing, and each cell outside the table empty."""
    invalid = [
        c
        for c in (columns.data[index] for index in np.flatnonzero(~np.isfinite(numbers)))
        if row.get_cell(c).lower() not in MISSING_MARKERS
        and row.get_cell(c) not in options.na_values
    ]
    invalid += filter(row.get_cell, [*columns.blank, *range(len(columns.names), len(row.cells))])
    if len(numbers) > 1 and np.isnan(numbers).all():
        is_title = len(row.list_values()) == 1 and (follows_blank or len(row.cells) == 1)
        words = [c for c in invalid if row.get_cell(c)[0].isalpha()]
        if is_title or len(words) >= len(numbers):
            raise InvalidData(
                f"{source}: a second table or a note starts at row {row.number} "
                f"({row.list_values()[0][:40]!r}); delete it, or move it to another file"
            )
    for c in invalid:
        location, problem = f"{source}, row {row.number}, column {c + 1}", "outside the table"
        if c in columns.data:
            location += f" ({columns.names[c]!r})"
            problem = "not a finite number" + " with a decimal comma" * (columns.decimal == ",")
            problem += ". If it marks a missing value, pass it to --na-values."
        raise InvalidData(f"{location}: {row.get_cell(c)[:40]!r} is {problem}")


def _select_ids(source: str, labels: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Return `Table.ids`. Row numbers are ids only if there are no others."""
    numbering = [name for name in columns.unnamed if is_range_index(labels[name].tolist())]
    ids = labels[[name for name in columns.ids if name not in numbering]]
    for layout in columns.layouts:  # In PLINK, IID need be distinct only within a family.
        names = [columns.names[c] for c in find_columns(layout.compound_id, columns.names)]
        if len(names) > 1 and set(names) <= set(labels):
            ids = ids.loc[:, ids.nunique() == len(ids)]
            ids["_".join(names)] = labels[names].agg("_".join, axis=1)
    if ids.empty:
        return labels[numbering[:1]].set_axis([ROW_NUMBERS] * bool(numbering), axis=1)
    ids = ids[sorted(ids.columns, key=lambda name: not ids[name].is_unique)]
    hint = f". For replicates, pass --groups {ids.columns[0]!r}; for data, --id-column none."
    _check_distinct(source, "id", ids.iloc[:, 0], hint)
    return ids


def _check_distinct(source: str, kind: str, labels: pd.Series[str], hint: str = "") -> None:
    """Raise if a label is empty or repeated. The index of `labels` is their location."""
    axis = labels.index.name
    for number, label in labels[labels.duplicated() | (labels == "")].items():
        first = (labels == label).idxmax()
        problem = f"{label!r} is also at {axis} {first}{hint}" if label else "is missing"
        raise InvalidData(f"{source}, {axis} {number}: the {kind} {problem}")


def _transpose_table(table: Table, index: pd.Index[int], columns: Columns) -> Table:
    if text := columns.text:
        raise InvalidData(
            f"{table.source} has the non-numeric columns {format_labels(text)}. "
            f"If they are annotations, pass {format_option('--exclude', text)}."
        )
    names = table.names if table.has_names else []
    is_numbering = is_range_index(names) and columns.ids == columns.unnamed
    ids = {ROW_NUMBERS if is_numbering else "header": names} if names else {}
    for layout in columns.layouts:
        matches = (re.fullmatch(f"(?i){layout.sample_id}", name) for name in names)
        labels = [match[match.lastindex or 0] for match in matches if match]
        if len(set(labels)) == len(index):
            ids[layout.name] = labels
    data = pd.DataFrame(table.data.to_numpy().T, index, table.primary_ids or None, copy=False)
    return replace(
        table, data=data, ids=pd.DataFrame(ids, index), text=data[[]], has_names=not table.ids.empty
    )
