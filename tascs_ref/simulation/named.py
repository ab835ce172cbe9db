"""The designs of a study: functions with names, grids, and the parameters that label a row."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.simulation.design import (
    EXTENSION_FIELDS,
    Design,
    Sample,
    create_draw_generator,
    get_stream_fields,
)
from tascs_ref.simulation.given import Parameter, convert_parameter, validate_precision
from tascs_ref.validation.matrices import validate_data, validate_matrix

type DesignFunction = Callable[[np.random.Generator], object]
"""`design(rng)` returns a mapping or object with `X`, `Y`, `coef`, `precision` and optionally
`X_test`. A `Design` is such a function."""

type Designs = DesignFunction | Iterable[DesignFunction] | Mapping[str, DesignFunction]


@dataclass(frozen=True)
class NamedDesign:
    """A design function, or a `Design`, with the name that its rows have."""

    name: str
    function: DesignFunction

    def draw(self, seed: int = 0, replication: int = 0) -> Sample:
        """Draw and validate a sample. A function's random stream depends on its name alone."""
        if isinstance(self.function, Design):
            return self.function.draw(seed, replication)
        result = self.function(create_draw_generator(seed, self.name, replication))
        try:
            return self._validate_sample(result)
        except InvalidData as error:
            raise InvalidData(f"the design {self.name!r} gave an invalid sample: {error}") from None

    def _validate_sample(self, result: Any) -> Sample:
        def get_value(key: str) -> Any:
            return result.get(key) if isinstance(result, Mapping) else getattr(result, key, None)

        for key in "X", "Y", "coef", "precision":
            if get_value(key) is None:
                raise InvalidData(f"it has no `{key}`")
        X, Y = (matrix.values for matrix in validate_data(get_value("X"), get_value("Y")))
        p, q = X.shape[1], Y.shape[1]
        coef = validate_matrix("coef", get_value("coef"), allow_vector=True).values
        precision = np.array(validate_precision(get_value("precision")))
        shapes = {"coef": (coef.shape, (p, q)), "precision": (precision.shape, (q, q))}
        if (X_test := get_value("X_test")) is not None:
            X_test = validate_matrix("X_test", X_test).values
            shapes["X_test"] = X_test.shape, (max(len(X_test), 1), p)
        for key, (actual, expected) in shapes.items():
            if actual != expected:
                raise InvalidData(f"`{key}` has the shape {actual}, not {expected}")
        return Sample(self, X, Y, coef, precision, X_test)


def grid(design: Callable[..., object] = Design, /, **values: Any) -> list[Any]:
    """Return a design for every combination of the values. Give one value or a list for each.

    Args:
        design: `Design`, another class, or a function `design(rng, **values)`.
        **values: The parameters. A two-dimensional array is one value.

    Examples:
        >>> len(grid(type=["I", "IV"], n=[50, 100, 200], h=0.6))
        6
    """

    def list_values(value: Any) -> Iterable[Any]:
        is_list = isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1
        return value if is_list and not isinstance(value, str) else [value]

    create = design if isinstance(design, type) else partial(partial, design)
    rows = itertools.product(*map(list_values, values.values()))
    return [create(**dict(zip(values, row, strict=True))) for row in rows]


def list_designs(designs: Designs) -> list[Design | NamedDesign]:
    """Return the `designs` argument of a study as objects with a method `draw`."""
    items: Iterable[tuple[str | None, Any]]
    if isinstance(designs, Mapping):
        items = designs.items()
    else:
        items = [(None, d) for d in (designs if isinstance(designs, Iterable) else [designs])]
    result: list[Design | NamedDesign] = []
    for name, design in items:
        if not callable(design) or isinstance(design, type):
            raise InvalidOption(f"designs must be Design instances or functions, not {design!r}")
        if name is None and isinstance(design, Design):
            result.append(design)
        else:
            result.append(NamedDesign(get_name(design) if name is None else str(name), design))
    if not result:
        raise InvalidOption("designs must not be empty")
    return result


def get_name(function: object) -> str:
    """Return the name of a function, of the one that a `partial` wraps, or of an object's class."""
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__name__", type(function).__name__))


def get_parameters(design: Design | NamedDesign) -> dict[str, Parameter]:
    """Return the columns that identify `design`: its name, and its fields or bound keywords."""
    values: dict[str, Any] = {}
    if type(design) is not Design:
        values["design"] = design.name if isinstance(design, NamedDesign) else get_name(design)
    source: Any = design.function if isinstance(design, NamedDesign) else design
    if isinstance(source, partial):
        values |= source.keywords
    elif is_dataclass(source):  # A subclass can also set attributes in its `__init__`.
        names = [*(field.name for field in fields(source)), *getattr(source, "__dict__", ())]
        values |= {name: getattr(source, name) for name in names if _is_parameter(source, name)}
    parameters = {name: convert_parameter(value) for name, value in values.items()}
    return {name: str(v) if isinstance(v, tuple) else v for name, v in parameters.items()}


def _is_parameter(source: object, name: str) -> bool:
    """Return False for a private attribute, a cache, or an extension of `Design` not in use."""
    if isinstance(source, Design) and name in EXTENSION_FIELDS:
        is_used = name in get_stream_fields(source) or (name == "df" and source.errors != "normal")
        return is_used or getattr(source, name) != getattr(Design, name)
    return not (name[0] == "_" or isinstance(getattr(type(source), name, None), cached_property))
