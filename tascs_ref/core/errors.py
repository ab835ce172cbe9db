"""The errors that the method raises."""

from collections.abc import Iterable, Sequence


class Refusal(ValueError):
    """The base class: the method is not defined for the arguments."""


class InvalidOption(Refusal):
    """An option, or the result of a user's selector, is outside its allowed range."""


class InvalidData(Refusal):
    """X or Y has a shape, label or value that the method does not accept."""


class TooLarge(Refusal):
    """The input exceeds a size limit of this implementation. The method itself has none."""


class DependentResponses(Refusal):
    """Some residuals are linearly dependent, or nearly, so the precision matrix is undefined.

    Attributes:
        responses: The 0-based indices of the responses involved.
        evidence: A description of the condition that detected the dependence.
        names: The names of all responses, if they have any.
    """

    def __init__(
        self, responses: Iterable[int], evidence: str, names: Sequence[str] | None = None
    ) -> None:
        self.responses = tuple(sorted({int(j) for j in responses}))
        self.evidence, self.names = evidence, names
        super().__init__(self.responses, evidence, names)

    def __str__(self) -> str:
        listed = ", ".join(repr(self.names[j]) if self.names else str(j) for j in self.responses)
        return (
            f"the residuals of responses {listed} are linearly dependent, or nearly so "
            f"({self.evidence}), and their precision matrix is undefined. "
            "If one of them repeats or sums the others, remove it."
        )
