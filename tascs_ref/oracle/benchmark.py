"""Timing a candidate beside the reference, with a verdict on each timed answer."""

import os
import platform
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from tascs_ref.core import method
from tascs_ref.core.errors import InvalidOption
from tascs_ref.files.as_json import create_header, encode_json
from tascs_ref.oracle.candidates import Functions, get_functions, time_candidate
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.checking import judge_answer
from tascs_ref.oracle.judging import Dtype, Judge
from tascs_ref.oracle.outcome import Outcome
from tascs_ref.oracle.verdict import Verdict
from tascs_ref.problems import Recipe
from tascs_ref.runtime.seeds import create_generator
from tascs_ref.runtime.text import format_table
from tascs_ref.validation.fields import is_integer_at_least
from tascs_ref.validation.limits import check_entry_count, check_response_count
from tascs_ref.validation.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Size = tuple[int, int, int]
"""The sizes n, p and q."""

DEFAULT_SIZES = ((100, 1_000, 10), (200, 5_000, 30), (350, 20_000, 60), (500, 100_000, 100))
WARM_UP_SIZE = (50, 200, 5)

EFFECT_COUNT = 8
"""The number of true covariates of each response."""


@dataclass(frozen=True)
class Trial:
    """One data set: both run times, and the verdict on the candidate's timed answer.

    Attributes:
        is_upper_bound: Whether `candidate_seconds` includes a program's own decoding and encoding.
    """

    recipe: Recipe
    reference_seconds: float
    candidate_seconds: float
    is_upper_bound: bool
    verdict: Verdict


@dataclass(frozen=True)
class Row:
    """The trials at one size. They end at the first whose answer does not pass."""

    size: Size
    trials: tuple[Trial, ...]

    @property
    def label(self) -> str:
        """The size, as "n × p × q"."""
        return " × ".join(f"{length:,}" for length in self.size)

    @property
    def status(self) -> str:
        """The status of the last trial, or "refused" if the method itself refuses its data."""
        verdict = self.trials[-1].verdict
        return "refused" if verdict.ok and not verdict.answered else verdict.status.value

    @property
    def reference_seconds(self) -> float:
        """The reference's median time."""
        return median(trial.reference_seconds for trial in self.trials)

    @property
    def candidate_seconds(self) -> float | None:
        """The candidate's median time, or None unless every answer passed."""
        return median(t.candidate_seconds for t in self.trials) if self.status == "pass" else None

    @property
    def speed_up(self) -> float | None:
        """The ratio of the median times, or None unless every answer passed."""
        return self.reference_seconds / seconds if (seconds := self.candidate_seconds) else None

    def format_speed_up(self) -> str:
        """Return the speed-up as text. It is a lower bound if the time is an upper bound."""
        prefix = "≥ " * any(trial.is_upper_bound for trial in self.trials)
        return f"{prefix}{self.speed_up:,.2f}×" if self.speed_up else "-"


@dataclass(frozen=True, repr=False)
class Benchmark:
    """The times of a candidate and of the reference, with the settings that reproduce them."""

    seed: int
    settings: dict[str, Any]
    rows: tuple[Row, ...]

    @property
    def outcome(self) -> Outcome:
        """The outcome: "pass" only if every size has a speed-up."""
        if any(trial.verdict.wrong for row in self.rows for trial in row.trials):
            return "fail"
        return "pass" if all(row.speed_up for row in self.rows) else "undecided"

    @property
    def notes(self) -> list[str]:
        """Paragraphs: why each missing speed-up is missing, and why any is a lower bound."""
        last_trials = [row.trials[-1] for row in self.rows if not row.speed_up]
        notes = [f"{trial.recipe}\n{trial.verdict}" for trial in last_trials]
        if any(row.speed_up and row.trials[-1].is_upper_bound for row in self.rows):
            notes.append(
                "The program's replies have no `seconds`, so its times include its own decoding "
                "and encoding, and each speed-up is a lower bound."
            )
        return notes

    def to_table(self) -> list[list[str]]:
        """Return the column names, then one row of text for each size."""
        table = [["n × p × q", "Reference (s)", "Candidate (s)", "Verdict", "Speed-up"]]
        for row in self.rows:
            times = (
                f"{s:.3g}" if s else "-" for s in (row.reference_seconds, row.candidate_seconds)
            )
            table.append([row.label, *times, row.status, row.format_speed_up()])
        return table

    def to_json(self) -> bytes:
        """Encode the settings, and every trial, as JSON."""
        names = "size", "status", "reference_seconds", "candidate_seconds", "speed_up", "trials"
        rows = [{name: getattr(row, name) for name in names} for row in self.rows]
        body = {"outcome": self.outcome, "seed": self.seed, **self.settings, "rows": rows}
        return encode_json(create_header("benchmark", include_release=True) | body, indent=1)

    def plot(self) -> Figure:
        """Return a figure of both times at each size, with the speed-up or the failing status."""
        from matplotlib.figure import Figure

        figure = Figure((max(6, 1.8 * len(self.rows)), 4), dpi=150, layout="constrained")
        ax = figure.add_subplot(yscale="log", ylabel="Median time of one fit (s)")
        ax.plot([row.reference_seconds for row in self.rows], "o-", color="grey", label="Reference")
        ax.plot([row.candidate_seconds or np.nan for row in self.rows], "s-", label="Candidate")
        labels = [
            f"{row.label}\n{f'speed-up {row.format_speed_up()}' if row.speed_up else row.status}"
            for row in self.rows
        ]
        ax.set_xticks(range(len(labels)), labels)
        ax.set(xlabel="n × p × q", xlim=(-0.5, len(labels) - 0.5))
        ax.set_title(
            f"Answers that passed the oracle in {self.settings['dtype']}, seed {self.seed}"
        )
        ax.grid(axis="y", alpha=0.3)
        ax.legend()
        return figure

    def __repr__(self) -> str:
        return "\n".join([f"Seed {self.seed}", *format_table(self.to_table()), *self.notes])


