"""The oracle's cases. They are built from seeds, so the repository holds none of their data."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

from tascs_ref.core.errors import InvalidOption
from tascs_ref.oracle.case import SIGNATURES, Case, Function
from tascs_ref.oracle.judging import Dtype
from tascs_ref.oracle.suites import (
    general_cases,
    input_cases,
    margin_cases,
    rule_cases,
    scale_cases,
    shortcut_cases,
    step_cases,
)


def cases(
    suite: str = "quick", dtype: Dtype = "float64", functions: Collection[Function] = SIGNATURES
) -> list[Case]:
    """Return the cases of a suite that call `functions`, with margins for `dtype`.

    `suite` is "quick", "full" or "scale". A scale case builds its data when they are first read.
    """
    if suite not in ("quick", "full", "scale"):
        raise InvalidOption(f"suite must be 'quick', 'full' or 'scale', got {suite!r}")
    all_cases = list(_build_fit_cases(suite, dtype))
    if suite != "scale" and set(functions) != {"fit"}:
        all_cases += _build_step_cases(dtype)
    return [case for case in all_cases if case.function in functions]


def resolve_suite(
    suite: str | Iterable[Case], dtype: Dtype, functions: Collection[Function] = SIGNATURES
) -> list[Case]:
    """Return the cases of `suite`, which is a suite's name or the cases themselves."""
    return cases(suite, dtype, functions) if isinstance(suite, str) else list(suite)


def filter_cases(all_cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """Return the cases whose id matches any of `patterns`, or all if there are no patterns."""
    for pattern in patterns:
        if not any(case.matches(pattern) for case in all_cases):
            raise InvalidOption(f"no case id matches the pattern {pattern!r}")
    return [case for case in all_cases if not patterns or case.matches(*patterns)]


@cache
def _build_fit_cases(suite: str, dtype: Dtype) -> tuple[Case, ...]:
    if suite == "scale":
        return tuple(scale_cases.iter_cases(dtype))
    if suite == "full":
        return *_build_fit_cases("quick", dtype), *general_cases.iter_full_cases()
    return (
        *general_cases.iter_quick_cases(),
        *input_cases.iter_cases(),
        *rule_cases.iter_cases(),
        *margin_cases.iter_cases(dtype),
        *shortcut_cases.iter_cases(dtype),
    )


@cache
def _build_step_cases(dtype: Dtype) -> tuple[Case, ...]:
    fit_cases = [case for case in _build_fit_cases("quick", dtype) if not case.fit_only]
    derived_cases = (step for case in fit_cases for step in step_cases.derive_step_cases(case))
    return *step_cases.iter_standalone_cases(), *derived_cases
