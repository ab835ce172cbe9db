"""Assembling the inputs of a prediction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import InvalidData
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.pairing import find_blank_rows
from tascs_ref.files.tables import Table
from tascs_ref.inputs.samples import read_samples
from tascs_ref.validation.labels import Names, match_labels


@dataclass(frozen=True)
class NewSamples:
    """New samples for a fit, with corresponding rows."""

    values: Matrix  # The covariates in the fit's order. One that is not selected may be zero.
    ids: list[str] | None
    is_matched_by_name: bool
    adjust: pd.DataFrame | None
    responses: pd.DataFrame | None
    notes: list[str]


def read_new_samples(
    x_source: str,
    y_source: str | None,
    options: ReadOptions,
    fit_names: Names,
    selected: Collection[int],
    adjustment_names: Sequence[str],
) -> NewSamples:
    """Read the covariates with the `selected` indices, the adjustment variables, and any Y."""
    options = replace(options, adjust=[*options.adjust, *adjustment_names])
    samples = read_samples(x_source, y_source, options)
    variables = samples.collect_variables(adjustment_names, options)
    x, *y = (
        replace(table, data=table.data.drop(columns=variables.columns, errors="ignore"))
        for table in samples.tables
    )
    names = list(fit_names.covariates or ())
    if is_matched_by_name := _can_match_by_name(x, names, options):
        subject = f"the columns of {x_source} to the covariates of the fit"
        required = [names[index] for index in selected]
        columns = match_labels(required, x.names, subject, "Each needs one numeric column.")
        data = x.data.iloc[:, columns].reindex(columns=names, fill_value=0.0)
        x = replace(x, data=data)
    if y and set(y[0].names) > set(fit_names.responses or y[0].names):
        y = [replace(y[0], data=y[0].data[list(fit_names.responses or ())])]

    rows, missing_notes = samples.find_complete_rows([x, *y], variables, options)
    if not samples.ids and (blank_rows := find_blank_rows(x)):
        raise InvalidData(
            f"{x_source}, row {min(blank_rows.values())}: this row is blank, so the "
            "predictions would not align with the file's rows. Delete it, or add an id column."
        )
    names_of_samples = samples.list_sample_names()
    ids = [names_of_samples[row] for row in rows] if samples.ids or missing_notes else None
    index = pd.Index(ids or rows)
    return NewSamples(
        x.data.take(rows).to_numpy(float),
        ids,
        is_matched_by_name,
        variables.take(rows).set_axis(index) if adjustment_names else None,
        y[0].data.take(rows).set_axis(index) if y else None,
        [*samples.notes, *missing_notes],
    )


def _can_match_by_name(x: Table, names: list[str], options: ReadOptions) -> bool:
    """Return whether the fit's `names` select the columns of `x`, rather than their positions."""
    if x.has_names:
        has_default_names = names == list(map(Names().get_covariate, range(len(names))))
        return not (has_default_names and set(names).isdisjoint(x.names))
    is_subset = bool(names) and set(names) <= set(x.names)
    # The fit's names x1, x2, ... may come from a header that counts from 1, not from 0.
    if is_subset and names != x.names and options.header is not False:
        raise InvalidData(
            f"{x.source} has no header, so the column {names[0]!r} is ambiguous. "
            "Add a header, or pass --no-header if the columns are x0, x1, ... in order."
        )
    return is_subset
