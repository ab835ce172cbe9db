"""Versioned JSON. Floats round-trip, and non-finite floats are encoded as strings."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic
import pydantic_core

from tascs_ref.core.errors import InvalidData
from tascs_ref.files.limits import check_size
from tascs_ref.version import __version__

Number = Annotated[
    float,
    pydantic.WithJsonSchema(
        {"anyOf": [{"type": "number"}, {"enum": ["Infinity", "-Infinity", "NaN"]}]}
    ),
]
"""A float whose JSON schema also allows the strings for non-finite values."""


def create_header(kind: str, *, include_release: bool = False) -> dict[str, Any]:
    """Return the first keys of a versioned file: `format`, `version` and optionally `written_by`.

    A checkpoint's header is compared byte for byte, so the keys must keep this order.
    """
    header = {"format": f"tascs-ref {kind}", "version": 1}
    return header | {"written_by": __version__} if include_release else header


def has_format(document: Mapping[str, object], kind: str) -> bool:
    """Return whether `document` has the `format` that `create_header(kind)` writes."""
    return bool(document.get("format") == create_header(kind)["format"])


def encode_json(value: object, indent: int | None = None) -> bytes:
    """Encode builtins, dataclasses and arrays, with a trailing newline."""
    options: dict[str, Any] = {"inf_nan_mode": "strings", "fallback": lambda array: array.tolist()}
    return pydantic_core.to_json(value, indent=indent, **options) + b"\n"


def read_json[T](path: Path | str, description: str, model: type[T]) -> T:
    """Parse a file as `model`, or raise "{path} is not {description}" with the first error."""
    check_size(str(path), Path(path).stat().st_size)
    try:
        return pydantic.TypeAdapter(model).validate_python(json.loads(Path(path).read_bytes()))
    except pydantic.ValidationError as error:
        raise InvalidData(
            f"{path} is not {description}: {describe_validation_error(error)}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InvalidData(f"{path} is not JSON: {error}") from None


def describe_validation_error(error: pydantic.ValidationError) -> str:
    """Return the location and message of the first validation error."""
    first_error = error.errors()[0]
    location = ".".join(map(str, first_error["loc"]))
    return f"{location}: {first_error['msg']}" if location else first_error["msg"]
