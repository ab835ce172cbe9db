"""The files of a study's results."""

import io

import pandas as pd
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from tascs_ref.files.as_csv import encode_frame_csv
from tascs_ref.runtime.console import print_warning
from tascs_ref.simulation.plots import MAX_PANELS, group_panels, plot_metric
from tascs_ref.simulation.records import list_varying_parameters
from tascs_ref.simulation.tables import Table

LONG_TABLE_FILES = ("summary.csv", "replications.csv")
TABLE_FORMATS = {"md": Table.to_markdown, "csv": Table.to_csv, "tex": Table.to_latex}
STUDY_FILES = (
    *LONG_TABLE_FILES,
    *(f"{stem}.{suffix}" for stem in ("table", "differences") for suffix in TABLE_FORMATS),
    "plots.pdf",
)


def encode_study_files(
    summary: pd.DataFrame, replications: pd.DataFrame, table: Table, differences: Table
) -> dict[str, bytes]:
    """Return the content of each of `STUDY_FILES`."""
    contents = [encode_frame_csv(summary), encode_frame_csv(replications)]
    for wide_table in table, differences:
        contents += [format_table(wide_table).encode() for format_table in TABLE_FORMATS.values()]
    return dict(zip(STUDY_FILES, [*contents, _encode_plots(table)], strict=True))


def _encode_plots(table: Table) -> bytes:
    """Return a PDF with a page for each metric of `table` and each parameter that varies."""
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata={"CreationDate": None}) as pdf:
        for parameter in list_varying_parameters(table.rows) or list(table.rows[0].parameters)[:1]:
            if len(group_panels(table.rows, parameter)) > MAX_PANELS:
                print_warning(f"A plot against {parameter} would exceed {MAX_PANELS} panels.")
                continue
            for metric in table.metrics:
                pdf.savefig(plot_metric(table.rows, metric, parameter, metric, Figure))
        if pdf.get_pagecount() == 0:  # A PDF must have a page.
            pdf.savefig(Figure())
    return buffer.getvalue()
