"""Selection frequencies and prediction errors on subsamples, and effect counts on permutations."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tascs_ref.analysis import DEFAULT_SPLIT_COUNT, DEFAULT_TRAINING_FRACTION
from tascs_ref.analysis.splits import Samples
from tascs_ref.arrays import Matrix
from tascs_ref.core.errors import DependentResponses, InvalidData, InvalidOption
from tascs_ref.preprocessing.method import fit_preprocessed
from tascs_ref.preprocessing.results import compute_r2
from tascs_ref.preprocessing.transforms import TransformName
from tascs_ref.preprocessing.variables import Variables
from tascs_ref.runtime.parallel import Progress, Workers, run_jobs
from tascs_ref.runtime.seeds import create_generator
from tascs_ref.validation.fields import is_integer_at_least

MAX_SPLIT_COUNT = 1_000_000

type IndexPair = tuple[int, int]
"""An effect (response, covariate), or an edge (response, response)."""

type Method = Callable[..., Any]
"""`method(X, Y, **options)` returns an object with `coef`, `intercept` and `precision`."""


@dataclass(frozen=True, eq=False)
class Stability:
    """Selection frequencies. They describe instability, and are not probabilities of being true.

    Attributes:
        effects: A row for each effect that was ever selected, with its `frequency`, and whether
            it is `selected` on all the data. The most frequent come first.
        edges: The same for edges.
        failed: The number of subsamples with dependent responses. They are not redrawn.
        errors: The table of `PredictionError.responses`, for the same subsamples.
    """

    effects: pd.DataFrame
    edges: pd.DataFrame
    failed: int
    errors: pd.DataFrame


@dataclass(frozen=True, eq=False)
class PredictionError:
    """Errors on held-out rows, on the scale of the transform if there is one.

    Attributes:
        responses: For each response, the mean over splits of the test `mse`, of the `baseline_mse`
            of predicting the training mean (or from `adjust` alone), and of the number of
            `covariates`. `r2` is 1 - mse/baseline_mse. `mse_sd` is the standard deviation over
            splits. It is not a standard error, because splits overlap.
        failed: The number of training sets with dependent responses. They are not redrawn.
    """

    responses: pd.DataFrame
    failed: int


class SplitResults(NamedTuple):
    """The selections and the test errors of the splits on which a method succeeded."""

    effect_counts: Counter[IndexPair]
    edge_counts: Counter[IndexPair]
    errors: pd.DataFrame
    succeeded: int
    failed: int


def stability(
    X: ArrayLike,
    Y: ArrayLike,
    subsamples: int = DEFAULT_SPLIT_COUNT,
    fraction: float = DEFAULT_TRAINING_FRACTION,
    *,
    adjust: Variables | None = None,
    groups: Variables | None = None,
    seed: int = 0,
    workers: Workers = 1,
    progress: Progress = True,
    method: Method | Mapping[str, Method] = fit_preprocessed,
    **options: Any,
) -> Any:
    """Refit on random `fraction`s of the rows, without replacement, and count the selections.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        subsamples: The number of refits.
        fraction: The fraction of the rows, or of the groups, in each.
        adjust: As in `fit`. `method` gets the subsample's rows, as the numeric matrix `adjust=`.
        groups: A label for each row. Rows with the same label are never separated.
        seed: The random seed.
        workers: As in `run_study`.
        progress: As in `run_study`.
        method: By default TASCs. Any `method(X, Y)` whose result has `coef`, `intercept` and
            `precision`, or a mapping from names to several, which get the same subsamples.
        **options: Keyword arguments for `method`, such as those of `fit`.

    Returns:
        A `Stability`, or for a mapping of methods a dictionary from their names to one each.
    """
    samples = Samples.from_data(X, Y, adjust, groups, options)
    x, y, names = samples.problem.x, samples.problem.y, samples.names

    def evaluate_method(method: Method) -> Stability:
        try:
            full_data_fit = method(x.values, y.values, **samples.get_adjust_option(slice(None)))
        except DependentResponses as error:  # Raise it again with the responses' names.
            raise DependentResponses(error.responses, error.evidence, names.responses) from None
        effects, edges = _list_selections(full_data_fit)
        splits = run_splits(method, samples, subsamples, fraction, seed, workers, progress)
        tabulate = partial(_build_frequency_table, splits.succeeded, names.get_response)
        return Stability(
            tabulate(names.get_covariate, splits.effect_counts, effects, "response", "covariate"),
            tabulate(names.get_response, splits.edge_counts, edges, "source", "target"),
            splits.failed,
            splits.errors,
        )

    return _map_methods(evaluate_method, method, options)


def prediction_error(
    X: ArrayLike,
    Y: ArrayLike,
    splits: int = DEFAULT_SPLIT_COUNT,
    fraction: float = DEFAULT_TRAINING_FRACTION,
    *,
    adjust: Variables | None = None,
    groups: Variables | None = None,
    seed: int = 0,
    workers: Workers = 1,
    progress: Progress = True,
    method: Method | Mapping[str, Method] = fit_preprocessed,
    **options: Any,
) -> Any:
    """For each of `splits` random splits, fit on a `fraction` of the rows and predict the others.

    The parameters are as in `stability`, but a method's result needs no `precision`. The result is
    a `PredictionError`, or for a mapping of methods a dictionary from their names to one each.
    """
    samples = Samples.from_data(X, Y, adjust, groups, options)

    def evaluate_method(method: Method) -> PredictionError:
        results = run_splits(method, samples, splits, fraction, seed, workers, progress)
        return PredictionError(results.errors, results.failed)

    return _map_methods(evaluate_method, method, options)


def count_permuted_effects(
    X: ArrayLike,
    Y: ArrayLike,
    permutations: int = DEFAULT_SPLIT_COUNT,
    *,
    adjust: Variables | None = None,
    transform: TransformName | None = None,
    groups: Variables | None = None,
    seed: int = 0,
    workers: Workers = 1,
    progress: Progress = True,
    **options: Any,
) -> list[int]:
    """Return the number of effects that `fit` finds after each permutation of X's rows against Y's.

    Every such effect is false. The permutation follows the transform and the adjustment, and moves
    whole groups. One with dependent responses has no count. Parameters are as in `stability`.
    """
    samples = Samples.from_data(X, Y, adjust, groups, options)
    method = partial(fit_preprocessed, **samples.get_adjust_option(slice(None)), **options)
    job = partial(_run_permutation, method, samples, samples.compute_adjusted_responses(transform))
    return _run_replicates(job, permutations, seed, workers, progress)


def run_splits(
    method: Method,
    samples: Samples,
    split_count: int,
    fraction: float,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> SplitResults:
    """Fit `method` on each training set, and aggregate its selections and test errors."""
    job = partial(_run_split, method, samples, samples.count_training_groups(fraction))
    effects, edges, errors = zip(
        *_run_replicates(job, split_count, seed, workers, progress), strict=True
    )
    mse, baseline_mse, support_sizes = map(pd.DataFrame, np.moveaxis(np.array(errors), 1, 0))
    table = pd.DataFrame(
        {
            "response": list(map(samples.names.get_response, range(mse.shape[1]))),
            "mse": mse.mean(),
            "mse_sd": mse.std(),
            "baseline_mse": baseline_mse.mean(),
            "covariates": support_sizes.mean(),
            # A response with no covariate in any split must get 0, not a signed rounding error.
            "r2": compute_r2(mse.mean().to_numpy(), baseline_mse.mean().to_numpy()).round(10) + 0,
        }
    )
    counts = (Counter(pair for pairs in lists for pair in pairs) for lists in (effects, edges))
    return SplitResults(next(counts), next(counts), table, len(errors), split_count - len(errors))


def _map_methods[T](
    evaluate_method: Callable[[Method], T],
    method: Method | Mapping[str, Method],
    options: dict[str, Any],
) -> T | dict[str, T]:
    """Evaluate one method, or each of a mapping, with `options` bound."""
    functions = method if isinstance(method, Mapping) else {"": method}
    if not functions or not all(map(callable, functions.values())):
        raise InvalidOption(
            f"method must be a function, or a mapping from names to functions, not {method!r}"
        )
    results = {
        name: evaluate_method(partial(_call_method, f, **options)) for name, f in functions.items()
    }
    return results if isinstance(method, Mapping) else results[""]


def _call_method(method: Method, X: Matrix, Y: Matrix, /, **options: Any) -> Any:
    """Return the result of `method`. As in a study, a mapping's keys become attributes."""
    result = method(X, Y, **options)
    return SimpleNamespace(result) if isinstance(result, Mapping) else result


