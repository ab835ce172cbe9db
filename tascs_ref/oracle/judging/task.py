"""The interface between the judge and each function that it can judge."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from tascs_ref.oracle.judging.branches import Branch, BudgetExceeded, SearchContext
from tascs_ref.oracle.judging.comparisons import get_inconclusive_reason
from tascs_ref.oracle.verdict import Status, Verdict

type Check = Callable[[SearchContext], Branch[Any]]
"""One check of an answer. It passes if the branch that it returns has no verdict, or a pass."""


@dataclass(frozen=True)
class AcceptedAnswer:
    """An answer that the method may give, and the tolerance of each of its numbers."""

    answer: Any
    tolerance: Any = None


class Task(Protocol):
    """One call of one function. The constructor raises a `Refusal` for invalid arguments."""

    def iter_answers(
        self, context: SearchContext, merge_duplicates: bool
    ) -> Iterator[Branch[AcceptedAnswer]]:
        """Yield every answer and refusal. Duplicate covariates count once if `merge_duplicates`."""

    def create_checks(self, answer: object) -> Iterable[Check]:
        """Return the checks of `answer`, in the order of the method's steps."""


def run_checks(checks: Iterable[Check], create_context: Callable[[], SearchContext]) -> Verdict:
    """Return the first conclusive failure, or else the first undecided verdict, or else a pass."""
    result = Verdict(Status.PASS)
    for check in checks:
        try:
            branch = check(create_context())
        except BudgetExceeded:
            message = "The tied branches exceed the search budget."
            branch = Branch(verdict=Verdict(Status.UNDECIDED, message))
        if (verdict := branch.verdict) is None:
            continue
        if verdict.wrong:
            if not (reason := get_inconclusive_reason(branch.caveats)):
                return verdict
            verdict = verdict.doubted(reason)
        if result.ok:
            result = verdict
    return result
