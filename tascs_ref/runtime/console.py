"""Terminal output. All text passes through `escape_markup`, so users' names are never markup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from tascs_ref.runtime.text import escape_unprintable

RESULT_STYLES = {"pass": "green", "FAIL": "bold red", "skipped": "yellow"}


def escape_markup(text: str, style: str = "") -> Text:
    """Wrap text so that neither Rich nor the terminal interprets any of it."""
    return Text(escape_unprintable(text), style)


def print_lines(*lines: str, style: str = "") -> None:
    """Print lines unwrapped, so that paths and commands can be copied."""
    for line in lines:
        Console(soft_wrap=True).print(escape_markup(line, style))


def print_warning(*lines: str) -> None:
    """Print lines to stderr, since stdout may be redirected to a file."""
    for line in lines:
        Console(stderr=True, soft_wrap=True).print(escape_markup(line, "yellow"))


def print_error(message: str) -> None:
    """Print an error message to stderr."""
    Console(stderr=True, soft_wrap=True).print(
        escape_markup("Error:", "bold red"), escape_markup(message)
    )


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose first row holds the column names."""
    table = Table(title=escape_markup(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for column_name in rows[0]:
        table.add_column(escape_markup(column_name), overflow="fold")
    for row in rows[1:]:
        table.add_row(*(escape_markup(cell, RESULT_STYLES.get(cell, "")) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200  # A file or a pipe has no width, and wrapped names cannot be searched.
    console.line()
    console.print(table)


@contextmanager
def show_spinner(label: str) -> Iterator[None]:
    """Show a spinner, on a terminal, while work of unknown length runs."""
    with Console(stderr=True).status(escape_markup(label)):
        yield


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on a terminal, and yield its callback `update(done, total)`."""
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()]
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
