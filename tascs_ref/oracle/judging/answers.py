"""Parsing a candidate's answer. A malformed one raises `MalformedAnswer` with the reason."""

import operator
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import scipy

from tascs_ref.arrays import Edge, Matrix, Support, Vector

NUMERIC_FIELDS = ("coef", "intercept", "precision")
REQUIRED_FIELDS = ("supports", "edges", *NUMERIC_FIELDS)
"""The fields that every answer to `fit` must have."""

CONVERSION_ERRORS = (TypeError, ValueError, OverflowError, RuntimeError)
"""What a conversion to an array raises. A tensor that records gradients raises RuntimeError."""


class MalformedAnswer(Exception):
    """The answer has a missing field, or a value of the wrong type, shape or range."""


@dataclass(frozen=True)
class ReportedSelection:
    """The supports and edges reported for one stage, and whether they are in order of entry."""

    supports: tuple[Support, ...]
    edges: tuple[Edge, ...]
    is_ordered: bool


@dataclass(frozen=True)
class FitAnswer:
    """An answer to `fit`. It has a selection for every stage, or for only the last."""

    selections: tuple[ReportedSelection, ...]
    coef: Matrix
    intercept: Vector
    precision: Matrix


def parse_fit_answer(answer: object, p: int, q: int, stage_count: int) -> FitAnswer:
    """Parse a mapping, or an object with the same attributes."""
    final = _parse_selection(answer, "", p, q, is_ordered=False)
    selections: tuple[ReportedSelection, ...] = (final,)
    if (reported := get_field(answer, "stages", None)) is not None:
        entries = enumerate(parse_list(reported, "stages"))
        selections = tuple(
            _parse_selection(stage, f"stages[{t}].", p, q, is_ordered=True) for t, stage in entries
        )
        if len(selections) != stage_count:
            raise MalformedAnswer(
                f"`stages` has {len(selections)} entries, but {stage_count} were requested"
            )
        if _convert_to_sets(selections[-1]) != _convert_to_sets(final):
            raise MalformedAnswer("`supports` and `edges` are not those of the last of `stages`")
    shapes = zip(NUMERIC_FIELDS, [(p, q), (q,), (q, q)], strict=True)
    return FitAnswer(
        selections, *(parse_array(get_field(answer, name), name, shape) for name, shape in shapes)
    )


def get_refusal(answer: object) -> ValueError | None:
    """Return `{"refused": reason}` or a `ValueError` as a refusal. `LinAlgError` is a crash."""
    if isinstance(answer, Mapping) and "refused" in answer:
        return ValueError(answer["refused"])
    if isinstance(answer, ValueError) and not isinstance(answer, np.linalg.LinAlgError):
        return answer
    return None


def get_field(answer: object, name: str, *default: object) -> Any:
    """Return the item or attribute `name`, or `default` if it is missing and one is given."""
    try:
        return answer[name] if isinstance(answer, Mapping) else getattr(answer, name)
    except KeyError, AttributeError:
        if default:
            return default[0]
        raise MalformedAnswer(f"it is a {type(answer).__name__} with no `{name}`") from None


def parse_list(value: Any, name: str) -> list[Any]:
    """Return the items of an array, or of an iterable that is not a string or a mapping."""
    items = _convert_array_to_python(value, name)
    if not isinstance(items, Iterable) or isinstance(items, str | bytes | Mapping):
        raise MalformedAnswer(f"`{name}` must be a list, got {reprlib.repr(items)}")
    return list(items)


def parse_index(value: Any, name: str, size: int) -> int:
    """Return a 0-based index below `size`: an integral number, or an object with `__index__`."""
    index = _convert_array_to_python(value, name)
    if not isinstance(index, Real):
        with suppress(TypeError):
            index = operator.index(index)
    is_number = isinstance(index, Real) and not isinstance(index, bool)
    if not (is_number and 0 <= index < size and index == int(index)):
        raise MalformedAnswer(
            f"`{name}` has {reprlib.repr(index)}, but indices must be integers from 0 to {size - 1}"
        )
    return int(index)


