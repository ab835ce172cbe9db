"""The `simulate` and `study` commands."""

import inspect
import json
import pkgutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import tascs_ref
from tascs_ref import competitors
from tascs_ref.cli.parameters import Force, Seed, WorkerCount, expand_option_groups
from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.console import (
    print_error,
    print_lines,
    print_table,
    print_warning,
    show_spinner,
)
from tascs_ref.simulation import Design, Study, conditions, grid
from tascs_ref.simulation.assumptions import is_affordable
from tascs_ref.simulation.records import check_name
from tascs_ref.simulation.study import DEFAULT_REPLICATIONS
from tascs_ref.simulation.tables import format_parameters

DEFAULT_METHODS = ("tascs,stages=1", "tascs", "tascs,refit=gls")
METHOD_NAMES = f"tascs, {', '.join(competitors.METHODS)} or MODULE:FUNCTION"

DesignSpecs = Annotated[
    list[str] | None,
    typer.Option(help="A design function, as MODULE:FUNCTION[,KEY=VALUE...]. Repeatable."),
]


def _declare_design_option(name: str, description: str) -> Any:
    flags = [f"--{name}", f"-{name}"] if name in ("n", "p", "q") else [f"--{name}"]
    panel, default = "Design (study takes lists, as in 50,100)", str(getattr(Design, name))
    return typer.Option(*flags, help=description, show_default=default, rich_help_panel=panel)


@dataclass(frozen=True)
class DesignOptions:
    """The fields of `Design`, each as a comma-separated list of values, or None for the default."""

    type: Annotated[str | None, _declare_design_option("type", "I, II, III or IV.")] = None
    n: Annotated[str | None, _declare_design_option("n", "Sample count.")] = None
    p: Annotated[str | None, _declare_design_option("p", "Covariate count.")] = None
    q: Annotated[str | None, _declare_design_option("q", "Response count.")] = None
    p0: Annotated[str | None, _declare_design_option("p0", "True support size.")] = None
    h: Annotated[str | None, _declare_design_option("h", "Explained variance fraction.")] = None
    precision: Annotated[
        str | None,
        _declare_design_option(
            "precision", "identity, ar1, band, block, hub, random or scale-free."
        ),
    ] = None
    rho: Annotated[str | None, _declare_design_option("rho", "Strength of error dependence.")] = (
        None
    )
    errors: Annotated[str | None, _declare_design_option("errors", "normal, t or skewed.")] = None
    df: Annotated[
        str | None, _declare_design_option("df", "Degrees of freedom of t and skewed errors.")
    ] = None
    effects: Annotated[str | None, _declare_design_option("effects", "even, uneven or none.")] = (
        None
    )

    def parse_values(self) -> dict[str, list[Any]]:
        """Return the list of values of each option that was given."""
        texts = {name: text for name, text in asdict(self).items() if text is not None}
        return {name: list(map(_parse_value, text.split(","))) for name, text in texts.items()}

    def create_designs(self, specs: list[str] | None = None) -> list[Any]:
        """Return a design for every combination of the values, or those of the `--design` specs."""
        values = self.parse_values()
        if specs and values:
            raise InvalidOption(
                f"--{next(iter(values))} does not apply to --design; "
                "give a function's arguments as MODULE:FUNCTION,KEY=VALUE"
            )
        return [_resolve_function("design", spec) for spec in specs] if specs else grid(**values)


@expand_option_groups
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    seed: Seed = 0,
    replication: Annotated[int, typer.Option(help="The index of the draw within a study.")] = 0,
    force: Force = False,
    *,
    design_options: DesignOptions,
) -> None:
    """Draw X and Y from one of the paper's designs, and write them with the true parameters."""
    from tascs_ref.files.writing import write_files
    from tascs_ref.simulation.export import encode_sample_files

    design, *other_designs = design_options.create_designs()
    if other_designs:
        raise InvalidOption("simulate takes one value for each option; study takes lists")
    with show_spinner("Drawing"):
        sample = design.draw(seed, replication)
        files = encode_sample_files(sample, seed, replication)
        write_files(out, files, force)
    print_lines(f"Wrote {', '.join(files)} to {out}.")
    if sample.coef.any() and is_affordable(design.n, design.p, design.q, design.p0):
        rows = conditions(sample.X, sample.coef).rows()
        print_table("The paper's conditions, on this draw", rows)


