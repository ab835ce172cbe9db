"""The checkpoint file of a study: a header line, then one JSON line for each result.

A line of version 2 has a fingerprint. A version 1 file becomes version 2 when a line is appended,
and keeps its lines without one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import pydantic

from tascs_ref.core.errors import InvalidData, InvalidOption
from tascs_ref.files.as_json import Number, create_header, describe_validation_error, encode_json

VERSION = 2


@dataclass(frozen=True)
class Entry:
    """One line. Only version 1 stored errors."""

    design: Mapping[str, Any]
    replication: int
    method: str
    seconds: float
    scores: dict[str, Number]
    error: str | None = None
    fingerprint: str | None = None


class Checkpoint:
    """The successful results in an open, locked file."""

    def __init__(self, file: BinaryIO, path: Path, seed: int) -> None:
        *old_headers, self._header = (
            encode_json(create_header("study") | {"version": version, "seed": seed})
            for version in (1, VERSION)
        )
        self._file = file
        if file.read(len(self._header)) not in (b"", self._header, *old_headers):
            raise InvalidData(
                f"checkpoint {path} is not a study with seed {seed}; use another path"
            )
        self._entries: dict[tuple[bytes, str], dict[str | None, dict[int, Entry]]] = {}
        self._end = len(self._header)
        adapter = pydantic.TypeAdapter(Entry)
        for line_number, line in enumerate(file, 2):
            if not line.endswith(b"\n"):  # Left by an interrupted write.
                break
            try:
                entry = adapter.validate_json(line)
            except pydantic.ValidationError as error:
                raise InvalidData(
                    f"{path}, line {line_number}: {describe_validation_error(error)}"
                ) from None
            self._end += len(line)
            if entry.error is None:
                key = encode_json(entry.design), entry.method
                by_fingerprint = self._entries.setdefault(key, defaultdict(dict))
                by_fingerprint[entry.fingerprint][entry.replication] = entry
        self._is_unmodified = True

    def get_entries(
        self, design: Mapping[str, Any], method: str
    ) -> dict[str | None, dict[int, Entry]]:
        """Return the entries that were stored under these names, by fingerprint and replication."""
        return dict(self._entries.get((encode_json(design), method), {}))

    def append_entry(self, entry: Entry) -> None:
        """Write `entry` through to the operating system."""
        if self._is_unmodified:
            self._file.seek(0)
            self._file.write(self._header)  # The headers of all versions have the same length.
            self._file.seek(self._end)
            self._file.truncate()
            self._is_unmodified = False
        self._file.write(encode_json(entry))
        self._file.flush()


@contextmanager
def open_checkpoint(path: Path, seed: int) -> Iterator[Checkpoint]:
    """Lock and read the file at `path`, which is created if it does not exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(f"{path.resolve()}.lock", blocking=False))
        except filelock.Timeout:
            raise InvalidOption(
                f"checkpoint {path} is locked by another run; wait for it, or use another path"
            ) from None
        path.touch()
        yield Checkpoint(stack.enter_context(path.open("r+b")), path, seed)
