"""Checks of scalar arguments, and of the fields of frozen dataclasses."""

from numbers import Integral
from typing import get_args

from tascs_ref.core.errors import InvalidOption


def is_integer_at_least(value: object, minimum: int) -> bool:
    """Return whether `value` is an integer >= `minimum`. A boolean is not an integer."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= minimum


def validate_field(owner: object, name: str, is_valid: bool, allowed: str, builtin: type) -> None:
    """Raise unless `is_valid`, then store the field as `builtin`: a float32 would round results."""
    value = getattr(owner, name)
    if not is_valid:
        raise InvalidOption(f"{name} must be {allowed}, not {value!r}")
    object.__setattr__(owner, name, builtin(value))


def validate_literal(owner: object, name: str, literal: object) -> None:
    """Raise unless the field is one of the strings of the `Literal` type."""
    value, allowed = getattr(owner, name), get_args(literal)
    is_valid = isinstance(value, str) and value in allowed
    validate_field(owner, name, is_valid, " or ".join(map(repr, allowed)), str)
