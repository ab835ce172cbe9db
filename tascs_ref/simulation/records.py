"""The results of a study, and their means with Monte Carlo errors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tascs_ref.core.errors import InvalidOption
from tascs_ref.simulation.design import Design
from tascs_ref.simulation.given import Parameter
from tascs_ref.simulation.named import NamedDesign

DESIGN_DEFAULTS = {"design": "Design", "errors": Design.errors, "effects": Design.effects}
"""What a `Design` without these parameters shows, in a table that has them."""


@dataclass(frozen=True)
class Record:
    """The result of one method on one sample: its scores, or its error message."""

    design: Design | NamedDesign
    replication: int
    method: str
    seconds: float
    scores: dict[str, float]
    error: str | None
    parameters: Mapping[str, Parameter]

    def get_parameters(self, names: Iterable[str]) -> dict[str, Parameter]:
        """Return the design's value for each of `names`, which may come from other designs."""
        source = self.design.function if isinstance(self.design, NamedDesign) else self.design
        defaults = DESIGN_DEFAULTS if isinstance(source, Design) else {}
        return {name: self.parameters.get(name, defaults.get(name)) for name in names}


@dataclass(frozen=True)
class Mean:
    """A mean over replications, and its standard error, which is NaN for one replication."""

    estimate: float
    mc_error: float
    replications: int

    @classmethod
    def from_values(cls, values: Sequence[float]) -> Mean:
        """Summarise independent values."""
        count = len(values)
        sd = float(np.std(values, ddof=1)) if count > 1 else math.nan
        return cls(float(np.mean(values)), sd / math.sqrt(count), count)


@dataclass(frozen=True)
class Row:
    """One method on one design. `parameters` has the same keys in every row of a study."""

    parameters: Mapping[str, Parameter]
    method: str
    means: Mapping[str, Mean]
    failed: int


def summarise_records(records: Sequence[Record], baseline: str | None = None) -> list[Row]:
    """Return a row for each design and method.

    With a `baseline`, each value is a method's score minus the baseline's on the same draw, and a
    draw counts as failed if either method failed.
    """
    methods = list(dict.fromkeys(record.method for record in records))
    if baseline is not None:
        check_name("baseline", baseline, methods)
    groups: dict[str, dict[str, list[Record]]] = {}
    for record in records:
        by_method = groups.setdefault(repr(record.parameters), {})
        by_method.setdefault(record.method, []).append(record)

    rows, names = [], list_parameter_names(records)
    for by_method in groups.values():
        for method, group in by_method.items():
            if baseline is None:
                scores = [record.scores for record in group if record.error is None]
            elif method != baseline:
                scores = _subtract_scores(group, by_method.get(baseline, []))
            else:
                continue
            metrics = dict.fromkeys(metric for values in scores for metric in values)
            means = {m: Mean.from_values([s[m] for s in scores if m in s]) for m in metrics}
            rows.append(
                Row(group[0].get_parameters(names), method, means, len(group) - len(scores))
            )
    return rows


def list_parameter_names(records: Iterable[Record]) -> list[str]:
    """Return the parameters of any of the designs, with `design` first."""
    names = dict.fromkeys(name for record in records for name in record.parameters)
    return sorted(names, key=lambda name: name != "design")


def list_varying_parameters(rows: Sequence[Row]) -> list[str]:
    """Return the parameters that have more than one value."""
    names = rows[0].parameters if rows else ()
    return [name for name in names if len({row.parameters[name] for row in rows}) > 1]


def list_metrics(rows: Iterable[Row]) -> list[str]:
    """Return the metrics that any row has."""
    return list(dict.fromkeys(metric for row in rows for metric in row.means))


def check_name(argument: str, name: str, allowed: Iterable[str]) -> None:
    """Raise unless `name` is one of `allowed`."""
    if name not in (allowed := list(allowed)):
        raise InvalidOption(f"{argument} must be one of {', '.join(allowed)}, not {name!r}")


def _subtract_scores(records: list[Record], baselines: list[Record]) -> list[dict[str, float]]:
    """Return the differences on each replication in which both methods succeeded."""
    subtrahends = {r.replication: r.scores for r in baselines if r.error is None}
    return [
        {m: value - other[m] for m, value in record.scores.items() if m in other}
        for record in records
        if record.error is None and (other := subtrahends.get(record.replication)) is not None
    ]
