"""The `tascs-ref` command. Commands import their libraries when called, so `--help` is fast."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from tascs_ref.cli import analysis, judging, simulating
from tascs_ref.core.errors import Refusal
from tascs_ref.runtime.console import print_error, print_lines
from tascs_ref.version import __version__

COMMANDS_BY_PANEL: dict[str, dict[str, Callable[..., None]]] = {
    "Analyse data": {
        "demo": analysis.run_demo,
        "fit": analysis.fit_files,
        "predict": analysis.predict_responses,
        "stability": analysis.measure_stability,
        "verify": analysis.verify_files,
    },
    "Test another implementation": {
        "check": judging.check,
        "bench": judging.bench,
        "judge": judging.judge,
        "vectors": judging.vectors,
    },
    "Study the method": {
        "simulate": simulating.simulate,
        "study": simulating.study,
    },
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for panel, commands in COMMANDS_BY_PANEL.items():
    for name, command in commands.items():
        command_class = judging.CheckCommand if command is judging.check else None
        app.command(name, cls=command_class, rich_help_panel=panel)(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_lines(f"tascs-ref {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """TASCs: find the nonzeros of B, and of the error precision matrix, in Y = XB + E."""


class Terminated(BaseException):
    """A signal was received. The oracle would report a `SystemExit` as a candidate's crash."""


def main() -> None:
    """Run the command. SIGTERM and SIGHUP unwind the stack, which ends any child process."""

    def raise_terminated(signal_number: int, _: object) -> None:
        raise Terminated(signal_number)

    signal.signal(signal.SIGTERM, raise_terminated)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, raise_terminated)
    try:
        with exit_on_user_error():
            app(prog_name="tascs-ref", windows_expand_args=False)  # CYP* is a column pattern.
    except Terminated as error:
        sys.exit(128 + error.args[0])


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Convert an input, I/O or memory error to a message and exit code 2, with no traceback."""
    try:
        yield
    except (Refusal, OSError) as error:
        print_error(str(error))
        sys.exit(2)
    except MemoryError:
        print_error("out of memory: the data are too large for this machine")
        sys.exit(2)
