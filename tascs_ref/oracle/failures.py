"""Saving failed cases, shrunk, for `tascs-ref check --case` to replay."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tascs_ref.files.writing import write_file
from tascs_ref.oracle.formats import encode_case
from tascs_ref.oracle.judging import Dtype
from tascs_ref.oracle.outcome import Result
from tascs_ref.oracle.report import Report
from tascs_ref.oracle.shrinking import shrink
from tascs_ref.oracle.sizes import count_entries
from tascs_ref.oracle.verdict import Status

MAX_SHRUNK_FAILURES = 3

MAX_SAVED_ENTRIES = 1_000_000
"""The most entries in a case that is shrunk and saved: about 20 MB of JSON."""

MAX_SHRUNK_SECONDS = 2.0
"""The longest run time of a case that is shrunk. Shrinking needs many calls."""


@dataclass(frozen=True)
class SavedFailure:
    """A failure and its file, or the reason why it has no file.

    Attributes:
        is_replayable: False if the case is known to pass when it is run alone.
    """

    result: Result
    path: Path | None = None
    reason: str = ""
    is_replayable: bool = True


def save_failures(
    candidate: object,
    report: Report,
    output_directory: Path,
    *,
    dtype: Dtype = "float64",
    strict: bool = False,
) -> Iterator[SavedFailure]:
    """Shrink and save the first wrong answers, crashes and timeouts of `report`.

    A file's name has a hash of its content, so it replaces no other case.
    """
    failures = [result for result in report.failures if result.verdict.wrong]
    for failure in failures[:MAX_SHRUNK_FAILURES]:
        if (entry_count := count_entries(failure.case)) > MAX_SAVED_ENTRIES:
            reason = f"it has {entry_count:,} entries, and the limit is {MAX_SAVED_ENTRIES:,}"
            yield SavedFailure(failure, reason=reason)
            continue
        if failure.verdict.status is not Status.TIMED_OUT and failure.seconds <= MAX_SHRUNK_SECONDS:
            shrunk = shrink(candidate, failure.case, dtype=dtype, strict=strict)
            if not shrunk.verdict.wrong:
                reason = (
                    "it passed when repeated alone, so it depends on earlier calls or on chance"
                )
                yield SavedFailure(failure, reason=reason, is_replayable=False)
                continue
            failure = shrunk
        content = encode_case(failure.case)
        digest = hashlib.sha256(content).hexdigest()[:8]
        path = output_directory / f"{re.sub(r'[^A-Za-z0-9]+', '-', failure.case.id)}-{digest}.json"
        write_file(path, content, force=True)
        yield SavedFailure(failure, path)
