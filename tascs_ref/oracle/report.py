"""The results of checking a candidate, as text, JSON and JUnit XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from xml.etree import ElementTree

from tascs_ref.files.as_json import create_header, encode_json
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.outcome import (
    NO_ANSWER_ID,
    CaseOutcome,
    Outcome,
    Result,
    decide_outcome,
    describe_missing_answers,
)
from tascs_ref.oracle.verdict import Status, Verdict
from tascs_ref.runtime.text import escape_unprintable

MAX_DETAILED_FAILURES, MAX_LISTED_FAILURES = 5, 20
"""The number of failures that the text report prints in full, and of further ids that it lists."""

REPORT_PREFIX_PATTERN = re.compile(
    rb'{\s*"format": "tascs-ref report"|<\?xml.*\s*<testsuite name="tascs-ref"'
)

HANDSHAKE_CASE = Case("suite/greeting", "fit", {}, {}, "The program must complete the handshake.")

JUNIT_TAGS: dict[CaseOutcome, str] = {
    "pass": "",
    "fail": "failure",
    "undecided": "error",
    "skipped": "skipped",
    "known failure": "skipped",
}


@dataclass(frozen=True, repr=False)
class Report:
    """Every result, and the cases that are excluded in float32. It is true only if `ok`."""

    results: tuple[Result, ...]
    left_out: Mapping[str, str]

    @classmethod
    def of_no_start(cls, error: OSError) -> Report:
        """Return the report of a program that ran, but did not complete the handshake."""
        status = Status.TIMED_OUT if isinstance(error, TimeoutError) else Status.CRASHED
        return cls((Result(HANDSHAKE_CASE, Verdict(status, str(error)), 0.0),), {})

    @property
    def failures(self) -> list[Result]:
        """The results that failed, crashed or timed out, except known failures."""
        return self._filter_results("fail")

    @property
    def skipped(self) -> list[Result]:
        """The results of cases that the candidate does not implement."""
        return self._filter_results("skipped")

    @property
    def undecided(self) -> list[Result]:
        """The results that the judge could not decide."""
        return self._filter_results("undecided")

    @property
    def outcome(self) -> Outcome:
        """The outcome of the suite: "pass", "fail" or "undecided"."""
        return decide_outcome(self.results)

    @property
    def ok(self) -> bool:
        """Whether the outcome is a pass."""
        return self.outcome == "pass"

    def headline(self) -> str:
        """Return one line with the outcome and the number of results of each status."""
        counts = Counter(result.label for result in self.results)
        counts["left out"] = len(self.left_out)
        summary = ", ".join(f"{label} {count}" for label, count in (+counts).items())
        cases = (result.case for result in self.results if result.case is not HANDSHAKE_CASE)
        functions = dict.fromkeys(case.function for case in cases)
        scope = f" on {', '.join(functions)}" if functions else ""
        return f"{self.outcome.upper()}{scope}: {summary or 'no cases'}."

    def details(self) -> list[str]:
        """Return paragraphs: the first failures in full, and the other ids that did not pass."""
        unsuccessful = [*self.failures, *self.undecided]
        paragraphs = [str(result) for result in unsuccessful[:MAX_DETAILED_FAILURES]]
        ids_by_title: dict[str, list[str]] = defaultdict(list)
        for result in unsuccessful[MAX_DETAILED_FAILURES:]:
            ids_by_title[f"Also {result.label}"].append(result.case.id)
        for ids in ids_by_title.values():
            if len(ids) > MAX_LISTED_FAILURES:
                ids[MAX_LISTED_FAILURES:] = [f"and {len(ids) - MAX_LISTED_FAILURES} more"]
        for result in self.results:
            if result.outcome == "skipped":
                ids_by_title[f"Skipped ({result.verdict.message})"].append(result.case.id)
            elif result.outcome == "pass" and result.known is not None:
                ids_by_title["Listed as known failures, but pass"].append(result.case.id)
        for id, reason in self.left_out.items():
            ids_by_title[describe_exclusion(reason)].append(id)
        paragraphs += [f"{title}: {', '.join(ids)}" for title, ids in ids_by_title.items()]

        if passed := [result for result in self._filter_results("pass") if result.verdict.ratio]:
            closest = max(passed, key=lambda result: result.verdict.ratio)
            paragraphs.append(f"Closest pass, {closest.case.id}: {closest.verdict.message}")
        if message := self._describe_missing_answers():
            paragraphs.append(message)
        return paragraphs

    def to_json(self) -> bytes:
        """Encode the report as JSON."""
        results = [
            {"id": r.case.id, "about": r.case.about, "seconds": r.seconds, "known": r.known}
            | asdict(r.verdict)
            for r in self.results
        ]
        body = {"outcome": self.outcome, "results": results, "left_out": self.left_out}
        return encode_json(create_header("report") | body, indent=1)

    def to_junit(self) -> bytes:
        """Encode the report as JUnit XML. Known failures and excluded cases count as skipped."""
        rows = [(r.case.id, r.seconds, _get_junit_tag(r), str(r.verdict)) for r in self.results]
        for id, reason in self.left_out.items():
            rows.append((id, 0.0, "skipped", f"{describe_exclusion(reason)}."))
        if message := self._describe_missing_answers():
            rows.append((NO_ANSWER_ID, 0.0, "error", message))

        counts = Counter(tag for _, _, tag, _ in rows)
        totals = {"failures": "failure", "errors": "error", "skipped": "skipped"}
        suite = ElementTree.Element("testsuite", name="tascs-ref", tests=str(len(rows)))
        suite.attrib |= {total: str(counts[tag]) for total, tag in totals.items()}
        for id, seconds, tag, message in rows:
            name = escape_unprintable(id)
            attributes = {"classname": name.split("/")[0], "name": name, "time": f"{seconds:.3f}"}
            case = ElementTree.SubElement(suite, "testcase", attributes)
            if tag:
                ElementTree.SubElement(case, tag, message=escape_unprintable(message))
        xml: bytes = ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)
        return xml

    def _describe_missing_answers(self) -> str:
        return describe_missing_answers(self.results) if self.outcome == "undecided" else ""

    def _filter_results(self, outcome: CaseOutcome) -> list[Result]:
        return [result for result in self.results if result.outcome == outcome]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n\n".join([*self.details(), self.headline()])


def describe_exclusion(reason: str) -> str:
    """Return the message for a case that is excluded for `reason`."""
    return f"Left out, as {reason}"


def remove_earlier_report(path: Path) -> None:
    """Delete `path` if it is a report, or empty. Any other file is kept."""
    if path.is_file():
        with path.open("rb") as file:
            prefix = file.read(100)
        if not prefix or REPORT_PREFIX_PATTERN.match(prefix):
            path.unlink()


def _get_junit_tag(result: Result) -> str:
    """JUnit reserves "failure" for a wrong answer, so a crash or a timeout is an "error"."""
    tag = JUNIT_TAGS[result.outcome]
    return "error" if tag == "failure" and result.verdict.status is not Status.FAIL else tag
