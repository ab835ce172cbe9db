"""Reducing a failing case to a minimal one."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tascs_ref.oracle.candidates.program import Program
from tascs_ref.oracle.case import DEFAULTS, SIGNATURES, Case
from tascs_ref.oracle.checking import force_case, has_collinear_neighbours
from tascs_ref.oracle.judging import Dtype, Judge
from tascs_ref.oracle.outcome import Result
from tascs_ref.oracle.sizes import measure_axes
from tascs_ref.oracle.verdict import Status


def shrink(
    candidate: object,
    case: Case,
    *,
    dtype: Dtype = "float64",
    strict: bool = False,
    seconds: float = 10,
) -> Result:
    """Remove rows, columns, options and digits while the case still fails at the same rule.

    A valid case stays valid, so a correct implementation passes the result. No attempt starts
    after `seconds`.
    """
    judge, deadline = Judge(dtype, strict), time.monotonic() + seconds

    def get_failure_signature(case: Case) -> tuple[Status, str | None, bool]:
        """A crash has no rule, so validity separates a crash on invalid arguments from others."""
        verdict = force_case(candidate, judge, case).verdict
        is_valid = judge.has_valid_arguments(case) and not has_collinear_neighbours(case)
        return verdict.status, verdict.rule, is_valid

    original = get_failure_signature(case := case.with_arrays())
    is_shrinking = original[0] in (Status.FAIL, Status.CRASHED)
    while is_shrinking:
        is_shrinking = False
        for simpler_case in _iter_simpler_cases(case):
            if time.monotonic() > deadline:
                break
            if get_failure_signature(simpler_case) == original and not judge.get_exclusion_reason(
                simpler_case
            ):
                case, is_shrinking = simpler_case, True
                break
    if isinstance(candidate, Program):
        candidate.reset_state()  # A replay has no state from earlier calls.
    return force_case(candidate, judge, case, diagnose=True)


def _iter_simpler_cases(case: Case) -> Iterator[Case]:
    """Yield cases that are each one step simpler, the largest reductions first."""
    for name, default in (DEFAULTS | {"stages": 1}).items():
        if case.options.get(name, default) != default:
            yield replace(case, options={**case.options, name: default})

    sizes = measure_axes(case)
    for halvings in range(1, max(sizes.values(), default=0).bit_length() + 1):
        for axis, size in reversed(sizes.items()):
            if size > 2 ** (halvings - 1):
                for chunk in np.array_split(np.arange(size), min(size, 2**halvings)):
                    yield _remove_indices(case, axis, chunk.tolist())

    for digits in 2, 4, 8:
        round_values = np.vectorize(
            lambda x, digits=digits: float(f"{x:.{digits}g}"), otypes=[float]
        )
        for name in SIGNATURES[case.function].arrays:
            if not np.array_equal(values := round_values(case.data[name]), case.data[name], True):
                yield replace(case, data={**case.data, name: values})


def _remove_indices(case: Case, axis: str, removed_indices: list[int]) -> Case:
    data = dict(case.data)
    for name, axes in SIGNATURES[case.function].data.items():
        if axis in axes:
            axis_index = axes.index(axis)
            kept_indices = np.setdiff1d(np.arange(data[name].shape[axis_index]), removed_indices)
            data[name] = data[name].take(kept_indices, axis_index)
    if axis == "q" and "edges" in data:
        new_indices = {old: new for new, old in enumerate(kept_indices.tolist())}
        edges = [edge for edge in data["edges"] if set(edge) <= set(new_indices)]
        data["edges"] = [(new_indices[j], new_indices[k]) for j, k in edges]
    return replace(case, data=data)
