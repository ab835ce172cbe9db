"""Assembling the inputs of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.data_check import check_data
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.tables import Table
from tascs_ref.inputs.samples import Samples, is_file, read_samples
from tascs_ref.runtime.text import format_count
from tascs_ref.validation.labels import format_labels, format_option

MIN_GROUP_COUNT = 4
"""An id column with fewer values is a category, such as sex, and does not mark replicates."""


@dataclass(frozen=True)
class Dataset:
    """The inputs of a fit. The frames have the same index."""

    x: pd.DataFrame  # One zero column for the network of a single table.
    y: pd.DataFrame
    adjust: pd.DataFrame | None  # A category is a text column.
    groups: list[str] | None  # Rows with the same label are replicates.
    notes: list[str]  # How the files were parsed, so that a user can detect an error.

    def to_frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return X and Y."""
        return self.x, self.y


def read_dataset(x_source: str, y_source: str | None, options: ReadOptions) -> Dataset:
    """Read and check X and Y: from two files, or from one file with or without --responses."""
    if y_source and options.responses:
        raise InvalidOption("pass either a Y file or --responses, but not both")
    samples = read_samples(x_source, y_source, options)
    adjust_names, group_names = _list_variable_names(samples, options)
    variables = samples.collect_variables([*adjust_names, *group_names], options)
    tables = [_select_data(table, variables.columns.tolist(), samples) for table in samples.tables]
    transposed = [table.data for table in tables if table.data.index.name == "column"]
    if options.responses:
        tables = _split_table(tables[0], options.responses)

    rows, missing_notes = samples.find_complete_rows(tables, variables, options)
    index = pd.Index(samples.ids or range(len(variables)))[rows]
    *covariates, y, variables = (
        frame.take(rows).set_axis(index) for frame in [*(t.data for t in tables), variables]
    )
    x, adjust = covariates[0] if covariates else y[[]], variables[adjust_names]
    top_x, top_y = select_top_columns(x, options.top_x), select_top_columns(y, options.top_y)
    sample_names = np.array(samples.list_sample_names())[rows]
    check_data(x, y, top_y, adjust, sample_names, options.allow, transposed)

    notes = [f"X: {_describe_shape(top_x)}." if covariates else "X: none, so the fit is a network."]
    notes += [f"Y: {_describe_shape(top_y)}.", *samples.notes, *missing_notes]
    groups = variables[group_names[0]].astype(str).tolist() if group_names else None
    if groups:
        notes.append(f"Replicates: {format_count(len(set(groups)), 'group')} by {group_names[0]}.")
    top_x = top_x if covariates else top_x.assign(**{"(none)": 0.0})
    return Dataset(top_x, top_y, adjust if adjust_names else None, groups, notes)


def select_top_columns(frame: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """Keep the `count` columns of largest median absolute deviation, and then variance."""
    if not count:
        return frame
    values = frame.to_numpy()
    deviations = np.median(np.abs(values - np.median(values, axis=0)), axis=0)
    # Deviations that differ only by rounding, as 0.3 - 0.2 and 0.1 do, are tied.
    mantissas, exponents = np.frexp(deviations)
    order = np.lexsort([-values.var(axis=0), -np.ldexp(mantissas.round(9), exponents)])
    return frame.take(np.sort(order[:count]), axis=1)


def _list_variable_names(samples: Samples, options: ReadOptions) -> tuple[list[str], list[str]]:
    """Return the names of the adjustment variables, and of the column of groups if there is one."""
    adjust = list(dict.fromkeys(name for name in options.adjust if not is_file(name)))
    replicate_ids = [
        name
        for table in samples.all_tables
        for name in table.ids.columns
        if MIN_GROUP_COUNT <= table.ids[name].nunique() < len(table.ids)
    ]
    groups = [options.groups] if options.groups else replicate_ids[:1]
    if (table := samples.adjustment_table) and not {*table.text, *table.names} & set(adjust):
        adjust += [name for name in [*table.text.columns, *table.names] if name not in groups]
    return adjust, groups


def _select_data(table: Table, variable_names: list[str], samples: Samples) -> Table:
    """Return `table` without the variables. Raise if any table has another non-numeric column."""
    text = {
        t.source: [n for n in t.text.columns if n not in variable_names] for t in samples.tables
    }
    if names := list(dict.fromkeys(name for names in text.values() for name in names)):
        lists = "; ".join(f"{format_labels(n)} in {source}" for source, n in text.items() if n)
        raise InvalidData(
            f"these columns are not numeric: {lists}. To put them in every model as categories, "
            f"pass {format_option('--adjust', names)}; to ignore them, "
            f"{format_option('--exclude', names)}."
        )
    data = table.data.drop(columns=variable_names, errors="ignore")
    if data.empty:
        raise InvalidData(f"{table.source} has no numeric column")
    return replace(table, data=data)


def _split_table(table: Table, responses: Sequence[str]) -> list[Table]:
    """Return X and Y. Each of `responses` is a name, or comma-separated names and globs."""
    names = table.names
    response_names: list[str] = []
    for argument in responses:
        for pattern in [argument] if argument in names else map(str.strip, argument.split(",")):
            matches = (
                [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
            )
            if not matches:
                is_row = any(fnmatchcase(label, pattern) for label in table.primary_ids)
                hint = "; it is a sample's id, so add or omit --transpose" * is_row
                raise InvalidData(f"{table.source} has no column {pattern!r}{hint}")
            response_names += matches
    x, y = table.data.drop(columns=response_names), table.data[[*dict.fromkeys(response_names)]]
    if x.empty:
        raise InvalidData(
            f"--responses matches every column of {table.source}; omit it to fit their network"
        )
    return [replace(table, data=x), replace(table, data=y)]


def _describe_shape(frame: pd.DataFrame) -> str:
    """Return the length of each axis, and its first and last label if it has labels."""
    return ", ".join(
        format_count(len(axis), noun)
        + (f" ({' to '.join(axis[[0, -1]].unique())})" if isinstance(axis[0], str) else "")
        for axis, noun in zip(frame.axes, ("sample", "column"), strict=True)
    )
