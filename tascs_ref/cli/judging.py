"""The commands for the author of another implementation."""

import glob
import io
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

import tascs_ref
from tascs_ref.cli.oracle_options import (
    OUTSIDE_PROTOCOL,
    CandidateOptions,
    CaseOptions,
    JudgeOptions,
    create_option,
    load_matrices,
)
from tascs_ref.cli.parameters import DatasetOptions, FitOptions, Force, XFile, expand_option_groups
from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.console import (
    print_lines,
    print_table,
    print_warning,
    show_progress,
    show_spinner,
)

if TYPE_CHECKING:
    from tascs_ref.oracle import Program, Report
    from tascs_ref.oracle.failures import SavedFailure

PROGRESS_INTERVAL = 10.0
"""The time between two lines of progress in a log, in seconds."""


EXIT_CODES = {"pass": 0, "fail": 1, "undecided": 3}
STYLES = {"pass": "bold green", "fail": "bold red", "undecided": "bold yellow"}


class CheckCommand(TyperCommand):
    """Deletes earlier reports before validating arguments, so none survives a run that fails."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Find the report paths with a parser that ignores errors, then parse as usual."""
        context = typer.Context(
            self, ctx.parent, resilient_parsing=True, ignore_unknown_options=True
        )
        values = self.make_parser(context).parse_args(list(args))[0]
        if "help" not in values:
            from tascs_ref.oracle.report import remove_earlier_report

            for path in filter(None, (values.get("junit"), values.get("json"))):
                remove_earlier_report(Path(path))
        return super().parse_args(ctx, args)


