"""The child's side of the protocol, for a Python candidate.

Usage: python -m tascs_ref.oracle.candidates.serve MODULE[:FUNCTION]
"""

import json
import operator
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Mapping
from numbers import Complex, Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from tascs_ref.files.as_json import encode_json
from tascs_ref.oracle.candidates import Functions, get_functions, time_candidate
from tascs_ref.oracle.candidates.npy import load_arrays, store_arrays
from tascs_ref.oracle.candidates.program import Handshake
from tascs_ref.oracle.candidates.response import InputModified
from tascs_ref.oracle.formats import Call
from tascs_ref.oracle.judging.answers import (
    CONVERSION_ERRORS,
    REQUIRED_FIELDS,
    get_field,
    get_refusal,
    parse_numbers,
)

ANSWER_FIELDS = (*REQUIRED_FIELDS, "stages", "selected", "entries")


def serve_requests(target: str) -> None:
    """Answer requests until stdin ends."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Redirect the candidate's stdout, even from C, so that it is not a reply.
        functions = get_functions(pkgutil.resolve_name(target))
        handshake = Handshake(protocol=1, functions=list(functions), capabilities=["npy"])
        for line_index, line in enumerate(sys.stdin.buffer):
            replies.write(encode_json(_create_reply(functions, line) if line_index else handshake))
            replies.flush()


def _create_reply(functions: Functions, line: bytes) -> dict[str, object]:
    request = json.loads(line)
    request["data"] = load_arrays(request["data"])
    response = time_candidate(functions, Call.model_validate(request).to_case(""))
    answer, reply = response.answer, {"id": request["id"], "seconds": response.seconds}
    if isinstance(answer, InputModified):
        return reply | {"modified": str(answer)}
    if isinstance(answer, NotImplementedError):
        return reply | {"skipped": str(answer)}
    if refusal := get_refusal(answer):
        return reply | {"refused": str(refusal)}
    if isinstance(answer, BaseException):
        return reply | {"error": "".join(traceback.format_exception(answer, limit=-1)).strip()}
    answer_path = Path(request["directory"], "answer")
    return reply | {"answer": store_arrays(_convert_to_builtins(answer), answer_path)}


def _convert_to_builtins(value: Any) -> object:
    """Convert an answer to JSON values and float64 matrices, without changing its verdict."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Complex):
        return repr(value)
    if scipy.sparse.issparse(value):
        value = value.toarray()
    if hasattr(value, "__array__"):
        try:
            array = np.asarray(value)
        except CONVERSION_ERRORS as error:
            return repr(error)
        if array.ndim == 2 and array.dtype.kind == "f":
            return parse_numbers(array, "answer")
        return _convert_to_builtins(array.tolist())
    if hasattr(value, "__index__"):
        return operator.index(value)
    if fields := {
        name: field for name in ANSWER_FIELDS if (field := get_field(value, name, None)) is not None
    }:
        return {name: _convert_to_builtins(field) for name, field in fields.items()}
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return list(map(_convert_to_builtins, value))
    return repr(value)


if __name__ == "__main__":
    serve_requests(sys.argv[1])
