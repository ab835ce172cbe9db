"""The pass/fail policy. Reports, pytest, fuzzing and the exit codes all follow it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tascs_ref.oracle.case import Case
from tascs_ref.oracle.verdict import Status, Verdict

type Outcome = Literal["pass", "fail", "undecided"]
type CaseOutcome = Outcome | Literal["skipped", "known failure"]

NO_ANSWER_ID = "suite/answered"
"""The extra test that pytest and JUnit reports fail if `describe_missing_answers` has a message."""


def classify_verdict(
    verdict: Verdict, is_known_failure: bool = False, fail_on_skip: bool = False
) -> CaseOutcome:
    """Return the outcome of one case. A crash or a timeout is a failure."""
    is_skipped = verdict.status is Status.SKIPPED
    if verdict.wrong or (is_skipped and fail_on_skip):
        return "known failure" if is_known_failure else "fail"
    if is_skipped:
        return "skipped"
    return "pass" if verdict.ok else "undecided"


@dataclass(frozen=True)
class Result:
    """One case's verdict.

    Attributes:
        case: The case.
        verdict: The verdict on the candidate's answer.
        seconds: The candidate's run time, without the oracle's part of the transport.
        known: The reason, if the case is listed as a known failure.
        is_offered: Whether the candidate has the function that the case calls.
        fail_on_skip: Whether a skip counts as a failure.
    """

    case: Case
    verdict: Verdict
    seconds: float
    known: str | None = None
    is_offered: bool = True
    fail_on_skip: bool = False

    @property
    def outcome(self) -> CaseOutcome:
        """How the case counts towards the outcome of the suite."""
        return classify_verdict(self.verdict, self.known is not None, self.fail_on_skip)

    @property
    def label(self) -> str:
        """The status, or "known failure"."""
        return self.outcome if self.outcome == "known failure" else self.verdict.status.value

    def __str__(self) -> str:
        return f"{self.case.id}: {self.case.about}\n{self.verdict}"


def describe_missing_answers(results: Sequence[Result]) -> str:
    """Return why `results` are too few for a pass, or "" if they are enough.

    A correct refusal is no answer, so a function that only refuses and skips does not pass.
    """
    answered = {result.case.function for result in results if result.verdict.answered}
    skipped = {r.case.function for r in results if r.outcome == "skipped" and r.is_offered}
    if unanswered := sorted(skipped - answered):
        return (
            f"No answer passed for {', '.join(unanswered)}, which the candidate offers but skips."
        )
    if answered or {result.outcome for result in results} == {"pass"}:
        return ""
    return "No answer passed."


def decide_outcome(results: Sequence[Result]) -> Outcome:
    """Return the outcome of a suite. Skipped cases and known failures do not count against it."""
    outcomes = {result.outcome for result in results}
    if "fail" in outcomes:
        return "fail"
    return "undecided" if "undecided" in outcomes or describe_missing_answers(results) else "pass"
