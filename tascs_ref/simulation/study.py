"""Running methods on shared draws from a grid of designs, and the views of their results.

Modules are imported on use, so that `tascs-ref --help` does not load pandas, joblib or pydantic.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.text import format_count
from tascs_ref.simulation.given import Parameter
from tascs_ref.simulation.metrics import METRIC_NAMES, Metric
from tascs_ref.simulation.named import Designs
from tascs_ref.simulation.records import (
    Mean,
    Record,
    check_name,
    list_metrics,
    list_parameter_names,
    summarise_records,
)
from tascs_ref.simulation.tables import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from tascs_ref.runtime.parallel import Progress, Workers
    from tascs_ref.simulation.runner import Method

DEFAULT_REPLICATIONS = 100

SUMMARY_METRICS = ("pdr", "fdr", "exact", "graph_pdr", "graph_fdr", "prediction_error")


@dataclass(frozen=True, repr=False)
class Study:
    """The record of each method on each draw, of which `reused` came from a checkpoint.

    With a `baseline` method, a view shows each other method's score minus the baseline's on the
    same draw. The Monte Carlo error is that of these paired differences.
    """

    seed: int
    records: tuple[Record, ...]
    reused: int = 0

    def replications(self) -> pd.DataFrame:
        """Return a row for each record, with its scores or its error."""
        import pandas as pd

        names = list_parameter_names(self.records)
        return pd.DataFrame(
            {**r.get_parameters(names), "method": r.method, "replication": r.replication}
            | {"seconds": r.seconds, "error": r.error, **r.scores}
            for r in self.records
        )

    def table(self, baseline: str | None = None) -> pd.DataFrame:
        """Return a row for each design, method and metric.

        `estimate` is the mean over the `replications` that succeeded, and `mc_error` its standard
        error. `failed` counts the others. A method that always failed has one row, with no metric.
        """
        import pandas as pd

        return pd.DataFrame(
            {**row.parameters, "method": row.method, "metric": metric}
            | {**asdict(mean), "failed": row.failed}
            for row in summarise_records(self.records, baseline)
            for metric, mean in (row.means or {"": Mean(math.nan, math.nan, 0)}).items()
        )

    def tabulate(self, *metrics: str, baseline: str | None = None) -> Table:
        """Return the wide table of `metrics`: by default `SUMMARY_METRICS`, and any added ones."""
        rows = summarise_records(self.records, baseline)
        available = list_metrics(rows)
        for metric in metrics:
            check_name("metric", metric, available)
        defaults = [m for m in SUMMARY_METRICS if m in available]
        defaults += [m for m in available if m not in METRIC_NAMES]
        subject = "Means" if baseline is None else f"Paired differences from {baseline}"
        draws = format_count(len({record.replication for record in self.records}), "draw")
        title = f"{subject} ± Monte Carlo errors, from {draws} with seed {self.seed}."
        return Table(rows, metrics or defaults, title)

    def plot(self, metric: str, parameter: str, baseline: str | None = None) -> Figure:
        """Plot `metric` against `parameter`, with a panel for each setting of the others."""
        import matplotlib.pyplot as plt

        from tascs_ref.simulation.plots import plot_metric

        label = metric if baseline is None else f"{metric}, minus {baseline}"
        rows = summarise_records(self.records, baseline)
        return plot_metric(rows, metric, parameter, label, plt.figure)

    def select(self, **values: Parameter) -> Study:
        """Return the part of the study whose designs have these parameter values."""
        records = tuple(r for r in self.records if r.get_parameters(values) == values)
        if not records:
            raise InvalidOption(f"no design has the parameters {values}")
        return Study(self.seed, records)

    def save(
        self, output_directory: Path | str, baseline: str | None = None, *, force: bool = False
    ) -> None:
        """Write the tables and plots of `study --out`. `baseline` defaults to the first method."""
        from tascs_ref.files.writing import write_files
        from tascs_ref.simulation.outputs import encode_study_files

        differences = self.tabulate(baseline=baseline or self.records[0].method)
        files = encode_study_files(self.table(), self.replications(), self.tabulate(), differences)
        write_files(Path(output_directory), files, force)

    def __repr__(self) -> str:
        return repr(self.tabulate())


def run_study(
    designs: Designs,
    methods: Method | Mapping[str, Method],
    replications: int = DEFAULT_REPLICATIONS,
    *,
    metrics: Mapping[str, Metric] | None = None,
    seed: int = 0,
    workers: Workers = 1,
    checkpoint: Path | str | None = None,
    progress: Progress = True,
) -> Study:
    """Run every method on the same draws of every design. A draw that fails is never redrawn.

    Replication r of a design is `design.draw(seed, r)`, independently of the other designs.

    Args:
        designs: A `Design` or a function `design(rng)`, a list of them, or a mapping by name.
        methods: A function `method(X, Y)`, or a mapping by name. A randomised method must seed
            itself.
        replications: The number of draws for each design.
        metrics: Functions `metric(estimate, sample)` by name, in addition to those of `score`.
        seed: The seed of the whole study.
        workers: A number of processes, -1 for one on each core, or a Dask client.
        checkpoint: A file to which each result is appended. A stored result is reused if its
            method, design, metrics and package versions are unchanged.
        progress: Whether to show a progress bar, or a callback of (completed, total) draws.

    Examples:
        >>> import tascs_ref
        >>> from tascs_ref.simulation import Design
        >>> study = run_study(Design(n=50, p=20, q=3), {"TASCs": tascs_ref.fit}, 5)
        >>> list(study.table().columns[-6:])
        ['method', 'metric', 'estimate', 'mc_error', 'replications', 'failed']
    """
    from tascs_ref.simulation.plan import Plan

    plan = Plan(designs, methods, metrics or {}, replications, seed)
    return Study(seed, plan.run(workers, checkpoint, progress), plan.reused_count)
