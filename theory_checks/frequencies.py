"""The frequency of a claim's event under a user's designs, with no verdict.

The claims are limits under stated hypotheses, so no frequency at a chosen n and design can confirm
or refute one.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tascs_ref.core.errors import DependentResponses, InvalidOption
from tascs_ref.runtime.parallel import Workers, run_jobs
from tascs_ref.simulation import Design, Sample
from tascs_ref.simulation.named import NamedDesign, get_parameters
from theory_checks.claims import (
    lemma_1,
    lemma_s1,
    lemma_s2,
    lemma_s3,
    lemma_s4,
    theorem_1i,
    theorem_1ii,
    theorem_2,
)
from theory_checks.context import BinomialCount
from theory_checks.designs import create_design

EVENTS: dict[str, Callable[[Sample], bool]] = {
    "lemma_s1": lemma_s1.selects_true_covariates_first_in_stage_1,
    "lemma_s2": lemma_s2.has_p0_accepted_steps,
    "lemma_s3": lemma_s3.is_true_support_optimal,
    "lemma_s4": lemma_s4.selects_true_covariates_first_in_stage_2,
    "theorem_1i": theorem_1i.are_supports_recovered,
    "theorem_1ii": theorem_1ii.are_supports_recovered,
    "theorem_2": theorem_2.is_graph_recovered_from_residuals,
    "lemma_1": lemma_1.is_within_threshold,
}

DEFAULT_SAMPLE_SIZES = (50, 100, 200, 400)
MAX_TRIALS = 1_000_000


@dataclass(frozen=True)
class Frequency:
    """The count of the event of the claim `name` under `design`."""

    name: str
    design: Design | NamedDesign
    count: BinomialCount

    def get_columns(self) -> dict[str, Any]:
        """Return the row of frequencies.csv."""
        successes, trials = self.count.successes, self.count.trials
        low, high = self.count.interval
        counts = {"successes": successes, "trials": trials, "frequency": successes / trials}
        columns = {"check": self.name, **get_parameters(self.design), **counts}
        return columns | {
            "low": low,
            "high": high,
            "outside_hypotheses": self.describe_violations(),
        }

    def describe_violations(self) -> str:
        """Return the hypotheses that the design is known to violate. Others may fail too."""
        if not isinstance(design := self.design, Design):
            return "not known"
        violations = {
            "errors are not normal": design.errors != "normal",
            "Type IV violates A2": design.type == "IV" and self.name != "lemma_s3",
            "A3 needs a true covariate": design.effects == "none",
        }
        return "; ".join(text for text, is_violated in violations.items() if is_violated)


def iter_designs(name: str, values: dict[str, list[Any]]) -> Iterator[Design]:
    """Yield the design of the check `name` with each combination of `values`."""
    values = {"n": list(DEFAULT_SAMPLE_SIZES)} | values
    defaults = lemma_s3.SIZES if name == "lemma_s3" else {}
    for row in itertools.product(*values.values()):
        yield create_design(**defaults | dict(zip(values, row, strict=True)))


def measure_events(
    jobs: Sequence[tuple[str, Design | NamedDesign]], trials: int, seed: int, workers: Workers
) -> list[Frequency]:
    """Count each named event in `trials` draws of its design."""
    if unknown := [name for name, _ in jobs if name not in EVENTS]:
        raise InvalidOption(
            f"{unknown[0]!r} takes no design or trial count; these do: {', '.join(EVENTS)}"
        )
    draws = [(name, design, r) for name, design in jobs for r in range(trials)]
    events = list(run_jobs(partial(_evaluate_event, seed), draws, workers, progress=True))
    counts = map(BinomialCount.from_events, itertools.batched(events, trials, strict=True))
    return [Frequency(*job, count) for job, count in zip(jobs, counts, strict=True)]


def _evaluate_event(seed: int, draw: tuple[str, Design | NamedDesign, int]) -> bool:
    name, design, replication = draw
    try:
        return EVENTS[name](design.draw(seed, replication))
    except DependentResponses:  # A fit that is refused recovers nothing.
        return False
