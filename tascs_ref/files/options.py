"""The options for reading tables."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The options of these names that `tascs-ref fit --help` describes. None means detection."""

    transpose: bool = False
    transpose_x: bool = False
    transpose_y: bool = False
    header: bool | None = None
    decimal: str | None = None
    id_column: Sequence[str] = ()
    exclude: Sequence[str] = ()
    na_values: Sequence[str] = ()
    missing: str = "refuse"
    match: str | None = None
    adjust: Sequence[str] = ()
    categorical: Sequence[str] = ()
    groups: str | None = None
    responses: Sequence[str] = ()
    top_x: int | None = None
    top_y: int | None = None
    allow: Sequence[str] = ()
