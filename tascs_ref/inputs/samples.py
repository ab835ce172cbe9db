"""The samples that several files describe: matching, named variables and missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.pairing import pair_rows
from tascs_ref.files.tables import ROW_NUMBERS, Table, read_table
from tascs_ref.validation.labels import format_labels

MISSING_LABELS = ["", "NA", "NaN", "nan", "N/A", "#N/A"]
"""The missing values of a text column. "None" and "-" could be categories."""


@dataclass(frozen=True)
class Samples:
    """Tables that have the same samples in the same order."""

    tables: list[Table]  # X, and then Y if it has its own file.
    adjustment_table: Table | None  # The file of --adjust.
    notes: list[str]

    @property
    def all_tables(self) -> list[Table]:
        """The tables, with `adjustment_table` last."""
        return [*self.tables, *filter(None, [self.adjustment_table])]

    @property
    def ids(self) -> list[str]:
        """The ids of the samples, or an empty list."""
        return _find_table_with_ids(self.all_tables).primary_ids

    def collect_variables(self, names: Sequence[str], options: ReadOptions) -> pd.DataFrame:
        """Return the named columns, from any of the tables. NaN is a missing value."""
        frames = [frame for t in self.all_tables for frame in (t.data, t.text, t.ids)]
        variables = pd.DataFrame(index=range(len(frames[0])))
        for name in names:
            if not (copies := [frame[name] for frame in frames if name in frame]):
                raise InvalidData(f"there is no column or file named {name!r}")
            column = copies[0]
            if not all(column.equals(copy.set_axis(column.index)) for copy in copies):
                raise InvalidData(
                    f"the column {name!r} differs between the files, so their rows may not "
                    "correspond; add distinct ids, or delete one of the columns"
                )
            if name in options.categorical:
                column = column.astype(str).str.removesuffix(".0")
            is_missing = column.isin([*MISSING_LABELS, *options.na_values])
            variables[name] = column.mask(is_missing).array
        return variables

    def find_complete_rows(
        self, tables: Sequence[Table], variables: pd.DataFrame, options: ReadOptions
    ) -> tuple[list[int], list[str]]:
        """Return the rows with no missing value and any note, or raise without --missing drop."""
        frames = [*(table.data for table in tables), variables]
        masks = [frame.isna().to_numpy(bool) for frame in frames]
        is_incomplete = np.any([mask.any(axis=1) for mask in masks], axis=0)
        labels = np.array(self.list_sample_names())[is_incomplete].tolist()
        summary = f"{len(labels)} of {len(is_incomplete)} samples have missing values"
        if labels and (options.missing != "drop" or is_incomplete.all()):
            index = next(index for index, mask in enumerate(masks) if mask.any())
            frame, (row, column) = frames[index], np.argwhere(masks[index])[0].tolist()
            location = self.list_sample_names()[row]
            if index < len(tables):
                location = f"{tables[index].source}, {frame.index.name} {frame.index[row]}"
            raise InvalidData(
                f"{location}: the value of {frame.columns[column]!r} is missing. {summary}: "
                f"{format_labels(labels, 10)}. Impute the values"
                + ("." if is_incomplete.all() else ", or pass --missing drop.")
            )
        notes = [f"Dropped, as {summary}: {format_labels(labels)}."] * bool(labels)
        return np.flatnonzero(~is_incomplete).tolist(), notes

    def list_sample_names(self) -> list[str]:
        """Return the ids, or else each sample's location in the first file."""
        index = self.tables[0].data.index
        return self.ids or [f"{index.name} {number}" for number in index]


def read_samples(x_source: str, y_source: str | None, options: ReadOptions) -> Samples:
    """Read X, any Y and any file of --adjust, and match their rows."""

    def read_oriented(source: str, transpose: bool, prefix: str) -> Table:
        table = read_table(source, replace(options, transpose=transpose))
        return table if table.has_names else replace(table, data=table.data.add_prefix(prefix))

    def add_table(tables: list[Table], table: Table, allow_extra: bool) -> list[Table]:
        rows, table, description = pair_rows(
            _find_table_with_ids(tables), table, options, allow_extra
        )
        notes.append(f"{table.source}: {description}" if allow_extra else description)
        return [*(other.select_samples(rows) for other in tables), table]

    notes: list[str] = []
    tables = [read_oriented(x_source, options.transpose or options.transpose_x, "x")]
    if y_source:
        y = read_oriented(y_source, options.transpose or options.transpose_y, "y")
        tables = add_table(tables, y, allow_extra=False)
    if len(sources := list(filter(is_file, options.adjust))) > 1:
        raise InvalidOption(f"--adjust takes one file, got {format_labels(sources)}")
    for source in sources:
        table = read_oriented(source, False, "w")
        if set(table.names) & set(_find_table_with_ids(tables).primary_ids):
            table = read_oriented(source, True, "w")
        tables = add_table(tables, table, allow_extra=True)

    sample_names = Samples(tables, None, notes).list_sample_names()
    _check_names_exist(tables, sample_names, options)
    rows = [row for row, name in enumerate(sample_names) if name not in options.exclude]
    if len(rows) < len(sample_names):  # With no ids, a sample is named by location, as "row 7".
        notes.append(
            f"Excluded: {format_labels([n for n in sample_names if n in options.exclude])}."
        )
        tables = [table.select_samples(rows) for table in tables]
    for table in tables:
        if table.excluded:
            notes.append(
                f"Excluded from {table.source}: {format_labels([*dict.fromkeys(table.excluded)])}."
            )
        if table.ids.shape[1] > 1 and table.data.index.name == "row":
            notes.append(
                f"Id columns of {table.source}: {format_labels(table.ids.columns.tolist())}."
            )
    return Samples(tables[:-1], tables[-1], notes) if sources else Samples(tables, None, notes)


def is_file(argument: str) -> bool:
    """Return whether an argument of --adjust is a file or a sheet, rather than a column name."""
    return Path(argument).is_file() or Path(argument.partition("#")[0]).is_file()


def _find_table_with_ids(tables: Sequence[Table]) -> Table:
    return min(tables, key=lambda table: (table.ids.empty, ROW_NUMBERS in table.ids))


def _check_names_exist(
    tables: Sequence[Table], sample_names: Sequence[str], options: ReadOptions
) -> None:
    known = {"none", *sample_names}.union(
        *({*t.names, *t.label_names, *t.excluded} for t in tables)
    )
    for option, names in {
        "--id-column": options.id_column,
        "--exclude": options.exclude,
        "--categorical": options.categorical,
    }.items():
        if unknown := [name for name in names if name not in known]:
            raise InvalidOption(f"{option}: no file has the column {unknown[0]!r}")
