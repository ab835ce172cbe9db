"""The oracle's verdict on one answer."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum


class Status(StrEnum):
    """The status of one case."""

    PASS = "pass"
    """The method can give this answer."""
    FAIL = "fail"
    """The method cannot give this answer."""
    UNDECIDED = "undecided"
    """The tied branches exceed the budget, or the rounding error is too large to decide."""
    SKIPPED = "skipped"
    """The candidate does not implement this case."""
    CRASHED = "crashed"
    """The candidate raised an error that is not a refusal, exited, or violated the protocol."""
    TIMED_OUT = "timed out"
    """The candidate did not answer within the timeout."""


@dataclass(frozen=True)
class Verdict:
    """A status, and the evidence for it. It is true only for a pass.

    Attributes:
        status: The status.
        message: The evidence, as text.
        rule: The rule of ``docs/method.md`` at which the answer first differs, such as "2.2",
            or by which it correctly refuses.
        expected: What the method does there.
        found: What the answer does.
        margin: The margin of the method's decision: the difference in score as a fraction of
            the best, or the change in EBIC.
        tolerance: The error bound of that change in EBIC, or of the number that is wrong.
        ratio: The largest error of a number, as a fraction of its tolerance.
        causes: Common mistakes that would explain the whole answer.
        affected_responses: The responses for which the failing check fails.
        score_gaps: For each of those that has a wrong choice of covariate, how much lower its
            score is, as a fraction of the best.
    """

    status: Status
    message: str = ""
    rule: str | None = None
    expected: str | None = None
    found: str | None = None
    margin: float | None = None
    tolerance: float | None = None
    ratio: float = 0.0
    causes: tuple[str, ...] = ()
    affected_responses: tuple[int, ...] = ()
    score_gaps: tuple[float, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the answer passed."""
        return self.status is Status.PASS

    @property
    def wrong(self) -> bool:
        """Whether the candidate is at fault. An undecided or skipped case is not."""
        return self.status in (Status.FAIL, Status.CRASHED, Status.TIMED_OUT)

    @property
    def answered(self) -> bool:
        """Whether it passed with a result, and not by a correct refusal."""
        return self.ok and self.rule is None

    def doubted(self, reason: str) -> Verdict:
        """Return this failure as an undecided verdict, because of `reason`."""
        message = f"{self.message} That is inconclusive, as {reason}."
        return replace(self, status=Status.UNDECIDED, message=message)

    def add_extent(
        self, responses: Collection[int], q: int, score_gaps: Collection[float] = ()
    ) -> Verdict:
        """Return this failure with the `responses` that it affects, out of q."""
        message = self.message
        if q > 1:
            gap = f", and the worst score gap is {max(score_gaps):.3g}" if score_gaps else ""
            message += f" This affects {len(responses)} of {q} responses{gap}."
        affected = tuple(sorted(responses))
        return replace(
            self, message=message, affected_responses=affected, score_gaps=tuple(score_gaps)
        )

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"{self.status.value.capitalize()}. {self.message}".strip()]
        if self.causes:
            lines.append(f"Likely cause: {'; or '.join(self.causes)}.")
        return "\n".join(lines)


def create_mismatch(
    rule: str,
    location: str,
    expected: str,
    actual: str,
    margin: float | None = None,
    tolerance: float | None = None,
) -> Verdict:
    """Return the failure at `location`: the method does `expected`, and the answer `actual`."""
    message = f"{location} (rule {rule}): the method {expected}, but the answer {actual}."
    return Verdict(Status.FAIL, message, rule, expected, actual, margin, tolerance)
