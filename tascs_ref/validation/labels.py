"""Row and column labels: default names, lookup by name, and matching two sequences of labels."""

import csv
import io
import shlex
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from tascs_ref.core.errors import InvalidData


@dataclass(frozen=True)
class Names:
    """The column names of X and of Y, if data frames supplied them."""

    covariates: tuple[str, ...] | None = None
    responses: tuple[str, ...] | None = None

    def get_covariate(self, index: int) -> str:
        """Return a covariate's name, or x0, x1, ... if there are none."""
        return self.covariates[index] if self.covariates else f"x{index}"

    def get_response(self, index: int) -> str:
        """Return a response's name, or y0, y1, ... if there are none."""
        return self.responses[index] if self.responses else f"y{index}"


def match_labels(
    requested: Sequence[Hashable], available: Sequence[Hashable], subject: str, remedy: str
) -> list[int]:
    """Return the index in `available` of each requested label, which must be once in both.

    The error message is "cannot match {subject}: ... {remedy}".
    """
    available_counts, requested_counts = Counter(available), Counter(requested)
    for label in requested:
        if available_counts[label] != 1 or requested_counts[label] != 1:
            problem = "repeated" if available_counts[label] else "missing"
            raise InvalidData(f"cannot match {subject}: the label {label!r} is {problem}. {remedy}")
    indices = {label: index for index, label in enumerate(available)}
    return [indices[label] for label in requested]


def format_labels(labels: Sequence[str], limit: int = 50) -> str:
    """Return the first `limit` labels, and the count of the others."""
    return ", ".join(labels[:limit]) + f" and {len(labels) - limit:,} more" * (len(labels) > limit)


def format_option(option: str, labels: Sequence[str]) -> str:
    """Return a command-line option with a list of labels, quoted for a shell."""
    if len(labels) > 50:
        return f"{option} with their names"
    csv.writer(line := io.StringIO(), lineterminator="").writerow(labels)
    return f"{option} {shlex.quote(line.getvalue())}"