@expand_option_groups
def check(
    *,
    candidate_options: CandidateOptions,
    case_options: CaseOptions,
    known_failures: Annotated[
        Path | None, create_option("Results", "A file of lines 'PATTERN  # reason' that may fail.")
    ] = None,
    fail_on_skip: Annotated[
        bool, create_option("Results", "Count a skipped case as a failure.", "--fail-on-skip")
    ] = False,
    junit: Annotated[
        Path | None, create_option("Results", "Write a JUnit XML report here.")
    ] = None,
    json: Annotated[Path | None, create_option("Results", "Write a JSON report here.")] = None,
    save: Annotated[bool, create_option("Results", "Shrink and save the first failures.")] = True,
    failures: Annotated[Path, create_option("Results", "The directory for saved failures.")] = Path(
        "tascs-failures"
    ),
    judge_options: JudgeOptions,
    fit_options: FitOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Test an implementation. Exits with 0 on a pass, 1 on a failure, 3 if it is undecided."""
    from tascs_ref import oracle
    from tascs_ref.files.writing import write_file
    from tascs_ref.oracle.failures import save_failures
    from tascs_ref.oracle.suites import filter_cases

    if case_options.fuzz is not None and known_failures:
        raise InvalidOption("--fuzz cannot be combined with --known-failures")
    if junit and json and junit.resolve() == json.resolve():
        raise InvalidOption(f"--junit and --json are both {json}; use different paths")
    for path in junit, json:
        if path and path.exists():
            raise InvalidOption(f"{path} exists and is not an earlier report; use a different path")
    cases = case_options.load_cases(fit_options, dataset_options)
    suite, judge_keywords = case_options.suite or "quick", judge_options.to_keywords()

    def run_cases(program: Program, **keywords: Any) -> Report:
        if case_options.fuzz is not None:
            return oracle.fuzz(program, case_options.fuzz, seed=case_options.seed or 0, **keywords)
        all_cases = cases or oracle.cases(suite, judge_options.dtype, program)
        selected_cases = filter_cases(all_cases, case_options.only or [])
        return oracle.check(program, selected_cases, known_failures=known_failures, **keywords)

    def publish_report(report: Report) -> None:
        print_lines(*(f"{paragraph}\n" for paragraph in report.details()))
        for path, encode in (junit, report.to_junit), (json, report.to_json):
            if path:
                write_file(path, encode(), force=True)

    try:
        program = candidate_options.start_program()
    except (ChildProcessError, TimeoutError) as error:
        publish_report(report := oracle.Report.of_no_start(error))
    else:
        with program:
            with _report_progress("Checking") as progress:
                report = run_cases(
                    program, fail_on_skip=fail_on_skip, progress=progress, **judge_keywords
                )
            publish_report(report)
            if save and not case_options.case and report.failures:
                with show_spinner("Shrinking"):
                    saved = list(save_failures(program, report, failures, **judge_keywords))
                arguments = [*judge_options.to_arguments(), *candidate_options.to_arguments()]
                for failure in saved:
                    _print_saved_failure(failure, case_options, arguments)
    print_lines(report.headline(), style=STYLES[report.outcome])
    raise typer.Exit(EXIT_CODES[report.outcome])


@contextmanager
def _report_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on a terminal. In a log, print a line every `PROGRESS_INTERVAL`."""
    start, counts, is_finished = time.monotonic(), "starting", threading.Event()

    def print_progress() -> None:  # In a thread, since one large case can take minutes.
        while not sys.stderr.isatty() and not is_finished.wait(PROGRESS_INTERVAL):
            print_warning(f"{label}: {counts} after {time.monotonic() - start:.0f} s")

    def update_progress(completed_count: int, total: int) -> None:
        nonlocal counts
        counts = f"{completed_count}/{total}"
        update_bar(completed_count, total)

    with show_progress(label) as update_bar, ThreadPoolExecutor(1) as executor:
        executor.submit(print_progress)
        try:
            yield update_progress
        finally:
            is_finished.set()


def _print_saved_failure(
    failure: SavedFailure, case_options: CaseOptions, arguments: list[str]
) -> None:
    """Print a saved failure, and the command that replays it."""
    from tascs_ref.oracle.case import SIGNATURES

    case = failure.result.case
    if failure.path:
        arrays = SIGNATURES[case.function].arrays
        shapes = [f"{name} {'×'.join(map(str, case.data[name].shape))}" for name in arrays]
        print_lines(f"{case.id}, saved as {', '.join(shapes) or 'itself'}:", style="bold")
        print_lines(str(failure.result.verdict))
        source = ["--case", str(failure.path)]
    else:
        print_lines(f"{case.id} is not saved: {failure.reason}.", style="bold")
        has_suite_id = not case_options.data and case_options.fuzz is None
        source = ["--suite", case_options.suite or "quick", "--only", glob.escape(case.id)]
        source *= has_suite_id and failure.is_replayable
    if source:
        print_lines(f"Replay it with: {shlex.join(['tascs-ref', 'check', *source, *arguments])}")
    print_lines("")


@expand_option_groups
def bench(
    *,
    candidate_options: CandidateOptions,
    size: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N,P,Q",
            help="A size to time. Repeatable.",
            show_default="four, up to 500,100000,100",
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(help="The number of data sets at each size.")] = 3,
    seed: Annotated[
        int | None, typer.Option(help="The seed of the data.", show_default="a fresh one")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The directory for bench.json and bench.png.", show_default="tascs-bench-SEED"
        ),
    ] = None,
    force: Force = False,
    judge_options: JudgeOptions,
    fit_options: FitOptions,
) -> None:
    """Time an implementation beside the reference, and judge each timed answer."""
    from tascs_ref import oracle
    from tascs_ref.files.writing import check_output_paths, write_files
    from tascs_ref.oracle.benchmark import DEFAULT_SIZES, draw_seed

    seed = draw_seed() if seed is None else seed
    output_directory, file_names = out or Path(f"tascs-bench-{seed}"), ["bench.json", "bench.png"]
    check_output_paths(output_directory, file_names, force)
    for name in file_names:  # An earlier speed-up must not survive a run that fails.
        (output_directory / name).unlink(missing_ok=True)
    sizes = [_parse_size(text) for text in size] if size else DEFAULT_SIZES
    keywords = judge_options.to_keywords() | fit_options.to_keywords()

    print_lines(f"The seed is {seed}. Repeat these data with --seed {seed}.")
    try:
        program = candidate_options.start_program()
    except (ChildProcessError, TimeoutError) as error:
        print_lines(*oracle.Report.of_no_start(error).details())
        raise typer.Exit(EXIT_CODES["fail"]) from None
    with program, _report_progress("Timing") as progress:
        benchmark = oracle.bench(
            program, sizes, seed=seed, repeats=repeats, progress=progress, **keywords
        )

    print_table("Median times", benchmark.to_table())
    print_lines(*(f"{note}\n" for note in benchmark.notes))
    benchmark.plot().savefig(image := io.BytesIO(), format="png")
    contents = benchmark.to_json(), image.getvalue()
    write_files(output_directory, dict(zip(file_names, contents, strict=True)), force)
    headline = (
        f"{benchmark.outcome.upper()}. Wrote {' and '.join(file_names)} to {output_directory}."
    )
    print_lines(headline, style=STYLES[benchmark.outcome])
    raise typer.Exit(EXIT_CODES[benchmark.outcome])


