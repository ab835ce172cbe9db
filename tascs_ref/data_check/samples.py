"""Checks for rows that are not independent samples. Each returns a description, or None."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tascs_ref.arrays import Matrix, Vector
from tascs_ref.data_check.resolution import estimate_resolution
from tascs_ref.validation.labels import format_labels, format_option

MIN_ROWS = 8
"""With fewer other rows, a pattern is too often a coincidence."""

MAX_CHANCE = 1e-4
"""A coincidence is refused if its estimated probability in the whole table is below this."""

SUMMARY_LABEL = re.compile(r"(?i)totals?|grand total|sum|mean|average|median|sd|std|stdev")
MAX_SUMMARY_ROWS = 10

EXTREME_DISTANCE = 8
"""In standard deviations. The largest of a million normal values is at about 5."""


def find_extreme_samples(tables: Mapping[str, Matrix], names: NDArray[np.str_]) -> str | None:
    """Find samples that are beyond the tail of the others in most columns of one table."""
    for table_name, values in tables.items():
        is_extreme = _is_extreme(values)
        if (values > 0).all(axis=0).mean() > 0.5:  # Only logarithms show a far smaller scale.
            is_extreme |= _is_extreme(np.log(values[:, (values > 0).all(axis=0)]))
        if extreme := names[is_extreme].tolist():
            return (
                f"most values of {format_labels(extreme)} in {table_name} are far outside the "
                "range of the other samples, as those of an annotation or of a sample on another "
                f"scale are. Correct them, or pass {format_option('--exclude', extreme)}."
            )
    return None


def _is_extreme(values: Matrix) -> NDArray[np.bool_]:
    low, median, high = np.quantile(values, [1 / 6, 1 / 2, 5 / 6], axis=0)  # About ±1 SD.
    varies = (low < median) & (median < high)
    if len(values) <= MIN_ROWS or varies.sum() < 2:
        return np.zeros(len(values), bool)
    below, above = (median - low)[varies], (high - median)[varies]
    deviations = (values - median)[:, varies]
    distances = np.maximum(
        deviations / _extrapolate_tail(above, below), -deviations / _extrapolate_tail(below, above)
    )
    scores = np.quantile(distances, 0.5, axis=1, method="lower")  # More than half are as far.
    # A few columns are weaker evidence. A heavy tail has no gap between its scores.
    ordered = np.sort(scores)
    is_above_gap = ordered[1:] > np.maximum(3 * ordered[:-1], max(1, 5 / varies.sum()))
    return np.asarray(scores >= ordered[1:].min(where=is_above_gap, initial=np.inf))


def _extrapolate_tail(near_side: Vector, far_side: Vector) -> Vector:
    """Return an extreme distance from the median, given the distances to the two sextiles.

    In a lognormal tail, each further standard deviation is longer by the ratio of the two.
    """
    ratio = np.median(near_side / far_side)
    return np.asarray(near_side * max(EXTREME_DISTANCE, sum(ratio**k for k in range(5))))


def find_summaries(tables: Sequence[Matrix], names: NDArray[np.str_]) -> str | None:
    """Find a sample that is a statistic of the others in every table, or is labelled as one."""
    summaries = {name: name for name in names[-3:].tolist() if SUMMARY_LABEL.fullmatch(name)}
    values = np.hstack(tables)
    table_indices = np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables])
    for row, others in _iter_summary_candidates(values):
        if statistic := _match_statistic(values[row], values[others], table_indices):
            summaries[str(names[row])] = statistic
    if not summaries:
        return None
    rows = ", ".join(
        f"{name!r} is the {statistic.lower()}" for name, statistic in summaries.items()
    )
    return (
        f"{rows} of the other samples. Delete each summary from the file, or pass "
        f"{format_option('--exclude', list(summaries))}."
    )


def find_total_row(frames: Iterable[pd.DataFrame]) -> str | None:
    """Find a last column that is the sum of the others, or is labelled as a summary."""
    for frame in frames:
        name, values = frame.columns[-1], frame.to_numpy()
        is_sum = values[:, -1].any() and np.allclose(
            values[:, :-1].sum(axis=1), values[:, -1], 1e-3, 0
        )
        if SUMMARY_LABEL.fullmatch(name) or (is_sum and frame.shape[1] > MIN_ROWS):
            return f"the row {name!r} is a summary. Pass {format_option('--exclude', [name])}."
    return None


def _iter_summary_candidates(values: Matrix) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield a row and the rows that it could summarise: all others, or all after or before it."""
    rows = np.arange(len(values))
    if len(rows) > MIN_ROWS:
        distances = np.nansum(np.abs(values - values.mean(axis=0)) / values.std(axis=0), axis=1)
        for row in {int(distances.argmin()), int(distances.argmax())}:
            yield row, np.delete(rows, row)
    for count in range(1, min(MAX_SUMMARY_ROWS, len(rows) - MIN_ROWS) + 1):
        yield count - 1, rows[count:]
        yield len(rows) - count, rows[:-count]