def bench(
    candidate: object,
    sizes: Iterable[Sequence[int]] = DEFAULT_SIZES,
    *,
    seed: int | None = None,
    repeats: int = 3,
    dtype: Dtype = "float64",
    strict: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Benchmark:
    """Time a candidate's `fit` beside the reference, and judge each timed answer.

    Args:
        candidate: As in `check`. It must implement `fit`.
        sizes: Triples (n, p, q).
        seed: The seed of the data. By default it is fresh, so no answer can have been stored.
        repeats: The number of data sets at each size. Each is fitted once, so no cache can help.
        dtype: The floating-point type that the candidate computes in.
        strict: Whether ties must go to the lowest index.
        progress: Called with the number of completed data sets, and the total.
        **options: The options of `tascs_ref.fit`.
    """
    functions, judge = get_functions(candidate), Judge(dtype, strict)
    if "fit" not in functions:
        raise InvalidOption("a benchmark requires a candidate that implements `fit`")
    if not is_integer_at_least(repeats, 1):
        raise InvalidOption(f"repeats must be an integer >= 1, got {repeats!r}")
    if not (valid_sizes := [_validate_size(size) for size in sizes]):
        raise InvalidOption("sizes must not be empty")
    seed, options = draw_seed() if seed is None else seed, asdict(Options(**options))

    def run_trial(size: Size, *keys: int) -> Trial:
        data_seed = int(create_generator(seed, *size, *keys).integers(2**32))
        return _run_trial(functions, judge, Recipe(*size, data_seed, effects=EFFECT_COUNT), options)

    run_trial(WARM_UP_SIZE)  # Loads libraries and starts thread pools.
    rows: list[Row] = []
    for size in valid_sizes:
        trials: list[Trial] = []
        while len(trials) < repeats and all(trial.verdict.answered for trial in trials):
            if progress:
                progress(len(rows) * repeats + len(trials), len(valid_sizes) * repeats)
            trials.append(run_trial(size, len(rows), len(trials)))
        rows.append(Row(size, tuple(trials)))
    settings = {
        "options": options,
        "dtype": dtype,
        "strict": strict,
        "machine": _describe_machine(),
    }
    return Benchmark(seed, settings, tuple(rows))


def draw_seed() -> int:
    """Return a seed from the operating system's entropy."""
    return secrets.randbits(32)


def _run_trial(
    functions: Functions, judge: Judge, recipe: Recipe, options: dict[str, Any]
) -> Trial:
    case = Case.of("", "", "fit", *recipe.build(), **options)
    reference_seconds = time_candidate({"fit": method.fit}, case).seconds
    response = time_candidate(functions, case)
    verdict = judge_answer(judge, case, response.answer)
    return Trial(recipe, reference_seconds, response.seconds, response.is_upper_bound, verdict)


def _validate_size(size: Sequence[int]) -> Size:
    if len(size) != 3 or not all(map(is_integer_at_least, size, (4, 1, 1), strict=True)):
        raise InvalidOption(f"a size must be integers n >= 4, p >= 1 and q >= 1, got {size!r}")
    n, p, q = map(int, size)
    check_response_count(q)
    for name, shape in {"X": (n, p), "Y": (n, q), "B": (p, q)}.items():
        check_entry_count(name, *shape)
    return n, p, q


def _describe_machine() -> dict[str, object]:
    from threadpoolctl import threadpool_info

    return {
        "platform": platform.platform(),
        "cpu_count": os.process_cpu_count(),
        "numpy": np.__version__,
        "reference_threads": {
            pool["internal_api"]: pool["num_threads"] for pool in threadpool_info()
        },
    }
