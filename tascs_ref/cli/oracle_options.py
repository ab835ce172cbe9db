"""The option groups of the oracle's commands: the judge, the candidate and the cases."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tascs_ref.arrays import Matrix
from tascs_ref.cli.parameters import DatasetOptions, FitOptions
from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.console import (
    print_warning,
)

if TYPE_CHECKING:
    from tascs_ref.oracle import Case, Program

OUTSIDE_PROTOCOL = "is outside the oracle's protocol; check such a fit with tascs-ref verify"


def create_option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    """Return a Typer option that `--help` lists under `panel`."""
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


@dataclass(frozen=True)
class JudgeOptions:
    """The options of the judge."""

    dtype: Annotated[
        Literal["float64", "float32"],
        create_option("Judge", "The floating-point type of the candidate."),
    ] = "float64"
    strict: Annotated[
        bool, create_option("Judge", "Require ties to go to the lowest index.", "--strict")
    ] = False

    def to_keywords(self) -> dict[str, Any]:
        """Return the options as keyword arguments for the oracle."""
        return asdict(self)

    def to_arguments(self) -> list[str]:
        """Return the command-line arguments for the options that differ from their defaults."""
        return ["--dtype", "float32"] * (self.dtype == "float32") + ["--strict"] * self.strict


@dataclass(frozen=True)
class CandidateOptions:
    """The options that name the implementation under test."""

    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="-- COMMAND...", help="A program that implements the protocol."),
    ] = None
    python: Annotated[
        str | None, typer.Option(metavar="MODULE:FUNCTION", help="Or a function, or a module.")
    ] = None
    timeout: Annotated[
        float, typer.Option(help="Seconds for one small case. It grows with a case's size.")
    ] = 60

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.python):
            raise InvalidOption("pass either --python MODULE:FUNCTION or -- COMMAND, but not both")

    def start_program(self) -> Program:
        """Start the candidate. A failed handshake raises `ChildProcessError` or `TimeoutError`."""
        from tascs_ref.oracle import Program

        if self.python:
            return Program.python(self.python, self.timeout)
        return Program(self.command or [], self.timeout)

    def to_arguments(self) -> list[str]:
        """Return the command-line arguments that name the candidate."""
        timeout = ["--timeout", str(self.timeout)] * (self.timeout != CandidateOptions.timeout)
        return timeout + (
            ["--python", self.python] if self.python else ["--", *(self.command or [])]
        )


@dataclass(frozen=True)
class CaseOptions:
    """The options that choose the cases of `check`."""

    suite: Annotated[
        Literal["quick", "full", "scale"] | None,
        create_option("Cases", "The suite to run.", show_default="quick"),
    ] = None
    only: Annotated[
        list[str] | None,
        create_option("Cases", "Only ids that match, as in 'cap/*'.", metavar="PATTERN"),
    ] = None
    case: Annotated[
        list[Path] | None, create_option("Cases", "Replay a saved case, instead of a suite.")
    ] = None
    data: Annotated[
        tuple[str, str] | None,
        create_option("Cases", "Run fit on your own files, instead of a suite.", metavar="X Y"),
    ] = None
    fuzz: Annotated[
        float | None,
        create_option(
            "Cases",
            "Search random problems for a failure of fit, instead of a suite.",
            metavar="SECONDS",
        ),
    ] = None
    seed: Annotated[
        int | None, create_option("Cases", "The seed for --fuzz.", show_default="0")
    ] = None

    def __post_init__(self) -> None:
        names = "suite", "case", "data", "fuzz"
        if len(sources := [f"--{name}" for name in names if getattr(self, name) is not None]) > 1:
            raise InvalidOption(f"{sources[0]} cannot be combined with {sources[1]}")
        if self.only and sources in (["--data"], ["--fuzz"]):
            raise InvalidOption(f"{sources[0]} cannot be combined with --only")
        if self.seed is not None and self.fuzz is None:
            raise InvalidOption("--seed requires --fuzz: every other case has fixed data")

    def load_cases(self, fit_options: FitOptions, dataset_options: DatasetOptions) -> list[Case]:
        """Return the cases of --case or --data, if either is given."""
        from tascs_ref import oracle

        if not self.data:
            if (fit_options, dataset_options) != (FitOptions(), DatasetOptions()):
                raise InvalidOption("the method options and the input options require --data")
            return list(map(oracle.load_case, self.case or ()))
        options, data = fit_options.to_keywords(), load_matrices(dataset_options, *self.data)
        return [oracle.Case.of("data", " and ".join(self.data), "fit", *data, **options)]


def load_matrices(options: DatasetOptions, x: str, y: str) -> tuple[Matrix, Matrix]:
    """Read X and Y in C order, without the data check: a port must handle any data."""
    if options.adjust:
        raise InvalidOption(f"--adjust {OUTSIDE_PROTOCOL}")
    dataset = options.load_dataset(x, y, check=False)
    print_warning(*dataset.notes)
    return dataset.x.values.copy(), dataset.y.values.copy()
