"""A fit with its evidence: permutations, subsamples and diagnostics, within a fixed budget."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from tascs_ref.analysis import DEFAULT_TRAINING_FRACTION
from tascs_ref.analysis.evidence import Diagnostic, Evidence
from tascs_ref.analysis.result import Fit, fit
from tascs_ref.analysis.tables import list_effects
from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.preprocessing.variables import Variables
from tascs_ref.runtime.seeds import create_generator
from tascs_ref.validation.fields import is_integer_at_least

if TYPE_CHECKING:
    from tascs_ref.analysis.resampling import SplitResults
    from tascs_ref.runtime.parallel import Progress, Workers

WORK_BUDGET = 30_000_000_000
"""The total `estimate_work` of the subsamples. A unit takes about 0.2 ns."""

STEP_OVERHEAD = 500_000
"""The work of one selection step that does not depend on the size of the data."""

MIN_SUBSAMPLES, MAX_SUBSAMPLES = 5, 50

PERMUTATIONS_PER_SUBSAMPLE = 0.4


def fit_with_evidence(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    adjust: Variables | None = None,
    groups: Variables | None = None,
    resamples: int | None = None,
    seed: int = 0,
    workers: Workers = 1,
    progress: Progress = True,
    **options: Any,
) -> Fit:
    """Return `fit(X, Y)` with its `evidence`, which its summary, frames and plots then show.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        adjust: As in `fit`.
        groups: A label for each row. Rows with the same label stay together in all resampling.
        resamples: The number of subsamples. There are 0.4 times as many permutations. The default
            is from 5 to 50, by the size of the problem, and 0 leaves only the diagnostics.
        seed: The random seed.
        workers: As in `run_study`.
        progress: As in `run_study`.
        **options: The other options of `fit`.
    """
    # Imported here so that `import tascs_ref` loads neither pandas nor joblib.
    from tascs_ref.analysis import diagnostics, resampling
    from tascs_ref.analysis.splits import Samples

    create_generator(seed)  # Validate the seed before the fit.
    if resamples is not None and not (
        is_integer_at_least(resamples, 0) and resamples <= resampling.MAX_SPLIT_COUNT
    ):
        raise InvalidOption(
            f"resamples must be an integer from 0 to {resampling.MAX_SPLIT_COUNT:,}, "
            f"not {resamples!r}"
        )
    refit = partial(fit, X, Y, adjust=adjust, **options)
    result = refit()
    samples = Samples.from_data(X, Y, adjust, groups, options)
    evidence = Evidence(
        diagnostics.list_diagnostics(result, samples, refit),
        group_count=None if groups is None else len(samples.group_rows),
        seed=seed,
    )
    count = compute_subsample_count(result) if resamples is None else resamples
    if count == 0:
        return replace(result, evidence=evidence)
    try:
        samples.count_training_groups(DEFAULT_TRAINING_FRACTION)
    except InvalidOption:
        return _skip_subsamples(result, evidence, "there are too few rows or groups to split.")

    permutation_count = max(1, round(PERMUTATIONS_PER_SUBSAMPLE * count)) * result.has_covariates

    def get_execution_options(completed_count: int) -> dict[str, Any]:
        """Return the options of one phase. A `progress` function gets the counts of both."""
        execution = {"seed": seed, "workers": workers, "progress": progress}
        if callable(progress):
            total = permutation_count + count
            execution["progress"] = lambda done, _: progress(completed_count + done, total)
        return execution

    try:
        if permutation_count:
            permuted_counts = resampling.count_permuted_effects(
                X,
                Y,
                permutation_count,
                adjust=adjust,
                groups=groups,
                **get_execution_options(0),
                **options,
            )
            evidence = replace(evidence, permuted_counts=tuple(permuted_counts))
        splits = resampling.run_splits(
            partial(fit, **options),
            samples,
            count,
            DEFAULT_TRAINING_FRACTION,
            **get_execution_options(permutation_count),
        )
    except InvalidData as error:  # The data have a fit, so only a resample can be invalid.
        return _skip_subsamples(result, evidence, f"the resamples have no fit: {error}")
    return replace(result, evidence=_add_splits(evidence, result, splits))


def estimate_work(result: Fit) -> int:
    """Return the approximate number of operations in a fit. It does not depend on the machine."""
    p, q = result.coef.shape
    step_count = sum(
        q + sum(map(len, stage.supports)) + len(stage.edges) for stage in result.stages
    )
    return int(step_count * (result.n * (p + q) // 2 + STEP_OVERHEAD))


def compute_subsample_count(result: Fit) -> int:
    """Return the number of subsamples that `WORK_BUDGET` allows."""
    return min(max(WORK_BUDGET // estimate_work(result), MIN_SUBSAMPLES), MAX_SUBSAMPLES)


def _add_splits(evidence: Evidence, result: Fit, splits: SplitResults) -> Evidence:
    effects = list_effects(result)
    return replace(
        evidence,
        effect_frequencies={key: splits.effect_counts[key] / splits.succeeded for key in effects},
        edge_frequencies={key: splits.edge_counts[key] / splits.succeeded for key in result.edges},
        r2=tuple(splits.errors["r2"].tolist()),
        subsample_count=splits.succeeded,
        failed_count=splits.failed,
    )


def _skip_subsamples(result: Fit, evidence: Evidence, reason: str) -> Fit:
    diagnostics = *evidence.diagnostics, Diagnostic("no subsamples", reason)
    return replace(result, evidence=replace(evidence, diagnostics=diagnostics))
