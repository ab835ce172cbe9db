"""Atomic file writes. An existing file is overwritten only if `force` is set."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from tascs_ref.core.errors import InvalidOption

STAGING_PREFIX = ".writing-"


def check_output_paths(output_directory: Path, file_names: Iterable[str], force: bool) -> None:
    """Raise if a file cannot be written, or exists without `force`. Call this before long work."""
    ancestor = next(
        filter(os.path.lexists, [output_directory, *output_directory.absolute().parents])
    )
    if not ancestor.is_dir():
        raise InvalidOption(f"output directory {ancestor} is a file, not a directory")
    try:
        tempfile.TemporaryDirectory(dir=ancestor, prefix=STAGING_PREFIX).cleanup()
    except OSError as error:
        raise InvalidOption(
            f"output directory {output_directory} is not writable: {error.strerror}"
        ) from None
    for path in (output_directory / name for name in file_names):
        if path.is_dir():
            raise InvalidOption(f"output file {path} is a directory, not a file")
        if os.path.lexists(path) and not force:
            raise InvalidOption(
                f"output file {path} already exists; use a different path, or pass --force "
                "(force=True) to overwrite it"
            )


def write_files(output_directory: Path, files: Mapping[str, bytes], force: bool = False) -> None:
    """Write all `files` to a temporary directory, then rename each into `output_directory`."""
    check_output_paths(output_directory, files, force)
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        dir=output_directory, prefix=STAGING_PREFIX
    ) as staging_directory:
        staged = {name: Path(staging_directory, str(index)) for index, name in enumerate(files)}
        for name, path in staged.items():
            path.write_bytes(files[name])
        for name, path in staged.items():
            (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(output_directory / name)


def write_file(path: Path | str, content: bytes, force: bool = False) -> None:
    """Write one file atomically."""
    write_files(Path(path).parent, {Path(path).name: content}, force)
