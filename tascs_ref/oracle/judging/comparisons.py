"""Comparisons whose truth value rounding may leave open.

A comparison returns every truth value that it could have. A loop over those values, instead of
an `if`, turns the method into a search over all of its possible executions.
"""

from typing import NamedTuple

MAX_RELATIVE_ERROR = 0.05
"""The largest error bound that is used, relative to its quantity. A larger one accepts anything."""


class Caveat(NamedTuple):
    """A limitation of a comparison. `Judge.get_exclusion_reason` excludes a case that has any.

    Attributes:
        is_inconclusive: True if possible branches were not searched, so that a mismatch does
            not prove the answer wrong.
        reason: The limitation, as a clause.
    """

    is_inconclusive: bool
    reason: str


type Caveats = frozenset[Caveat]

CLAMPED_BOUND = Caveat(
    True, f"the rounding error can exceed {MAX_RELATIVE_ERROR:.0%} on these data"
)


def get_inconclusive_reason(caveats: Caveats) -> str:
    """Return the reason why a mismatch is inconclusive, or "" if it is conclusive."""
    return min((caveat.reason for caveat in caveats if caveat.is_inconclusive), default="")


def clamp_error_bound(error: float, scale: float) -> tuple[float, Caveats]:
    """Return min(error, MAX_RELATIVE_ERROR · scale), with a caveat if that is below `error`."""
    if error <= MAX_RELATIVE_ERROR * scale:
        return error, frozenset()
    return MAX_RELATIVE_ERROR * scale, frozenset([CLAMPED_BOUND])


class Comparison(NamedTuple):
    """The possible truth values of a condition, the likeliest first, and their caveats."""

    values: tuple[bool, ...]
    caveats: Caveats = frozenset()

    @property
    def is_certain(self) -> bool:
        """Whether the condition holds under every rounding."""
        return self.values == (True,)

    def __or__(self, other: Comparison) -> Comparison:
        values = {a or b: None for a in self.values for b in other.values}
        return Comparison(tuple(values), self.caveats | other.caveats)


def compare_at_most(value: float, error: float, limit: float) -> Comparison:
    """Compare value ≤ limit, where `value` has the error bound `error`."""
    likeliest = value <= limit
    is_open = value - error <= limit < value + error
    return Comparison((likeliest, not likeliest) if is_open else (likeliest,))


def compare_with_threshold(
    rule: str, value: float, error: float, threshold: float, caveats: Caveats = frozenset()
) -> Comparison:
    """Compare value ≤ threshold, for the threshold of `rule`. Add a caveat if that is open."""
    values = compare_at_most(value, error, threshold).values
    if len(values) > 1:
        caveats |= {Caveat(False, f"the threshold of rule {rule} is within rounding")}
    return Comparison(values, caveats)
