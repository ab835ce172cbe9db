"""Limits on size. They are this implementation's, not the method's, and far above real use."""

from tascs_ref.core.errors import TooLarge

MAX_ENTRIES = 1_000_000_000
"""The most entries in X, in Y or in B: 8 GB each."""

MAX_RESPONSES = 10_000
"""The graph selection and the precision matrix hold several q×q matrices: 0.8 GB each."""

MAX_STAGES = 100
"""Every stage is kept, with its own B and Ω."""


def check_entry_count(name: str, rows: int, columns: int) -> None:
    """Raise if a matrix would exceed `MAX_ENTRIES`. Call this before allocating it."""
    if rows * columns > MAX_ENTRIES:
        raise TooLarge(
            f"{name} would have {rows:,} × {columns:,} entries; the limit is {MAX_ENTRIES:,}"
        )


def check_response_count(q: int) -> None:
    """Raise if q exceeds `MAX_RESPONSES`."""
    if q > MAX_RESPONSES:
        raise TooLarge(
            f"there are {q:,} responses; the limit is {MAX_RESPONSES:,}. Samples belong in rows."
        )


def check_stage_count(stages: int) -> None:
    """Raise if `stages` exceeds `MAX_STAGES`."""
    if stages > MAX_STAGES:
        raise TooLarge(f"stages is {stages:,}; the limit is {MAX_STAGES}")
