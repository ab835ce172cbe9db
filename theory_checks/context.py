"""The statistical tests that the checks apply, and bounds on their error probabilities.

A test rejects a true claim with probability at most `SIGNIFICANCE_LEVEL`. A negative control
applies the same test to a false statement. It specifies the effect size, which bounds the
probability that the test fails to reject it.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import hypothesis
import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from tascs_ref.arrays import Vector

SIGNIFICANCE_LEVEL = 4e-6
"""The level of each statistical test."""

MAX_FALSE_ALARM_PROBABILITY = 1e-3
"""The limit on the sum of `error_probability` over all findings."""


@dataclass(frozen=True)
class BinomialCount:
    """The number of successes in independent trials."""

    successes: int
    trials: int

    @classmethod
    def from_events(cls, events: ArrayLike) -> BinomialCount:
        """Count the true elements of `events`."""
        return cls(int(np.count_nonzero(events)), int(np.size(events)))

    @property
    def interval(self) -> tuple[float, float]:
        """The exact (Clopper-Pearson) 95% interval."""
        low, high = stats.binomtest(self.successes, self.trials).proportion_ci()
        return float(low), float(high)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.successes}/{self.trials} ({low:.3f} to {high:.3f})"


@dataclass(frozen=True)
class Finding:
    """The result of one test.

    `error_probability` bounds P(`passed` != `expected_to_pass`), if the check's assumptions hold.
    """

    statement: str
    evidence: str
    passed: bool
    expected_to_pass: bool
    error_probability: float = 0.0

    @property
    def is_unexpected(self) -> bool:
        """Whether a claim was rejected, or a negative control was not."""
        return self.passed != self.expected_to_pass


@dataclass(frozen=True)
class PlotPoint:
    """An observed frequency at one `n`, and its predicted value, if there is one."""

    panel: str
    series: str
    n: int
    count: BinomialCount
    prediction: float | None = None


@dataclass
class CheckContext:
    """The random generator and the recorded results of one check."""

    rng: np.random.Generator
    full: bool
    findings: list[Finding] = field(default_factory=list)
    points: list[PlotPoint] = field(default_factory=list)
    measurements: list[str] = field(default_factory=list)

    def get_trial_count(self, quick_count: int) -> int:
        """Return `quick_count`, or five times that in a full run."""
        return 5 * quick_count if self.full else quick_count

    def get_sample_sizes(self, *quick_values: int, full: int) -> tuple[int, ...]:
        """Return `quick_values`, followed by `full` in a full run."""
        return (*quick_values, full) if self.full else quick_values

    def draw_seed(self) -> int:
        """Draw an integer seed from `rng`."""
        return int(self.rng.integers(2**63))

    def record_frequency(
        self, panel: str, series: str, n: int, events: ArrayLike, prediction: float | None = None
    ) -> BinomialCount:
        """Count the true `events`, and record the count as a plot point."""
        count = BinomialCount.from_events(events)
        self.points.append(PlotPoint(panel, series, n, count, prediction))
        return count

    def check_at_least(
        self,
        event: str,
        count: BinomialCount,
        minimum: float,
        *,
        control_probability: float | None = None,
    ) -> None:
        """Apply the exact binomial test of P ≥ `minimum`.

        `control_probability`, an upper bound on the true P, makes this a negative control.
        """
        min_successes = int(stats.binom.ppf(SIGNIFICANCE_LEVEL, count.trials, minimum))
        miss_probability = None
        if control_probability is not None:
            miss_probability = stats.binom.sf(min_successes - 1, count.trials, control_probability)
        passed = count.successes >= min_successes
        self._record_test(f"{event}: P ≥ {minimum:.4g}", str(count), passed, miss_probability)

    def check_equal(
        self,
        event: str,
        count: BinomialCount,
        probability: float,
        *,
        control_probability: float | None = None,
    ) -> None:
        """Apply the exact two-sided binomial test of P = `probability`.

        `control_probability`, the true P, makes this a negative control.
        """
        low, high = stats.binom.interval(1 - SIGNIFICANCE_LEVEL, count.trials, probability)
        miss_probability = None
        if control_probability is not None:
            control = stats.binom(count.trials, control_probability)
            miss_probability = control.cdf(high) - control.cdf(low - 1)
        passed = low <= count.successes <= high
        self._record_test(f"{event}: P = {probability:.4g}", str(count), passed, miss_probability)

    def check_distribution(
        self,
        statement: str,
        sample: Vector,
        distribution: Any,
        *,
        control_distance: float | None = None,
    ) -> None:
        """Apply the Kolmogorov-Smirnov test that `sample` is from `distribution`.

        `control_distance`, a lower bound on the true KS distance, makes this a negative control.
        """
        sample_size, distance = len(sample), stats.kstest(sample, distribution.cdf).statistic
        # Both bounds are from the Dvoretzky-Kiefer-Wolfowitz inequality.
        critical = math.sqrt(math.log(2 / SIGNIFICANCE_LEVEL) / (2 * sample_size))
        miss_probability = None
        if control_distance is not None:
            excess = max(control_distance - critical, 0)
            miss_probability = 2 * math.exp(-2 * sample_size * excess**2)
        evidence = f"KS distance {distance:.3f} in {sample_size} draws, against {critical:.3f}"
        self._record_test(statement, evidence, distance <= critical, miss_probability)

    def record_result(
        self, statement: str, passed: object, evidence: str, is_negative_control: bool = False
    ) -> None:
        """Record the result of a deterministic test."""
        self.findings.append(Finding(statement, evidence, bool(passed), not is_negative_control))

    def check_counterexample[T](
        self, statement: str, predicate: Callable[[T], object], instance: T
    ) -> None:
        """Record a negative control for `check_property`: `predicate(instance)` must be false."""
        self.record_result(
            statement, predicate(instance), f"tried on {instance}", is_negative_control=True
        )

    def check_property[T](
        self,
        statement: str,
        predicate: Callable[[T], object],
        strategy: hypothesis.strategies.SearchStrategy[T],
    ) -> None:
        """Search `strategy` with Hypothesis for a counterexample to `predicate`."""
        example_count = self.get_trial_count(150)
        settings = hypothesis.settings(
            max_examples=example_count,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        try:
            rng = random.Random(self.draw_seed())
            counterexample = hypothesis.find(
                strategy, lambda x: not predicate(x), settings=settings, random=rng
            )
        except hypothesis.errors.NoSuchExample:
            self.record_result(statement, True, f"no counterexample in {example_count} instances")
        else:
            self.record_result(statement, False, f"fails on {counterexample}")

    def _record_test(
        self, statement: str, evidence: str, passed: object, miss_probability: float | None
    ) -> None:
        error_probability = (
            SIGNIFICANCE_LEVEL if miss_probability is None else float(miss_probability)
        )
        self.findings.append(
            Finding(statement, evidence, bool(passed), miss_probability is None, error_probability)
        )
