"""Finding the cause of a failure, by correcting common mistakes and judging again."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.core.thresholds import TIE_RTOL
from tascs_ref.oracle.case import SIGNATURES, Case
from tascs_ref.oracle.hypotheses import Hypothesis, select_hypothesis
from tascs_ref.oracle.judging import Judge
from tascs_ref.oracle.judging.answers import (
    CONVERSION_ERRORS,
    REQUIRED_FIELDS,
    MalformedAnswer,
    get_field,
    parse_numbers,
)
from tascs_ref.oracle.verdict import Status, Verdict
from tascs_ref.rounding.columns import compute_column_scales
from tascs_ref.validation.matrices import validate_data

type Fields = dict[str, Any]

DIAGNOSIS_BUDGET = 200
"""The search budget for each hypothesis. It is small, because a failure has about a dozen."""

ZERO_CORRELATION_ATOL = 1e-9
"""After an inversion, a partial correlation below this is treated as a zero off the graph."""

MAX_EXHAUSTIVE_SIZE = 1_000_000
"""Up to this n(p + q)q, every hypothesis is judged. Above it, only the most plausible one is."""

MAX_SCORE_GAPS = {"float32": 2.0**-16, "TF32, float16 or bfloat16": 2.0**-7}
"""The relative gap between two scores that a product in each format typically cannot resolve."""


def diagnose_failure(judge: Judge, case: Case, answer: object, verdict: Verdict) -> Verdict:
    """Return `verdict` with each common mistake whose correction makes `answer` pass."""
    if verdict.status is not Status.FAIL or isinstance(answer, Exception):
        return verdict
    original = Hypothesis("", replace(judge, budget=DIAGNOSIS_BUDGET), case, answer)
    groups: Iterable[Iterable[Hypothesis]] = _iter_hypothesis_groups(original, verdict)
    if _estimate_size(case) > MAX_EXHAUSTIVE_SIZE:
        groups = [select_hypothesis(original, chain.from_iterable(groups))]
    causes: list[str] = []
    for group in groups:
        if causes := [h.cause for h in group if h.judge(h.case, h.answer)]:
            break
    return replace(verdict, causes=tuple(causes or _diagnose_score_gaps(verdict)))


def _estimate_size(case: Case) -> int:
    """Return the entries of all matrices, times the number of responses."""
    arrays = [case.data[name] for name in SIGNATURES[case.function].arrays]
    with suppress(ValueError, IndexError):  # The case may have invalid arrays, or none.
        return sum(map(np.size, arrays)) * math.prod(np.shape(arrays[-1])[1:])
    return 0


def _diagnose_score_gaps(verdict: Verdict) -> list[str]:
    """Recognise low precision: most affected responses chose a covariate that is almost the best.

    The others may differ in any way, as a wrong choice in an earlier stage changes their targets.
    """
    for name, max_gap in MAX_SCORE_GAPS.items():
        small_gap_count = sum(TIE_RTOL < gap <= max_gap for gap in verdict.score_gaps)
        if 2 * small_gap_count > len(verdict.affected_responses):
            return [f"scores are computed or screened in low precision, such as {name}"]
    return []


def _iter_hypothesis_groups(original: Hypothesis, verdict: Verdict) -> Iterator[list[Hypothesis]]:
    """Yield groups of hypotheses. A later group matters only if no earlier one has a cause."""
    _, judge, case, answer = original
    hypotheses = []
    if judge.strict:
        cause = "a tie is not broken by the lowest index"
        hypotheses.append(Hypothesis(cause, replace(judge, strict=False), case, answer))
    # A marginal case lies near a decision boundary, so an unrelated option value can pass.
    if verdict.rule != "form" and not case.marginal:
        for name, options in _iter_alternative_options(case):
            other_case = replace(case, options={**case.options, **options})
            hypotheses.append(
                Hypothesis(f"the answer is right for {name}", judge, other_case, answer)
            )
    yield hypotheses

    hypotheses = []
    for iter_corrections in _correct_index_base, _remove_stages, _correct_estimates:
        # The answer may be malformed. A correction that raises on it does not apply.
        with suppress(MalformedAnswer, IndexError, *CONVERSION_ERRORS), np.errstate(all="ignore"):
            for cause, corrected_answer in iter_corrections(case, answer):
                hypotheses.append(Hypothesis(cause, judge, case, corrected_answer))
    yield hypotheses

    if verdict.ratio:
        cause = "lost precision, as from float32 or an iteration that stops early"
        yield [Hypothesis(cause, replace(judge, dtype="float32"), case, answer)]


def _iter_alternative_options(case: Case) -> Iterator[tuple[str, Fields]]:
    options = case.options
    alternatives: dict[str, list[Any]] = {
        "gamma": ["auto", 0.0, 0.5, 1.0],
        "penalty": ["linear", "binomial"],
        "stages": [1, 2, 3],
        "refit": ["ols", "gls"],
        "max_features": [None],
        "intercept": [True, False],
    }
    for name, value in options.items():
        yield from ((f"{name}={v!r}", {name: v}) for v in alternatives[name] if v != value)
    if isinstance(gamma := options.get("gamma"), int | float) and gamma > 0:
        yield "half the γ", {"gamma": gamma / 2}
        yield "twice the γ", {"gamma": gamma * 2}
    if gamma == "auto" and "X" in case.data and min(shape := np.shape(case.data["X"])) > 1:
        alternative_gamma = max(0, 1 - math.log(shape[0]) / (2 * math.log(shape[1])))
        yield "γ = 1 - ln n/(2 ln p)", {"gamma": alternative_gamma}


def _correct_index_base(case: Case, answer: Any) -> Iterator[tuple[str, object]]:
    cause = "indices count from 1, not 0"
    if case.function in ("select_features", "select_graph"):
        yield cause, np.subtract(answer, 1)
    if case.function == "fit":
        fields = _get_required_fields(answer)
        supports = [np.subtract(list(s), 1) for s in fields["supports"]]
        yield cause, fields | {"supports": supports, "edges": np.subtract(list(fields["edges"]), 1)}


def _remove_stages(case: Case, answer: object) -> Iterator[tuple[str, object]]:
    if case.function == "fit" and get_field(answer, "stages", None) is not None:
        yield (
            "`stages` is wrong, or out of order, and the final answer right",
            _get_required_fields(answer),
        )


def _get_required_fields(answer: object) -> Fields:
    return {name: get_field(answer, name) for name in REQUIRED_FIELDS}


def _correct_estimates(case: Case, answer: object) -> Iterator[tuple[str, object]]:
    if case.function == "estimate_precision":
        yield from _correct_precision(parse_numbers(answer, "answer"), len(case.data["Z"]))
    if case.function != "fit":
        return

    fields = _get_required_fields(answer) | {"stages": get_field(answer, "stages", None)}
    coef, precision = (parse_numbers(fields[name], name) for name in ("coef", "precision"))
    X, Y = (matrix.values for matrix in validate_data(**case.data))
    n, p = X.shape
    yield "`coef` is transposed", fields | {"coef": coef.T}
    yield "`coef` is in column-major order", fields | {"coef": coef.reshape(-1, p).T}
    for cause, corrected_answer in _correct_precision(precision, n):
        yield cause, fields | {"precision": corrected_answer}

    (rows,) = coef.any(axis=1).nonzero()
    A, has_intercept = X[:, rows], case.options["intercept"]
    unscaled = np.zeros(coef.shape)
    unscaled[rows] = coef[rows] / compute_column_scales(A - has_intercept * A.mean(axis=0))[:, None]
    yield "`coef` is for the scaled covariates", fields | {"coef": unscaled}
    intercept = has_intercept * (Y.mean(axis=0) - A.mean(axis=0) @ coef[rows])
    yield "`intercept` is not ȳ - x̄'β, and the rest is right", fields | {"intercept": intercept}


def _correct_precision(precision: Matrix, n: int) -> Iterator[tuple[str, Matrix]]:
    yield "S is divided by n - 1, not n", precision * n / (n - 1)
    if np.isfinite(precision).all() and np.linalg.slogdet(precision).sign != 0:
        inverse = np.linalg.inv(precision)
        sqrt_diagonal = np.sqrt(np.abs(inverse.diagonal()))
        inverse[
            np.abs(inverse) < ZERO_CORRELATION_ATOL * np.outer(sqrt_diagonal, sqrt_diagonal)
        ] = 0
        yield "`precision` is the covariance, not its inverse", inverse
