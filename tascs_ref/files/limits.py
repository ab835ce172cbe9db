"""The limit on file size."""

from tascs_ref.core.errors import TooLarge

MAX_BYTES = 2**33
"""The maximum size of a file, and of a decompressed workbook: 8 GiB."""


def check_size(source: str, byte_count: int) -> None:
    """Raise if `byte_count` exceeds `MAX_BYTES`. Call this before reading the file."""
    if byte_count > MAX_BYTES:
        raise TooLarge(f"{source} has {byte_count:,} bytes; the limit is {MAX_BYTES:,}")
