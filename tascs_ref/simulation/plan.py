"""The runs of a study: validating them, finding those that are stored, and computing the rest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime.console import print_lines, print_warning
from tascs_ref.runtime.parallel import Progress, Workers, run_jobs
from tascs_ref.runtime.seeds import create_generator
from tascs_ref.runtime.text import format_count
from tascs_ref.simulation.checkpoint import Checkpoint, Entry, open_checkpoint
from tascs_ref.simulation.design import Design, get_stream_fields
from tascs_ref.simulation.fingerprint import Fingerprint, get_environment
from tascs_ref.simulation.metrics import METRIC_NAMES, Metric, apply_metrics, score
from tascs_ref.simulation.named import Designs, NamedDesign, get_name, get_parameters, list_designs
from tascs_ref.simulation.records import Record
from tascs_ref.simulation.runner import Method, Outcome, Runner, call_method
from tascs_ref.validation.fields import is_integer_at_least

MAX_RUNS = 10_000_000
"""The limit on designs × methods × replications. Each run keeps a record in memory."""

RESERVED_COLUMNS = (
    *("method", "replication", "seconds", "error"),
    *("metric", "estimate", "mc_error", "replications", "failed"),
    *METRIC_NAMES,
)


@dataclass(frozen=True)
class Cell:
    """One method on one design. `fingerprint` covers all that determines its scores."""

    design: Design | NamedDesign
    parameters: Mapping[str, Any]
    method: str
    fingerprint: str
    opaque_type: str | None
    records: dict[int, Record]

    def add_record(self, replication: int, outcome: Outcome) -> None:
        """Keep the outcome of one replication."""
        self.records[replication] = Record(
            self.design, replication, self.method, *outcome, self.parameters
        )


class Plan:
    """The validated arguments of `run_study`, with a cell for each design and method."""

    def __init__(
        self,
        designs: Designs,
        methods: Method | Mapping[str, Method],
        metrics: Mapping[str, Metric],
        replications: int,
        seed: int,
    ) -> None:
        self.methods = methods if isinstance(methods, Mapping) else {get_name(methods): methods}
        self.metrics, design_list = metrics, list_designs(designs)
        _validate_arguments(len(design_list), self.methods, metrics, replications)
        create_generator(seed)  # Validates the seed.
        self.replications, self.seed, self.reused_count = int(replications), int(seed), 0

        method_fingerprints = {
            name: Fingerprint((method, metrics)) for name, method in self.methods.items()
        }
        self.definitions = dict(get_environment())
        for fingerprint in method_fingerprints.values():
            self.definitions |= fingerprint.definitions
        self.cells_by_design: list[list[Cell]] = []
        for design, parameters, design_fingerprint in _iter_distinct_designs(design_list, metrics):
            self.definitions |= design_fingerprint.definitions
            self.cells_by_design.append([])
            for name, method_fingerprint in method_fingerprints.items():
                parts = get_environment(), design_fingerprint.digest, method_fingerprint.digest
                opaque_type = design_fingerprint.opaque_type or method_fingerprint.opaque_type
                cell = Cell(design, parameters, name, Fingerprint(parts).digest, opaque_type, {})
                self.cells_by_design[-1].append(cell)

    def run(
        self,
        workers: Workers,
        path: Path | str | None,
        progress: Progress,
        check_reused: Callable[[list[Record]], None] = lambda records: None,
    ) -> tuple[Record, ...]:
        """Return every record. `check_reused` gets the stored ones, before anything is computed."""
        with open_checkpoint(Path(path), self.seed) if path else nullcontext() as checkpoint:
            warnings = self._load_records(checkpoint) if checkpoint else []
            check_reused(reused := self._list_records())
            self.reused_count = len(reused)
            if checkpoint:
                total = len(self.cells_by_design) * len(self.methods) * self.replications
                print_lines(f"Reused {len(reused):,} of {format_count(total, 'result')} in {path}.")
                print_warning(*warnings)
            self._compute_records(workers, checkpoint, progress)
        return tuple(self._list_records())

    def replay_replication(self, replication: int) -> Iterator[tuple[Cell, dict[str, float]]]:
        """Yield each cell's scores on one draw. A method's error is raised."""
        for cells in self.cells_by_design:
            sample = cells[0].design.draw(self.seed, replication)
            for cell in cells:
                estimate = call_method(self.methods[cell.method], sample)
                yield cell, score(estimate, sample) | apply_metrics(self.metrics, estimate, sample)

    def _list_records(self) -> list[Record]:
        return [
            cell.records[replication]
            for cells in self.cells_by_design
            for replication in range(self.replications)
            for cell in cells
            if replication in cell.records
        ]

    def _load_records(self, checkpoint: Checkpoint) -> list[str]:
        """Add the stored results that are still valid to the cells. Return the warnings."""
        warnings = []
        for cell in (cell for cells in self.cells_by_design for cell in cells):
            if cell.opaque_type:
                warnings.append(
                    f"No result of {cell.method!r} can be reused: it, its design or a metric "
                    f"refers to a {cell.opaque_type}, which has no fingerprint."
                )
                continue
            stored = checkpoint.get_entries(cell.parameters, cell.method)
            entries = stored.get(cell.fingerprint, {})
            unchecked = checkpoint.get_entries(_get_version_1_fields(cell), cell.method).get(None)
            has_changed = stored.keys() - {None, cell.fingerprint}
            if unchecked and not (has_changed or self.metrics):
                entries = unchecked | entries
                warnings.append(
                    f"The method {cell.method!r} could not be checked against its version 1 "
                    "results, which have no fingerprint. If it changed, use a new checkpoint."
                )
            elif (stored or unchecked) and not entries:
                warnings.append(
                    f"Recomputing {cell.method!r}: it, its design, a metric or a package changed."
                )
            for replication, entry in entries.items():
                cell.add_record(replication, (entry.seconds, entry.scores, None))
        return list(dict.fromkeys(warnings))

    def _compute_records(
        self, workers: Workers, checkpoint: Checkpoint | None, progress: Progress
    ) -> None:
        """Run what the cells lack. A failure is not stored, as its cause may be transient."""
        pending = [
            (replication, missing)
            for cells in self.cells_by_design
            for replication in range(self.replications)
            if (missing := [cell for cell in cells if replication not in cell.records])
        ]
        jobs = [(cells[0].design, r, [cell.method for cell in cells]) for r, cells in pending]
        runner = Runner(self.methods, self.metrics, self.seed, self.definitions)
        results = run_jobs(runner, jobs, workers, progress, Fingerprint(self.definitions).digest)
        for outcomes, (r, cells) in zip(results, pending, strict=True):
            for cell, (seconds, scores, error) in zip(cells, outcomes, strict=True):
                cell.add_record(r, (seconds, scores, error))
                if checkpoint and error is None and not cell.opaque_type:
                    fields = cell.parameters, r, cell.method, seconds, scores
                    checkpoint.append_entry(Entry(*fields, fingerprint=cell.fingerprint))


def _validate_arguments(
    design_count: int,
    methods: Mapping[str, Method],
    metrics: Mapping[str, Metric],
    replications: int,
) -> None:
    if not methods:
        raise InvalidOption("methods must not be empty")
    if not isinstance(metrics, Mapping):
        raise InvalidOption(f"metrics must map names to functions, not {metrics!r}")
    for argument, functions in ("methods", methods), ("metrics", metrics):
        for name, function in functions.items():
            if not (isinstance(name, str) and callable(function)):
                raise InvalidOption(
                    f"{argument} must map strings to functions, not {name!r} to {function!r}"
                )
    if not is_integer_at_least(replications, 1):
        raise InvalidOption(f"replications must be an integer >= 1, not {replications!r}")
    if (run_count := design_count * len(methods) * int(replications)) > MAX_RUNS:
        raise InvalidOption(
            f"designs × methods × replications must be at most {MAX_RUNS:,}, not {run_count:,}"
        )


def _iter_distinct_designs(
    designs: Sequence[Design | NamedDesign], metrics: Mapping[str, Metric]
) -> Iterator[tuple[Design | NamedDesign, dict[str, Any], Fingerprint]]:
    """Yield each design once, with its parameters. Different designs must have different rows."""
    digests: dict[str, str] = {}
    for design in designs:
        parameters, fingerprint = get_parameters(design), Fingerprint(design)
        columns = [*RESERVED_COLUMNS, *parameters, *metrics]
        for name in (name for name in columns if columns.count(name) > 1):
            raise InvalidOption(
                f"the column {name!r} is already in use; rename it in metrics or in the design"
            )
        if (label := repr(parameters)) not in digests:
            digests[label] = fingerprint.digest
            yield design, parameters, fingerprint
        elif digests[label] != fingerprint.digest:
            raise InvalidOption(
                f"two different designs have the name and parameters {label}; "
                "pass designs as a mapping with a name for each"
            )


def _get_version_1_fields(cell: Cell) -> dict[str, Any]:
    """Return the design as version 1 stored it: a subclass by its fields, without its name."""
    fields = dict(cell.parameters)
    if isinstance(cell.design, Design):
        own_fields = get_stream_fields(cell.design).keys() - get_stream_fields(Design()).keys()
        if own_fields:  # Otherwise its results cannot be told from those of a plain `Design`.
            del fields["design"]
    return fields
