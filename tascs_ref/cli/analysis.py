"""The commands for data analysis: demo, fit, predict, stability and verify."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tascs_ref
from tascs_ref.analysis import DEFAULT_SPLIT_COUNT, DEFAULT_TRAINING_FRACTION, summary
from tascs_ref.analysis.names import list_response_names
from tascs_ref.cli.parameters import (
    DatasetOptions,
    FitOptions,
    Force,
    Seed,
    TableOptions,
    WorkerCount,
    XFile,
    YFile,
    expand_option_groups,
)
from tascs_ref.files.writing import check_output_paths, write_file, write_files
from tascs_ref.preprocessing.transforms import TransformName
from tascs_ref.runtime.console import (
    print_lines,
    print_table,
    print_warning,
    show_progress,
    show_spinner,
)
from tascs_ref.runtime.text import escape_unprintable, format_table
from tascs_ref.verification import WITNESS_LIMIT, Report

if TYPE_CHECKING:
    import pandas as pd

TransformOption = Annotated[
    TransformName | None,
    typer.Option(
        help="Transform each response, if it is skewed.", rich_help_panel="Method options"
    ),
]
WitnessLimit = Annotated[
    float,
    typer.Option(min=0, help="The largest estimated cost of the 50-digit check (20 µs a unit)."),
]


def run_demo() -> None:
    """Fit the bundled nutrimouse data, and verify the fit."""
    from tascs_ref.datasets import NUTRIMOUSE_CITATION, nutrimouse

    print_lines(
        "Which liver genes predict which fatty acids in mice, and which acids remain correlated?"
    )
    print_lines(f"Data: {NUTRIMOUSE_CITATION}.", "")
    X, Y = nutrimouse()
    result = tascs_ref.fit_with_evidence(X, Y)
    _print_fit(result)
    with show_spinner("Verifying"):
        report = tascs_ref.verify(X, Y, result=result)
    _print_verification(report)


@expand_option_groups
def fit_files(
    x: XFile,
    y: YFile = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Output directory for the report, tables and fit."),
    ] = None,
    verify: Annotated[bool, typer.Option(help="With --out, verify the fit for the report.")] = True,
    resamples: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="The number of subsamples for the evidence. 0 turns all resampling off.",
            show_default="5 to 50, by the size of the data",
        ),
    ] = None,
    seed: Seed = 0,
    edge_threshold: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="R",
            help="With --out, draw only the edges with |partial correlation| ≥ R.",
            show_default="the strongest two per response",
        ),
    ] = None,
    force: Force = False,
    transform: TransformOption = None,
    *,
    fit_options: FitOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Fit X and Y, and print the selected covariates, the network, and the evidence for them."""
    options = fit_options.to_keywords()
    options |= {"transform": transform, "resamples": resamples, "seed": seed}
    if out:
        from tascs_ref.analysis import export

        check_output_paths(out, export.FILE_NAMES, force)
    dataset = dataset_options.load_dataset(x, y)
    X, Y = dataset.to_frames()
    with show_progress("Fitting and resampling") as update_progress:
        options |= {"groups": dataset.groups, "progress": update_progress}
        result = tascs_ref.fit_with_evidence(X, Y, adjust=dataset.adjust, **options)
    report = None
    if out:  # Before printing, so that a closed pipe cannot prevent the writes.
        if verify:
            with show_spinner("Verifying"):
                report = tascs_ref.verify(X, Y, result=result, adjust=dataset.adjust)
        with show_spinner("Writing"):
            sources = " and ".join(Path(source).name for source in (x, y) if source)
            provenance = " ".join([f"From {sources}.", *dataset.notes])
            for path in filter(Path.is_file, map(Path, dataset_options.adjust or ())):
                provenance = provenance.replace(str(path), path.name)  # Reports are shared.
            write_files(out, export.encode_files(result, report, provenance, edge_threshold), force)

    print_lines(*dataset.notes)
    _print_fit(result)
    if out:
        print_lines(
            "",
            f"Wrote {', '.join(export.FILE_NAMES)} to {out}.",
            f"Start with {out / 'report.html'}",
        )
    if report is not None and not report.ok:
        _print_verification(report)


