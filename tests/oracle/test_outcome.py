"""The pass/fail policy, and its agreement across reports and pytest."""

from xml.etree import ElementTree

import pytest

from tascs_ref import oracle
from tascs_ref.oracle import Case, Report, Result, Status, Verdict

CASE = Case.of("ebic/zero", "", "ebic", 9.0, 9, 1, 0)
RESULTS = {status.value: Result(CASE, Verdict(status), 0) for status in Status} | {
    "refusal": Result(CASE, Verdict(Status.PASS, rule="0.1"), 0),
    "known failure": Result(CASE, Verdict(Status.CRASHED), 0, known=""),
    "known undecided": Result(CASE, Verdict(Status.UNDECIDED), 0, known=""),
}


@pytest.mark.parametrize(
    ("names", "outcome", "junit_tags"),
    [
        (["pass", "skipped", "known failure"], "pass", ["skipped", "skipped"]),
        (["refusal"], "pass", []),
        (["pass", "fail", "undecided"], "fail", ["failure", "error"]),
        (["pass", "crashed"], "fail", ["error"]),
        (["timed out"], "fail", ["error"]),
        (["pass", "known undecided"], "undecided", ["error"]),
        (["refusal", "skipped"], "undecided", ["skipped", "error"]),
        (["known failure"], "undecided", ["skipped", "error"]),
        ([], "undecided", ["error"]),
    ],
)
def test_suite_outcome_and_junit_tags(names, outcome, junit_tags):
    report = Report(tuple(RESULTS[name] for name in names), {})
    assert (report.outcome, bool(report)) == (outcome, outcome == "pass")
    assert [
        node.tag for node in ElementTree.fromstring(report.to_junit()).findall("*/*")
    ] == junit_tags


@pytest.mark.parametrize(
    ("answer", "known_failures", "expected"),
    [
        (1.0, None, pytest.fail.Exception),
        (1.0, {"ebic/*": "reason"}, pytest.xfail.Exception),
        (NotImplementedError(), None, pytest.skip.Exception),
    ],
)
def test_pytest_outcome(answer, known_failures, expected):
    candidate = {"ebic": lambda *_, **__: answer}
    with pytest.raises(expected) as raised:
        oracle.as_pytest(candidate, [CASE], known_failures=known_failures)(CASE)
    assert raised.type is expected