@expand_option_groups
def study(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The output directory. Its checkpoint is resumed."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{METHOD_NAMES}, then any options: 'tascs,refit=gls'. Repeatable.",
            show_default="stage 1, TASCs and the GLS refit",
        ),
    ] = None,
    design: DesignSpecs = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="An added metric, as MODULE:FUNCTION. Repeatable.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            help="The method to subtract in paired differences.", show_default="the first"
        ),
    ] = None,
    replications: Annotated[
        int, typer.Option(help="The number of draws for each design.")
    ] = DEFAULT_REPLICATIONS,
    seed: Seed = 0,
    workers: WorkerCount = -1,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    replay: Annotated[
        int | None, typer.Option(metavar="R", help="Run only replication R, and raise its errors.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite another study's tables and plots.")
    ] = False,
    *,
    design_options: DesignOptions,
) -> None:
    """Compare methods on shared draws from a grid of designs."""
    from tascs_ref.simulation.plan import Plan

    methods = {spec: _resolve_method(spec) for spec in method or DEFAULT_METHODS}
    metrics = {spec.split(":", 1)[-1]: _resolve_function("metric", spec) for spec in metric or ()}
    if len(metrics) < len(metric or ()):
        raise InvalidOption("each --metric must have a different function name or options")
    if baseline is not None:
        check_name("--baseline", baseline, methods)
    plan = Plan(design_options.create_designs(design), methods, metrics, replications, seed)
    if replay is not None:
        for cell, scores in plan.replay_replication(replay):
            print_lines(f"{format_parameters(cell.parameters)}, {cell.method}: {scores}")
        return

    with _connect_dask(dask) if dask else nullcontext(workers) as pool:
        if out:
            from tascs_ref.simulation.export import run_study_in_directory
            from tascs_ref.simulation.outputs import STUDY_FILES

            result = run_study_in_directory(out, plan, baseline, pool, force)
            print_lines(f"Wrote {', '.join(STUDY_FILES)} to {out}.")
        else:
            result = Study(seed, plan.run(pool, None, progress=True))
    for name in dict.fromkeys([None, baseline]):
        table = result.tabulate(baseline=name)
        print_table(table.title, table.format_cells())
    failures = [record for record in result.records if record.error]
    for record in {record.method: record for record in reversed(failures)}.values():
        print_warning(
            f"First failure of {record.method}, in replication {record.replication}: {record.error}"
        )
    if len(failures) == len(result.records):
        print_error("every replication failed")
        raise typer.Exit(1)


def _parse_value(text: str) -> Any:
    """Parse a number, true, false, null or none. Return any other text as a string."""
    with suppress(ValueError):
        return json.loads(text.lower().replace("none", "null"))
    with suppress(ValueError):
        return float(text)
    return text.strip()


def _parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split `NAME[,KEY=VALUE...]` into the name and the keyword arguments."""
    name, *settings = spec.split(",")
    pairs = (setting.partition("=") for setting in settings)
    return name, {key: _parse_value(value) for key, _, value in pairs}


def _resolve_function(
    kind: str, spec: str, resolve: Callable[[str], Any] = pkgutil.resolve_name
) -> Callable[..., Any]:
    """Return the function that `MODULE:FUNCTION[,KEY=VALUE...]` specifies."""
    name, options = _parse_spec(spec)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function = resolve(name)
        inspect.signature(function).bind_partial(**options)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InvalidOption(f"cannot use the {kind} {spec!r}: {error}") from None
    return partial(function, **options) if options else function


def _resolve_method(spec: str) -> Callable[..., Any]:
    """Return the function of a `--method` value, which may also have a built-in name."""

    def resolve_name(name: str) -> Any:
        if name == "tascs":
            tascs_ref.Options(**_parse_spec(spec)[1])  # Validates the values.
            return tascs_ref.fit
        if name in competitors.METHODS:
            competitors.check_installed(name)
            return competitors.METHODS[name]
        if name.isidentifier():
            raise InvalidOption(f"expected {METHOD_NAMES}")
        return pkgutil.resolve_name(name)

    return _resolve_function("method", spec, resolve_name)


def _connect_dask(address: str) -> AbstractContextManager[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InvalidOption("--dask requires the extra `dask` of this package") from None
    return Client(address)  # type: ignore[no-untyped-call]