def _run_replicates[T](
    job: Callable[[np.random.Generator], T],
    count: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> list[T]:
    """Return `job(rng)` for each of `count` replicates, except those with dependent responses."""
    if not is_integer_at_least(count, 1) or count > MAX_SPLIT_COUNT:
        raise InvalidOption(
            "the number of subsamples, splits or permutations must be an integer from 1 to "
            f"{MAX_SPLIT_COUNT:,}, not {count!r}"
        )
    outcomes = run_jobs(partial(_run_replicate, job, seed), range(count), workers, progress)
    if results := [result for result in outcomes if result is not None]:
        return results
    raise InvalidData("in every resample, some responses' residuals are linearly dependent")


def _run_replicate[T](job: Callable[[np.random.Generator], T], seed: int, index: int) -> T | None:
    try:
        return job(create_generator(seed, index))
    except DependentResponses:
        return None


def _run_split(
    method: Method, samples: Samples, group_count: int, rng: np.random.Generator
) -> tuple[list[IndexPair], list[IndexPair], Matrix]:
    """Return the effects, the edges and the test errors of the fit on one training set."""
    train, test = samples.draw_split(rng, group_count)
    x, y = samples.problem.x, samples.problem.y
    result = method(x.values[train], y.values[train], **samples.get_adjust_option(train))
    return *_list_selections(result), samples.compute_errors(result, train, test)


def _run_permutation(method: Method, samples: Samples, Y: Matrix, rng: np.random.Generator) -> int:
    """Move the rows of Y, which is equivalent to moving those of X and needs no copy of X."""
    return int(
        np.count_nonzero(method(samples.problem.x.values, Y[samples.draw_permutation(rng)]).coef)
    )


def _list_selections(result: Any) -> tuple[list[IndexPair], list[IndexPair]]:
    """Return the nonzeros of `result.coef`, and of `result.precision` above its diagonal."""
    precision = getattr(result, "precision", None)
    edges = [] if precision is None else np.argwhere(np.triu(precision, 1)).tolist()
    effects = np.argwhere(np.asarray(result.coef).T).tolist()
    return [(j, i) for j, i in effects], [(j, k) for j, k in edges]


def _build_frequency_table(
    split_count: int,
    get_first_name: Callable[[int], str],
    get_second_name: Callable[[int], str],
    counts: Counter[IndexPair],
    full_data_pairs: Sequence[IndexPair],
    *column_names: str,
) -> pd.DataFrame:
    """Return each pair's names, its frequency, and whether it is in `full_data_pairs`."""
    selected = set(full_data_pairs)
    rows = [
        (get_first_name(a), get_second_name(b), counts[a, b] / split_count, (a, b) in selected)
        for a, b in sorted(selected | set(counts), key=lambda pair: (-counts[pair], pair))
    ]
    return pd.DataFrame(rows, columns=[*column_names, "frequency", "selected"])