def _parse_size(text: str) -> list[int]:
    try:
        return list(map(int, text.split(",")))
    except ValueError:
        raise InvalidOption(
            f"--size must be three integers, as in 200,5000,30, got {text!r}"
        ) from None


@expand_option_groups
def judge(
    x: XFile,
    y: Annotated[str, typer.Argument(metavar="Y", help="The responses.")],
    answer: Annotated[Path, typer.Argument(metavar="ANSWER", help="The answer: JSON or .npz.")],
    *,
    fit_options: FitOptions,
    judge_options: JudgeOptions,
    dataset_options: DatasetOptions,
) -> None:
    """Judge one answer on your own data. Exit codes are those of check."""
    from tascs_ref import oracle
    from tascs_ref.oracle.outcome import classify_verdict

    options, document = fit_options.to_keywords(), _read_answer(answer)
    X, Y = load_matrices(dataset_options, x, y)
    with show_spinner("Judging"):
        verdict = oracle.judge(X, Y, document, **judge_options.to_keywords(), **options)
    outcome = classify_verdict(verdict)
    print_lines(str(verdict), style=STYLES[outcome])
    raise typer.Exit(EXIT_CODES[outcome])


def _read_answer(path: Path) -> object:
    """Read an answer's fields, a reply of the protocol, or a fit that this package saved."""
    from tascs_ref.files.as_json import has_format, read_json
    from tascs_ref.oracle.formats import load_npz_answer

    if path.suffix.lower() == ".npz":
        return load_npz_answer(path)
    document = read_json(path, "an answer", dict[str, Any])
    if has_format(document, "fit"):
        fit = tascs_ref.load(path)
        if fit.adjustment or fit.transform:
            raise InvalidOption(f"the adjustment or transform of {path} {OUTSIDE_PROTOCOL}")
        return fit
    return document.get("answer", document)


@expand_option_groups
def vectors(
    output_directory: Annotated[Path, typer.Argument(metavar="DIR", help="The output directory.")],
    suite: Annotated[Literal["quick", "full"], typer.Option(help="The suite to export.")] = "quick",
    force: Force = False,
    *,
    judge_options: JudgeOptions,
) -> None:
    """Export a suite as JSON with the expected answers, for CI that has no Python."""
    from tascs_ref import oracle

    with _report_progress("Certifying") as update_progress:
        case_count = oracle.write_vectors(
            output_directory,
            suite,
            force=force,
            progress=update_progress,
            **judge_options.to_keywords(),
        )
    index_path = output_directory / "index.json"
    print_lines(f"Wrote {case_count:,} cases to {output_directory}. The index is {index_path}.")
