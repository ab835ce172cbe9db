"""A wide table of methods by metrics, as Markdown, CSV and LaTeX."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tascs_ref.runtime.text import escape_unprintable, format_table
from tascs_ref.simulation.given import Parameter
from tascs_ref.simulation.records import Mean, Row, list_varying_parameters

DEFAULT_DECIMALS, MAX_DECIMALS = 3, 8

MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore between two letters or digits is not emphasis."""


@dataclass(frozen=True, repr=False)
class Table:
    """A row for each design and method, and a column of mean ± Monte Carlo error for each metric.

    A column has enough decimals to show its smallest error. Parameters that do not vary are in
    the caption, and a column `failed` appears if a replication failed.
    """

    rows: Sequence[Row]
    metrics: Sequence[str]
    title: str

    @property
    def caption(self) -> str:
        """The title, and the parameters that all rows share."""
        parameters = self.rows[0].parameters if self.rows else {}
        varying = list_varying_parameters(self.rows)
        shared = format_parameters({k: v for k, v in parameters.items() if k not in varying})
        return f"{self.title} {shared}." if shared else self.title

    def format_cells(self) -> list[list[str]]:
        """Return the column names, then the text of each row."""
        parameters = list_varying_parameters(self.rows)
        columns = [
            [name, *(format_parameter(row.parameters[name]) for row in self.rows)]
            for name in parameters
        ]
        columns.append(["method", *(row.method for row in self.rows)])
        for metric in self.metrics:
            columns.append([metric, *_format_means([row.means.get(metric) for row in self.rows])])
        if any(row.failed for row in self.rows):
            columns.append(["failed", *(str(row.failed) for row in self.rows)])
        return [[_flatten_text(cell) for cell in row] for row in zip(*columns, strict=True)]

    def to_markdown(self) -> str:
        """Return a pipe table, followed by the caption."""
        header, *body = [list(map(_escape_markdown, row)) for row in self.format_cells()]
        rule = ["---:" if is_numeric else "---" for is_numeric in self._list_numeric_flags(header)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
        return "\n".join([*lines, "", _escape_markdown(_flatten_text(self.caption)), ""])

    def to_latex(self) -> str:
        """Return a `tabular` that needs the package booktabs, with the caption as a comment."""
        header, *body = self.format_cells()
        flags = self._list_numeric_flags(header)
        lines = [f"% {_flatten_text(self.caption)}"]
        lines += [rf"\begin{{tabular}}{{{''.join('r' if flag else 'l' for flag in flags)}}}"]
        lines += [r"\toprule", " & ".join(map(_escape_latex, header)) + r" \\"]
        for index, cells in enumerate(body):
            if index == 0 or self.rows[index].parameters != self.rows[index - 1].parameters:
                lines.append(r"\addlinespace" if index else r"\midrule")
            escaped = (
                "$" + cell.replace("±", r"\pm") + "$" if flag and cell else _escape_latex(cell)
                for cell, flag in zip(cells, flags, strict=True)
            )
            lines.append(" & ".join(escaped) + r" \\")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def to_csv(self) -> str:
        """Return every parameter, and unrounded columns `METRIC` and `METRIC_mc_error`."""
        from tascs_ref.files.as_csv import encode_csv

        def list_values(row: Row) -> list[object]:
            means = [row.means.get(metric, Mean(math.nan, math.nan, 0)) for metric in self.metrics]
            numbers = [value for mean in means for value in (mean.estimate, mean.mc_error)]
            cells = [None if math.isnan(number) else number for number in numbers]
            return [*row.parameters.values(), row.method, *cells, row.failed]

        parameters = self.rows[0].parameters if self.rows else {}
        metrics = [metric + suffix for metric in self.metrics for suffix in ("", "_mc_error")]
        names = [*parameters, "method", *metrics, "failed"]
        return encode_csv(names, map(list_values, self.rows)).decode()

    def _list_numeric_flags(self, header: Sequence[str]) -> list[bool]:
        label_count = len(list_varying_parameters(self.rows)) + 1
        return [index >= label_count for index in range(len(header))]

    def __repr__(self) -> str:
        return "\n".join([*format_table(self.format_cells()), _flatten_text(self.caption)])

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def format_parameter(value: Parameter) -> str:
    """Return a parameter's value as text, which is empty for a design without the parameter."""
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def format_parameters(parameters: Mapping[str, Parameter]) -> str:
    """Return text such as "n = 100, rho = 0.5", without the parameters that are None."""
    return ", ".join(f"{k} = {format_parameter(v)}" for k, v in parameters.items() if v is not None)


def _format_means(means: Sequence[Mean | None]) -> list[str]:
    errors = [m.mc_error for m in means if m and 10**-MAX_DECIMALS <= m.mc_error < math.inf]
    decimals = max(0, -math.floor(math.log10(min(errors)))) if errors else DEFAULT_DECIMALS

    def format_mean(mean: Mean) -> str:
        error = "" if math.isnan(mean.mc_error) else f" ± {mean.mc_error:.{decimals}f}"
        return f"{mean.estimate:z.{decimals}f}{error}"

    return [format_mean(mean) if mean else "" for mean in means]


def _flatten_text(text: str) -> str:
    return " ".join(escape_unprintable(text).splitlines())


def _escape_markdown(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;")


def _escape_latex(text: str) -> str:
    """Escape `text`. The braces stop a leading [ or * from continuing the previous command."""
    from pylatexenc.latexencode import unicode_to_latex

    escaped = str(unicode_to_latex(text, unknown_char_policy="unihex", unknown_char_warning=False))
    escaped = re.sub("-(?=-)", "-{}", escaped).replace("|", r"\textbar{}")
    return f"{{{escaped}}}" if re.match(r"\s*[\[*]", escaped) else escaped
