"""Groups of command-line options that several commands share.

Each group is a dataclass. A command takes it as one keyword-only parameter, and
`expand_option_groups` converts its fields to Typer options.
"""

import csv
import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tascs_ref.runtime.console import show_spinner
from tascs_ref.validation.options import DEFAULTS, Options, Penalty, Refit

if TYPE_CHECKING:
    from tascs_ref.files.options import ReadOptions
    from tascs_ref.inputs.dataset import Dataset
    from tascs_ref.inputs.new_samples import NewSamples
    from tascs_ref.validation.labels import Names

XFile = Annotated[
    str,
    typer.Argument(
        metavar="X",
        help="The covariates: CSV or TSV (optionally gzipped), .xlsx, book.xlsx#SHEET or .npy.",
    ),
]
YFile = Annotated[
    str | None,
    typer.Argument(
        metavar="Y", help="The responses. Omit with --responses, or for the network of one file."
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Overwrite existing output files.")]
Seed = Annotated[int, typer.Option(help="The random seed.")]
WorkerCount = Annotated[int, typer.Option(help="The number of processes, or -1 for one per core.")]

_declare_method_option = functools.partial(typer.Option, rich_help_panel="Method options")
_declare_file_option = functools.partial(typer.Option, rich_help_panel="Input options")


class DataProblem(StrEnum):
    """The findings of `tascs_ref.data_check.check_data`."""

    SYMMETRIC = "symmetric"
    SUMMARY = "summary"
    CODE = "code"
    EXTREME = "extreme"
    REPEATS = "repeats"
    RARE = "rare"
    CONSTANT_SUM = "constant-sum"


@dataclass(frozen=True)
class FitOptions:
    """The six options of the method."""

    gamma: Annotated[
        str,
        _declare_method_option(
            help="EBIC's weight: 'auto' favours power, 1 makes fewer false discoveries."
        ),
    ] = str(DEFAULTS.gamma)
    penalty: Annotated[Penalty, _declare_method_option(help="The form of EBIC's penalty.")] = (
        DEFAULTS.penalty
    )
    stages: Annotated[int, _declare_method_option(help="The number of stages.")] = DEFAULTS.stages
    refit: Annotated[
        Refit,
        _declare_method_option(
            help="'ols' is the paper's; 'gls' suits strongly correlated errors."
        ),
    ] = DEFAULTS.refit
    max_features: Annotated[
        int | None,
        _declare_method_option(
            help="The maximum number of covariates per response.", show_default="n/2"
        ),
    ] = DEFAULTS.max_features
    intercept: Annotated[bool, _declare_method_option(help="Fit an intercept.")] = (
        DEFAULTS.intercept
    )

    def to_keywords(self) -> dict[str, Any]:
        """Validate the options, and return them as keyword arguments for `fit`."""
        keywords = asdict(self)
        with suppress(ValueError):  # `Options` validates a non-numeric value.
            keywords["gamma"] = float(self.gamma)
        return asdict(Options(**keywords))


@dataclass(frozen=True)
class TableOptions:
    """The options for parsing files."""

    transpose: Annotated[
        bool, _declare_file_option("--transpose", help="Samples are in columns.")
    ] = False
    transpose_x: Annotated[
        bool, _declare_file_option("--transpose-x", help="Transpose only X.")
    ] = False
    transpose_y: Annotated[
        bool, _declare_file_option("--transpose-y", help="Transpose only Y.")
    ] = False
    id_column: Annotated[
        list[str] | None,
        _declare_file_option(metavar="NAME", help="An id column, or 'none'. Repeatable."),
    ] = None
    header: Annotated[
        bool | None,
        _declare_file_option(
            "--header/--no-header", help="Whether a numeric first row is a header."
        ),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, _declare_file_option(help="The decimal mark, if it is ambiguous.")
    ] = None
    exclude: Annotated[
        list[str] | None,
        _declare_file_option(metavar="A,B", help="Columns or samples to leave out, by name."),
    ] = None
    match: Annotated[
        Literal["id", "shared", "position"] | None,
        _declare_file_option(
            help="How to pair rows. 'shared' takes the ids that all files have.",
            show_default="by id if there are ids",
        ),
    ] = None
    na_values: Annotated[
        list[str] | None,
        _declare_file_option(metavar="A,B", help="Missing-value codes, as in --na-values=-9."),
    ] = None
    missing: Annotated[
        Literal["refuse", "drop"], _declare_file_option(help="What to do with incomplete samples.")
    ] = "refuse"
    adjust: Annotated[
        list[str] | None,
        _declare_file_option(
            metavar="A,B|FILE", help="Variables in every model, such as batch: columns, or a file."
        ),
    ] = None
    categorical: Annotated[
        list[str] | None,
        _declare_file_option(metavar="A,B", help="Variables of --adjust whose numbers are labels."),
    ] = None

    def to_read_options(self) -> ReadOptions:
        """Return these options with each comma-separated list split. Quotes protect a comma."""
        from tascs_ref.files.options import ReadOptions

        options = {name: value for name, value in asdict(self).items() if value is not None}
        for name in options.keys() & {"exclude", "na_values", "adjust", "categorical"}:
            options[name] = [item.strip() for row in csv.reader(options[name]) for item in row]
        return ReadOptions(**options)

    def load_new_samples(
        self,
        x_source: str,
        y_source: str | None,
        fit_names: Names,
        selected: Collection[int],
        adjustment_names: Sequence[str] = (),
    ) -> NewSamples:
        """Read the covariates with the `selected` indices, the adjustment variables, and any Y."""
        from tascs_ref.inputs.new_samples import read_new_samples

        options = self.to_read_options()
        with show_spinner("Reading"):
            return read_new_samples(
                x_source, y_source, options, fit_names, selected, adjustment_names
            )


@dataclass(frozen=True)
class DatasetOptions(TableOptions):
    """The options for reading X and Y from one file or two."""

    responses: Annotated[
        list[str] | None,
        _declare_file_option(
            metavar="A,B,C*", help="With one table: response names or glob patterns."
        ),
    ] = None
    groups: Annotated[
        str | None,
        _declare_file_option(metavar="NAME", help="A column whose equal values mark replicates."),
    ] = None
    top_x: Annotated[
        int | None,
        _declare_file_option(
            min=1, metavar="K", help="Keep the K covariates of largest median absolute deviation."
        ),
    ] = None
    top_y: Annotated[
        int | None, _declare_file_option(min=1, metavar="K", help="As --top-x, for responses.")
    ] = None
    allow: Annotated[
        list[DataProblem] | None,
        _declare_file_option(help="Fit despite this finding of the data check. Repeatable."),
    ] = None

    def load_dataset(self, x_source: str, y_source: str | None, check: bool = True) -> Dataset:
        """Call `read_dataset` with these options. `check` is whether to run the data check."""
        from tascs_ref.inputs.dataset import read_dataset

        options = (self if check else replace(self, allow=list(DataProblem))).to_read_options()
        with show_spinner("Reading"):
            return read_dataset(x_source, y_source, options)


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that Typer sees each field of a dataclass parameter as an option."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        group = parameter.annotation
        if isinstance(group, type) and is_dataclass(group):
            groups[parameter.name] = group
            parameters += [
                inspect.Parameter(
                    field.name, parameter.KEYWORD_ONLY, default=field.default, annotation=field.type
                )
                for field in fields(group)
            ]
        else:
            parameters.append(parameter)

    def run_command(**arguments: Any) -> None:
        for name, group in groups.items():
            values = {field.name: arguments.pop(field.name) for field in fields(group)}
            arguments[name] = group(**values)
        command(**arguments)

    run_command.__name__, run_command.__doc__ = command.__name__, command.__doc__
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
