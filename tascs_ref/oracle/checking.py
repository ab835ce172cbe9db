"""The Python entry points: judge one answer, check a suite, and run a suite under pytest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tascs_ref.core.errors import InvalidOption
from tascs_ref.core.thresholds import COLLINEARITY_RTOL
from tascs_ref.kernels.columns import compute_column_norms
from tascs_ref.oracle import suites
from tascs_ref.oracle.candidates import Functions, get_functions, time_candidate
from tascs_ref.oracle.candidates.program import Program
from tascs_ref.oracle.candidates.response import InputModified
from tascs_ref.oracle.case import SIGNATURES, Case, Function
from tascs_ref.oracle.diagnosis import diagnose_failure
from tascs_ref.oracle.judging import Dtype, Judge
from tascs_ref.oracle.judging.branches import DEFAULT_BUDGET
from tascs_ref.oracle.outcome import NO_ANSWER_ID, Result, describe_missing_answers
from tascs_ref.oracle.report import MAX_DETAILED_FAILURES, Report, describe_exclusion
from tascs_ref.oracle.verdict import Status, Verdict

type KnownFailures = Mapping[str, str] | Path | str | None
"""Case ids, or patterns for them, each with a reason; or a file of lines `PATTERN  # reason`."""


def judge(
    X: ArrayLike,
    Y: ArrayLike,
    answer: object,
    *,
    dtype: Dtype = "float64",
    strict: bool = False,
    budget: int = DEFAULT_BUDGET,
    **options: Any,
) -> Verdict:
    """Decide whether the method could have given this answer on these data.

    Args:
        X: (n, p) covariates.
        Y: (n, q) responses.
        answer: A mapping or object with `supports`, `edges`, `coef`, `intercept`, `precision`
            and optionally `stages`. For a refusal, pass the `ValueError`, or `{"refused": reason}`.
        dtype: The floating-point type that the answer was computed in.
        strict: Whether ties must go to the lowest index.
        budget: The number of search steps on tied branches after which the verdict is undecided.
        **options: The options of `tascs_ref.fit` that the answer was computed with.

    Examples:
        >>> import tascs_ref
        >>> from tascs_ref.problems import Recipe
        >>> X, Y = Recipe(n=40, p=12, q=3).build()
        >>> judge(X, Y, tascs_ref.fit(X, Y)).ok
        True
        >>> judge(X, Y, tascs_ref.fit(X, Y, refit="gls")).causes
        ("the answer is right for refit='gls'",)
    """
    return judge_step(
        "fit", X, Y, answer=answer, dtype=dtype, strict=strict, budget=budget, **options
    )


def judge_step(
    function: Function,
    *data: Any,
    answer: object,
    dtype: Dtype = "float64",
    strict: bool = False,
    budget: int = DEFAULT_BUDGET,
    **options: Any,
) -> Verdict:
    """Judge the answer to `tascs_ref.<function>(*data, **options)`. The rest is as in `judge`.

    Examples:
        >>> judge_step("ebic", 100.0, 100, 1000, 1, gamma=0, answer=4.605170185988092).ok
        True
    """
    if function not in SIGNATURES:
        raise InvalidOption(f"function must be one of {', '.join(SIGNATURES)}, got {function!r}")
    case = Case.of("", "", function, *data, **options)
    return judge_answer(Judge(dtype, strict, budget), case, answer)


def check(
    candidate: object,
    suite: str | Iterable[Case] = "quick",
    *,
    dtype: Dtype = "float64",
    strict: bool = False,
    known_failures: KnownFailures = None,
    fail_on_skip: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Run a candidate on every case of a suite, and judge its answers.

    Args:
        candidate: A function like `tascs_ref.fit`; a module or mapping with any of the six
            functions that the oracle knows; or a `Program`.
        suite: "quick", "full", "scale", or cases of your own.
        dtype: The floating-point type that the candidate computes in.
        strict: Whether ties must go to the lowest index.
        known_failures: Cases that may fail: `{pattern: reason}`, or a file that lists them.
        fail_on_skip: Whether a skipped case is a failure.
        progress: Called with the number of completed cases, and the total.
    """
    functions, judge = get_functions(candidate), Judge(dtype, strict)
    cases = suites.resolve_suite(suite, dtype, functions)
    reasons_by_pattern = _load_known_failures(known_failures)
    results: list[Result] = []
    exclusions = {}
    failure_count = 0
    if progress:
        progress(0, len(cases))
    for completed_count, case in enumerate(cases, 1):
        if reason := _get_exclusion_reason(judge, case):
            exclusions[case.id] = reason
        else:
            known_reason = _find_known_reason(reasons_by_pattern, case)
            diagnose = failure_count < MAX_DETAILED_FAILURES
            result = run_case(functions, judge, case, known_reason, diagnose)
            results.append(replace(result, fail_on_skip=fail_on_skip))
            failure_count += result.outcome == "fail"
        if progress:
            progress(completed_count, len(cases))
    return Report(tuple(results), exclusions)