@expand_option_groups
def predict_responses(
    fit_path: Annotated[Path, typer.Argument(metavar="FIT", help="A fit.json, or its directory.")],
    x: XFile,
    y: Annotated[
        str | None,
        typer.Argument(metavar="Y", help="Observed responses, to score the predictions."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Output CSV file. The default is stdout.")
    ] = None,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Predict the responses for new samples. Only the selected covariates are needed, by name."""
    from tascs_ref.files.as_csv import encode_matrix_csv

    if out and out.suffix.lower() in (".xlsx", ".npy", ".gz"):
        raise tascs_ref.InvalidOption(f"--out is written as CSV, so it cannot end in {out.suffix}")
    if out:
        check_output_paths(out.parent, [out.name], force)
    result = tascs_ref.load(fit_path)
    selected = sorted({index for support in result.supports for index in support})
    variables = [v.name for v in result.adjustment.variables] if result.adjustment else []
    if table_options.adjust and not variables:
        raise tascs_ref.InvalidOption("--adjust cannot be given, because the fit is not adjusted")
    if variables and not table_options.adjust:
        print_warning(f"Without --adjust FILE, reading {', '.join(variables)} from the data files.")
    samples = table_options.load_new_samples(x, y, result.names, selected, variables)
    predictions, names = result.predict(samples.values, samples.adjust), list_response_names(result)
    print_warning(*samples.notes)
    if not samples.is_matched_by_name:
        print_warning(
            "Covariates matched by position, as the fit and the file do not both have names."
        )
    score_lines = []
    if samples.responses is not None:
        scores = map(
            summary.format_r2, result.score(samples.values, samples.responses, samples.adjust)
        )
        title = f"R² on the {result.transform.name} scale" if result.transform else "R²"
        score_lines = format_table([("Response", title), *zip(names, scores, strict=True)])
    if out:
        write_file(out, encode_matrix_csv(predictions, names, samples.ids, "id"), force)
        print_lines(*score_lines)
    else:  # Even through a pipe, stdout can reach a terminal.
        ids = samples.ids and list(map(escape_unprintable, samples.ids))
        names = list(map(escape_unprintable, names))
        typer.echo(encode_matrix_csv(predictions, names, ids, "id"), nl=False)
        print_warning(*score_lines)


@expand_option_groups
def measure_stability(
    x: XFile,
    y: YFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Output directory for the tables.")
    ] = None,
    repeats: Annotated[int, typer.Option(help="The number of subsamples.")] = DEFAULT_SPLIT_COUNT,
    fraction: Annotated[
        float, typer.Option(help="The fraction of the rows in each subsample.")
    ] = DEFAULT_TRAINING_FRACTION,
    seed: Seed = 0,
    workers: WorkerCount = -1,
    force: Force = False,
    transform: TransformOption = None,
    *,
    fit_options: FitOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Refit on subsamples, and print selection frequencies and prediction errors."""
    from tascs_ref.analysis import resampling
    from tascs_ref.files.as_csv import encode_frame_csv

    options: dict[str, Any] = fit_options.to_keywords() | {"seed": seed, "workers": workers}
    file_names = ["effect_frequencies.csv", "edge_frequencies.csv", "prediction_error.csv"]
    if out:
        check_output_paths(out, file_names, force)
    dataset = dataset_options.load_dataset(x, y)
    options |= {"adjust": dataset.adjust, "groups": dataset.groups, "transform": transform}
    result = resampling.stability(*dataset.to_frames(), repeats, fraction, **options)
    if out:
        contents = map(encode_frame_csv, (result.effects, result.edges, result.errors))
        write_files(out, dict(zip(file_names, contents, strict=True)), force)

    print_lines(*dataset.notes)
    for kind, frame in {"Effects": result.effects, "Edges": result.edges}.items():
        frequent = frame[frame["selected"] | (frame["frequency"] >= 0.5)]
        _print_frame(f"{kind} selected on all rows, or in half of the subsamples", frequent)
    _print_frame(f"Error on held-out {'groups' if dataset.groups else 'rows'}", result.errors)
    if result.failed:
        print_lines(
            f"{result.failed} of {repeats} subsamples had dependent responses.", style="yellow"
        )
    if out:
        print_lines(f"Wrote {', '.join(file_names)} to {out}.")


@expand_option_groups
def verify_files(
    x: XFile,
    y: YFile = None,
    witness_limit: WitnessLimit = WITNESS_LIMIT,
    transform: TransformOption = None,
    *,
    fit_options: FitOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Fit X and Y, and check the fit's arithmetic independently. Exits with 1 on a failure."""
    options = fit_options.to_keywords()
    dataset = dataset_options.load_dataset(x, y)
    print_lines(*dataset.notes)
    options |= {"adjust": dataset.adjust, "transform": transform}
    with show_spinner("Fitting and verifying"):
        report = tascs_ref.verify(*dataset.to_frames(), witness_limit=witness_limit, **options)
    _print_verification(report)


def _print_fit(result: tascs_ref.Fit) -> None:
    print_lines(*summary.format_header(result))
    if result.has_covariates:
        print_table("Selected covariates", summary.format_effect_rows(result))
    if result.edges:
        title = "Network of the responses" + ", given the covariates" * result.has_covariates
        print_table(title, summary.format_edge_rows(result))
    else:
        print_lines("The network has no edges.")
    print_lines(*summary.format_evidence(result))
    print_lines(*summary.list_warnings(result), style="yellow")


def _print_frame(title: str, frame: pd.DataFrame) -> None:
    rows = [list(frame.columns), *frame.itertuples(index=False)]
    print_table(title, [list(map(_format_cell, row)) for row in rows])


def _format_cell(cell: object) -> str:
    return f"{cell:.3g}" if isinstance(cell, float) else str(cell)


def _print_verification(report: Report) -> None:
    print_table("Verification", report.list_rows())
    print_lines(*report.notes)
    print_lines(report.verdict, style="bold green" if report.ok else "bold red")
    if not report.ok:
        raise typer.Exit(1)
