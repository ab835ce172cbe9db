"""The implementation under test: Python functions, or a program that implements the protocol."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tascs_ref.core.errors import InvalidOption
from tascs_ref.oracle.candidates.program import Program
from tascs_ref.oracle.candidates.response import InputModified, Response
from tascs_ref.oracle.case import SIGNATURES, Case, Function

type Functions = Mapping[Function, Callable[..., object]]


def get_functions(candidate: object) -> Functions:
    """Return a callable as `fit`, or the known functions of a module, object or mapping."""
    if callable(candidate):
        return {"fit": candidate}
    attributes = {
        name: candidate.get(name) if isinstance(candidate, Mapping) else getattr(candidate, name, 0)
        for name in SIGNATURES
    }
    if functions := {name: function for name, function in attributes.items() if callable(function)}:
        return candidate if isinstance(candidate, Program) else functions
    raise InvalidOption(f"the candidate is not callable, and has none of {', '.join(SIGNATURES)}")


def call_candidate(functions: Functions, case: Case) -> object:
    """Return the candidate's answer, or the exception that it raised."""
    return time_candidate(functions, case).answer


def time_candidate(functions: Functions, case: Case) -> Response:
    """Call the candidate on `case`, and return its answer or exception with its run time."""
    if case.function not in functions:
        return Response(NotImplementedError(f"The candidate has no {case.function}."))
    if isinstance(functions, Program):
        return functions.send_request(case)
    response = case.call(partial(_time_function, functions[case.function], case))
    assert isinstance(response, Response)
    return response


def _time_function(
    function: Callable[..., object], case: Case, /, *arguments: Any, **options: Any
) -> Response:
    """Call `function` on `arguments`, which are copies of the data of `case`, and compare them."""
    start = time.perf_counter()
    try:
        answer = function(*arguments, **options)
    except (Exception, SystemExit) as error:
        answer = error
    response = Response(answer, time.perf_counter() - start)
    for name, argument in zip(SIGNATURES[case.function].data, arguments, strict=True):
        if not _is_equal(argument, case.data[name]):
            return replace(response, answer=InputModified(name))
    return response


def _is_equal(actual: Any, expected: Any) -> bool:
    """Compare arrays or nested lists. NaN equals NaN."""
    if isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(map(_is_equal, actual, expected, strict=True))
    actual, expected = np.asarray(actual), np.asarray(expected)
    return np.array_equal(actual, expected) or actual.tobytes() == expected.tobytes()