def parse_indices(value: object, name: str, size: int) -> Support:
    """Return distinct 0-based indices below `size`."""
    indices = tuple(parse_index(item, name, size) for item in parse_list(value, name))
    if len(set(indices)) < len(indices):
        raise MalformedAnswer(f"`{name}` has a duplicate index")
    return indices


def parse_edges(value: object, name: str, q: int) -> tuple[Edge, ...]:
    """Return distinct pairs j < k."""
    items = [
        parse_indices(pair, f"{name}[{i}]", q) for i, pair in enumerate(parse_list(value, name))
    ]
    for pair in items:
        if len(pair) != 2 or pair[0] > pair[1]:
            raise MalformedAnswer(f"`{name}` has {pair}, which is not a pair (j, k) with j < k")
    if len(set(items)) < len(items):
        raise MalformedAnswer(f"`{name}` has a duplicate pair")
    return tuple((j, k) for j, k in items)


def parse_array(value: Any, name: str, shape: tuple[int, ...]) -> Matrix:
    """Return a float64 array of `shape`. JSON's "Infinity" and "NaN" are numbers.

    `value` is nested lists, an object with `__array__`, or a SciPy sparse array. A matrix may also
    be `{"entries": [[row, column, number], ...]}`, with 0-based indices in any order. An entry that
    is not listed is zero, so a symmetric matrix lists both triangles. None may be listed twice.
    """
    if isinstance(value, Mapping) and len(shape) == 2:
        return _parse_sparse_entries(get_field(value, "entries"), f"{name}.entries", shape)
    numbers = parse_numbers(value, name)
    if numbers.shape != shape:
        raise MalformedAnswer(f"`{name}` has shape {numbers.shape}, expected {shape}")
    return numbers


def parse_numbers(value: Any, name: str) -> Matrix:
    """Return a dense or SciPy sparse array of any shape as float64. It may share its memory."""
    try:
        array = np.asarray(value.toarray() if scipy.sparse.issparse(value) else value)
        with np.errstate(over="ignore"):
            casting: Any = "safe" if array.dtype.kind == "c" else "unsafe"
            return array.astype(np.float64, casting=casting, copy=False)
    except CONVERSION_ERRORS as error:
        raise MalformedAnswer(f"`{name}` is not an array of real numbers ({error})") from None


def _parse_sparse_entries(value: object, name: str, shape: tuple[int, ...]) -> Matrix:
    matrix = np.zeros(shape)
    listed: set[tuple[int, int]] = set()
    for item in parse_list(value, name):
        if len(entry := parse_list(item, f"{name}[{len(listed)}]")) != 3:
            raise MalformedAnswer(f"`{name}[{len(listed)}]` must be [row, column, number]")
        index = parse_index(entry[0], name, shape[0]), parse_index(entry[1], name, shape[1])
        if index in listed:
            raise MalformedAnswer(f"`{name}` has the entry {index} twice")
        matrix[index] = parse_array(entry[2], f"{name}[{len(listed)}][2]", ())
        listed.add(index)
    return matrix


def _convert_array_to_python(value: Any, name: str) -> Any:
    """Return an object with `__array__` as nested lists or a scalar, and any other unchanged."""
    try:
        return np.asarray(value).tolist() if hasattr(value, "__array__") else value
    except CONVERSION_ERRORS as error:
        raise MalformedAnswer(f"`{name}` cannot be converted to a NumPy array ({error})") from None


def _parse_selection(
    stage: object, prefix: str, p: int, q: int, is_ordered: bool
) -> ReportedSelection:
    entries = parse_list(get_field(stage, "supports"), f"{prefix}supports")
    if len(entries) != q:
        raise MalformedAnswer(f"`{prefix}supports` has {len(entries)} entries for {q} responses")
    supports = tuple(parse_indices(s, f"{prefix}supports[{j}]", p) for j, s in enumerate(entries))
    return ReportedSelection(
        supports, parse_edges(get_field(stage, "edges"), f"{prefix}edges", q), is_ordered
    )


def _convert_to_sets(selection: ReportedSelection) -> tuple[list[set[int]], set[Edge]]:
    return list(map(set, selection.supports)), set(selection.edges)
