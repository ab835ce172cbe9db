"""The command: python -m theory_checks [NAME...] [OPTIONS]."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from tascs_ref.cli import exit_on_user_error
from tascs_ref.cli.parameters import Force, Seed, WorkerCount, expand_option_groups
from tascs_ref.cli.simulating import DesignOptions, DesignSpecs
from tascs_ref.core.errors import InvalidOption
from tascs_ref.files.as_csv import encode_frame_csv
from tascs_ref.files.writing import check_output_paths, write_files
from tascs_ref.runtime.console import print_lines, print_table
from tascs_ref.simulation.named import get_parameters, list_designs
from tascs_ref.simulation.tables import format_parameters
from theory_checks import frequencies, report
from theory_checks.context import MAX_FALSE_ALARM_PROBABILITY
from theory_checks.designs import TRIAL_COUNT
from theory_checks.runner import CHECK_PACKAGES, run_checks

REPORT_DIRECTORY = Path("theory-report")
FREQUENCY_FILE = "frequencies.csv"


@expand_option_groups
def main(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(CHECK_PACKAGES)}.")
    ] = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(help="The output directory.", show_default=str(REPORT_DIRECTORY))
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Five times the trials, larger n.")] = False,
    workers: WorkerCount = -1,
    force: Force = False,
    trials: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=frequencies.MAX_TRIALS,
            help="The number of draws for each design.",
            show_default=str(TRIAL_COUNT),
        ),
    ] = None,
    design: DesignSpecs = None,
    *,
    design_options: DesignOptions,
) -> None:
    """Check the supplement's claims. Exits with 1 on an unexpected result.

    With --trials or a design option, report the frequency of each claim's event, with no verdict.
    The defaults are then n = 50,100,200,400, p = 2n and q = 4.
    """
    values = design_options.parse_values()
    if not (values or design or trials):
        _report_checks(names or [], seed, out or REPORT_DIRECTORY, full, workers, force)
        return
    if full or not names:
        raise InvalidOption("--trials and the design options need a check's name, and no --full")
    if out:
        check_output_paths(out, [FREQUENCY_FILE], force)
    functions = list_designs(design_options.create_designs(design)) if design else None
    jobs = [
        (name, d) for name in names for d in functions or frequencies.iter_designs(name, values)
    ]
    results = frequencies.measure_events(jobs, trials or TRIAL_COUNT, seed, workers)
    _print_frequencies(results)
    if out:
        frame = pd.DataFrame(result.get_columns() for result in results)
        write_files(out, {FREQUENCY_FILE: encode_frame_csv(frame)}, force)
        print_lines(f"Wrote {out / FREQUENCY_FILE}.")


def _print_frequencies(results: list[frequencies.Frequency]) -> None:
    parameters = [get_parameters(result.design) for result in results]
    shared = {k: v for k, v in parameters[0].items() if all(p.get(k) == v for p in parameters)}
    rows = [("Check", "Design", "Frequency (exact 95% interval)", "Outside the hypotheses")]
    for result, values in zip(results, parameters, strict=True):
        design = format_parameters({k: v for k, v in values.items() if k not in shared})
        rows.append((result.name, design, str(result.count), result.describe_violations()))
    print_table(f"Frequencies with {format_parameters(shared)}", rows)
    print_lines("No verdict: each claim is a limit in n, and holds only under its hypotheses.")


def _report_checks(
    names: list[str], seed: int, out: Path, full: bool, workers: int, force: bool
) -> None:
    force |= report.is_replaceable(out, seed, is_complete_full_run=full and not names)
    check_output_paths(out, report.FILE_NAMES, force)
    results = run_checks(names, seed, full, workers)
    write_files(out, report.encode_files(results, seed, full), force)

    rows = [(result.name, result.title, result.verdict) for result in results]
    print_table("The supplement's claims, and errata", [("Check", "Statement", "Verdict"), *rows])
    unexpected_findings = [
        (result.name, finding) for result in results for finding in result.unexpected_findings
    ]
    for name, finding in unexpected_findings:
        description = "was unexpectedly accepted" if finding.passed else "was rejected"
        print_lines(
            f"{name}: '{finding.statement}' {description}: {finding.evidence}.", style="bold red"
        )
    false_alarm_bound = report.compute_false_alarm_bound(results)
    print_lines(f"The false alarm probability is at most {false_alarm_bound:.1e}.")
    print_lines(f"The report is {out / 'report.md'}.")
    has_failed = unexpected_findings or false_alarm_bound > MAX_FALSE_ALARM_PROBABILITY
    raise typer.Exit(1 if has_failed else 0)


if __name__ == "__main__":
    with exit_on_user_error():
        typer.run(main)