def _match_statistic(row: Vector, others: Matrix, table_indices: NDArray[np.intp]) -> str | None:
    """Return the name of the statistic of `others` that `row` equals, within its rounding."""
    mean, sd, count = others.mean(axis=0), others.std(axis=0, ddof=1), len(others)
    quantiles = np.quantile(others, [0, 0.25, 0.5, 0.75, 1], axis=0)
    statistics = {
        "mean": mean,
        "sum": mean * count,
        "standard deviation": sd,
        "population standard deviation": others.std(axis=0),
        "standard error": sd / count**0.5,
        "variance": sd**2,
        "population variance": others.var(axis=0),
        "coefficient of variation": sd / mean,
        "range": quantiles[4] - quantiles[0],
        "count": np.full_like(mean, count),
    } | dict(
        zip(
            ["minimum", "lower quartile", "median", "upper quartile", "maximum"],
            quantiles,
            strict=True,
        )
    )
    resolution = estimate_resolution(row[:, None])[:, 0]
    for name, statistic in statistics.items():
        scale = sd + np.abs(statistic - mean)
        tolerance = resolution / 2 + 1e-3 * np.minimum(scale, 10 * np.abs(statistic))
        is_match = np.abs(row - statistic) <= tolerance
        if is_match.mean() < 0.5:
            continue
        is_equal = np.abs(others - statistic) <= tolerance
        if is_equal[:, is_match].all(axis=1).any():  # A replicate of the largest sample, say.
            continue
        # The probability that a sample matches. Where it is high, as for zero counts, ignore it.
        chance = np.maximum((is_equal.sum(axis=0) - 1) / count, tolerance / scale)
        is_informative = chance < 0.05
        mismatch_counts = np.bincount(table_indices, ~is_match)
        if (
            (mismatch_counts <= 0.1 * np.bincount(table_indices)).all()
            and is_match[is_informative].sum() >= 0.9 * is_informative.sum()
            and count * chance[is_match & is_informative].prod() < 10 * MAX_CHANCE
        ):
            return name
    return None


def find_repeats(values: Matrix, names: NDArray[np.str_]) -> str | None:
    """Find samples that are equal in all of X and Y, in values too rare to repeat by chance."""
    distinct, groups, counts = np.unique(values, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) == len(values) or len(distinct) < MIN_ROWS // 2:
        return None
    density = np.median(estimate_resolution(distinct), axis=0) / distinct.std(axis=0)
    repeats = []
    for group in np.flatnonzero(counts > 1):
        frequency = ((distinct == distinct[group]).sum(axis=0) - 1) / len(distinct)
        chance = np.maximum(frequency, density)
        if len(distinct) ** 2 * chance[chance < 0.1].prod() < MAX_CHANCE:
            repeats.append(names[groups == group].tolist())
    if not repeats:
        return None
    repeats.sort()
    copies = [name for group in repeats for name in group[1:]]
    return (
        f"these samples have the same values in every column: "
        f"{format_labels([' = '.join(group) for group in repeats], 20)}. Repeats overstate the "
        f"evidence. Keep one of each: {format_option('--exclude', copies)}."
    )
