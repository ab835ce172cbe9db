"""Plain-text formatting: counts, tables, and escaping of control characters."""

import re
from collections.abc import Sequence

UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class DisplayText(str):
    """A string whose `repr` is its content, so that a notebook or prompt shows it as printed."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def escape_unprintable(text: str) -> str:
    """Escape the characters that a terminal would interpret, or that XML does not allow."""
    return UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def format_count(count: int, noun: str) -> str:
    """Return "1 edge" or "2 edges"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the aligned lines of a table whose first row holds the column names."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *body = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return [header, "-" * len(header), *body]
