"""The designs that the checks share, and wrappers around the package's steps.

As in the supplement, there is no intercept and covariates have x'x = n. The penalty is linear,
and γ = 1 unless a check says otherwise.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import tascs_ref
from tascs_ref.arrays import Matrix, Vector
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.features import run_sequential_lasso, select_covariates
from tascs_ref.core.trace import Path, Stop
from tascs_ref.kernels.columns import compute_column_scales
from tascs_ref.simulation import Design, Sample
from tascs_ref.simulation.design import CovariateType
from theory_checks.context import BinomialCount, CheckContext

MIN_PROBABILITY = 0.9
"""A probability that tends to 1 must not be significantly below this at the largest n."""

REGULAR_TYPES: tuple[CovariateType, ...] = ("I", "II", "III")
"""The types that satisfy A2."""

TRIAL_COUNT = 100


class UnpenalisedCriterion(Criterion):
    """EBIC without a penalty, for lemmas about the order of selection and not about stopping."""

    def compute_penalty(self, k: int) -> float:
        """Return 0 for every `k`."""
        return 0.0


def fit_without_intercept(X: Matrix, Y: Matrix, gamma: Any = 1.0, **options: Any) -> tascs_ref.Fit:
    """Fit the supplement's model, which has no intercept."""
    return tascs_ref.fit(X, Y, gamma=gamma, intercept=False, **options)


def compute_stage_1_residuals(sample: Sample) -> Matrix:
    """Return Z after stage 1, without selecting its graph."""
    stage_1 = fit_without_intercept(sample.X, sample.Y, stages=1, graph_selector=lambda *_: [])
    return sample.Y - stage_1.predict(sample.X)


def run_step_2(X: Matrix, Y: Matrix, gamma: Any = 1.0) -> list[Path[int]]:
    """Run step 2 alone for each column of Y."""
    return select_covariates(X / compute_column_scales(X), Y, tascs_ref.Options(gamma))


def run_fixed_steps(X: Matrix, Y: Matrix, lengths: Iterable[int]) -> list[Path[int]]:
    """Return the first `lengths[j]` steps for each column j of Y, without EBIC's stop."""
    X = X / compute_column_scales(X)
    criterion = UnpenalisedCriterion(len(X), X.shape[1], 0.0, "linear")
    lengths = list(itertools.islice(lengths, Y.shape[1]))
    paths = run_sequential_lasso(X, Y, np.empty((Y.shape[1], 0), np.intp), criterion, max(lengths))
    return [Path.of(list(p.steps[:k]), Stop.CAP, 0.0) for p, k in zip(paths, lengths, strict=True)]


def selects_true_covariates_first(sample: Sample, targets: Matrix) -> bool:
    """Return True if every target's true covariates are selected before any other."""
    paths = run_fixed_steps(sample.X, targets, map(len, sample.supports))
    return are_supports_equal([path.selected for path in paths], sample.supports)


def are_supports_equal(actual: Iterable[Iterable[Any]], expected: Iterable[Iterable[Any]]) -> bool:
    """Return True if corresponding supports are equal as sets."""
    return list(map(set, actual)) == list(map(set, expected))


def draw_orthogonal_columns(rng: np.random.Generator, n: int, p: int) -> Matrix:
    """Return orthogonal columns with x'x = n."""
    return np.asarray(math.sqrt(n) * np.linalg.qr(rng.standard_normal((n, p)))[0])


def draw_responses(
    context: CheckContext, mu: Vector, trial_count: int, sigma: float = 1.0
) -> Matrix:
    """Return independent draws of μ + e, as columns."""
    return (mu + sigma * context.rng.standard_normal((trial_count, len(mu)))).T


def create_design(n: int, **overrides: Any) -> Design:
    """Return the checks' design: by default p = 2n, q = 4, p0 = 4, h = 0.8 and AR(0.5) errors."""
    defaults: dict[str, Any] = {"n": n, "p": 2 * Design(n=n).n, "q": 4}  # Validates n first.
    return Design(**defaults | overrides)


def measure_frequencies(
    context: CheckContext,
    panel: str,
    event: Callable[[Sample], object],
    covariate_type: CovariateType,
    series: str = "",
    sizes: Sequence[int] = (),
    **overrides: Any,
) -> BinomialCount:
    """Plot an event's frequency under `create_design`, against n.

    Every trial draws X, B and E independently. Return the count at the largest n.
    """
    seed = context.draw_seed()
    for n in sizes or context.get_sample_sizes(50, 100, 200, 400, full=800):
        design = create_design(n, type=covariate_type, **overrides)
        events = [
            bool(event(design.draw(seed, r))) for r in range(context.get_trial_count(TRIAL_COUNT))
        ]
        count = context.record_frequency(panel, series or f"Type {covariate_type}", n, events)
    return count


def check_limit_is_one(
    context: CheckContext, panel: str, event: Callable[[Sample], object]
) -> None:
    """Test P(`event`) ≥ `MIN_PROBABILITY` at the largest n, under each of `REGULAR_TYPES`."""
    for covariate_type in REGULAR_TYPES:
        context.check_at_least(
            f"{panel}, Type {covariate_type}",
            measure_frequencies(context, panel, event, covariate_type),
            MIN_PROBABILITY,
        )


def create_cancelling_problem(
    rng: np.random.Generator, n: int, bounded: bool = False
) -> tuple[Matrix, Vector]:
    """Return X and μ with β = b(1, -1, 1) and corr(x0, x1) = 1 - 1/b, where b is n, or 2."""
    b, X = 2 if bounded else n, draw_orthogonal_columns(rng, n, n // 4)
    X[:, 1] = (1 - 1 / b) * X[:, 0] + math.sqrt(1 - (1 - 1 / b) ** 2) * X[:, 1]
    return X, b * (X[:, 0] - X[:, 1] + X[:, 2])