def run_case(
    functions: Functions,
    judge: Judge,
    case: Case,
    known_reason: str | None = None,
    diagnose: bool = True,
) -> Result:
    """Call the candidate and judge its answer. The result does not keep a lazy case's data."""
    loaded_case = replace(case, data=dict(case.data))
    response = time_candidate(functions, loaded_case)
    verdict = judge_answer(judge, loaded_case, response.answer, diagnose and known_reason is None)
    return Result(case, verdict, response.seconds, known_reason, case.function in functions)


def judge_answer(judge: Judge, case: Case, answer: object, diagnose: bool = True) -> Verdict:
    """Judge what a candidate returned or raised. `diagnose` searches for the cause of a failure."""
    if isinstance(answer, InputModified):
        return Verdict(Status.FAIL, f"The candidate wrote into its argument {answer}.", "input")
    verdict = judge(case, answer)
    return diagnose_failure(judge, case, answer, verdict) if diagnose else verdict


def force_case(candidate: object, judge: Judge, case: Case, diagnose: bool = False) -> Result:
    """Run `case` regardless of a program's earlier failures. The caller has its own time limit."""
    if isinstance(candidate, Program):
        candidate.failure_score = 0
    return run_case(get_functions(candidate), judge, case, diagnose=diagnose)


def as_pytest(
    candidate: object,
    suite: str | Iterable[Case] = "quick",
    *,
    dtype: Dtype = "float64",
    strict: bool = False,
    known_failures: KnownFailures = None,
    fail_on_skip: bool = False,
) -> Callable[..., None]:
    """Return a test for each case: write `test_tascs = oracle.as_pytest(my_fit)`.

    The arguments are those of `check`. One more test fails if a function has no passing answer.
    """
    import pytest

    functions, judge = get_functions(candidate), Judge(dtype, strict)
    cases = suites.resolve_suite(suite, dtype, functions)
    reasons_by_pattern = _load_known_failures(known_failures)

    @cache
    def get_result(case: Case) -> Result:
        result = run_case(functions, judge, case, _find_known_reason(reasons_by_pattern, case))
        return replace(result, fail_on_skip=fail_on_skip)

    @cache
    def get_exclusion_reason(case: Case) -> str:
        return _get_exclusion_reason(judge, case)

    @pytest.mark.parametrize("case", [*cases, None], ids=[*(c.id for c in cases), NO_ANSWER_ID])
    def test_case(case: Case | None) -> None:
        if case is None:
            results: list[Result] = []
            answered: set[Function] = set()
            for c in cases:  # One answer for each function is enough, so `pytest -k` stays quick.
                if c.function not in answered and not get_exclusion_reason(c):
                    results.append(get_result(c))
                    answered |= {c.function} if results[-1].verdict.answered else set()
            if message := describe_missing_answers(results):
                pytest.fail(message, pytrace=False)
            return
        if reason := get_exclusion_reason(case):
            pytest.skip(f"{describe_exclusion(reason)}.")
        result = get_result(case)
        match result.outcome:
            case "skipped":
                pytest.skip(result.verdict.message)
            case "known failure":
                pytest.xfail(result.known or "")
            case "fail" | "undecided":
                pytest.fail(str(result), pytrace=False)

    return test_case


def has_collinear_neighbours(case: Case) -> bool:
    """Return True for a call of `conditional_targets` in which some ξ of step 7 is not unique."""
    if case.function != "conditional_targets" or not Judge().has_valid_arguments(case):
        return False
    Z = np.asarray(case.data["Z"], dtype=np.float64)
    neighbours = defaultdict(set)
    for j, k in case.data["edges"]:
        neighbours[j].add(k)
        neighbours[k].add(j)
    blocks = (Z[:, list(indices)] for indices in neighbours.values())
    return any(
        np.linalg.matrix_rank(A / compute_column_norms(A), COLLINEARITY_RTOL) < A.shape[1]
        for A in blocks
    )


def _get_exclusion_reason(judge: Judge, case: Case) -> str:
    """Skip the search in float64: the suites are built and tested to need no exclusion there."""
    if has_collinear_neighbours(case):
        return "the neighbours of a response are collinear, which step 4 does not allow"
    return "" if judge.dtype == "float64" else judge.get_exclusion_reason(case)


def _load_known_failures(source: KnownFailures) -> Mapping[str, str]:
    if not isinstance(source, Path | str):
        return source or {}
    text = Path(source).read_text(encoding="utf-8-sig", errors="replace")
    lines = (line.partition("#") for line in text.splitlines())
    return {pattern.strip(): reason.strip() for pattern, _, reason in lines if pattern.strip()}


def _find_known_reason(reasons_by_pattern: Mapping[str, str], case: Case) -> str | None:
    matches = (reason for pattern, reason in reasons_by_pattern.items() if case.matches(pattern))
    return next(matches, None)
