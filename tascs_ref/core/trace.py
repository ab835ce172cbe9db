"""The trace: the record of every decision that a selection makes."""

from dataclasses import dataclass
from enum import StrEnum

from tascs_ref.arrays import Edge


class Stop(StrEnum):
    """The reason that a path stopped."""

    EBIC = "ebic"
    """The best candidate did not lower EBIC."""
    PERFECT_FIT = "perfect fit"
    """The residual was zero, within `PERFECT_FIT_RTOL`."""
    CAP = "cap"
    """The path reached its maximum length. In a graph, the cap limits each node's degree."""
    NO_CANDIDATE = "no candidate"
    """No covariate, or no pair, was still eligible."""
    COLLINEAR = "collinear"
    """The best candidate was a linear combination of those already selected."""
    CUSTOM = "custom selector"
    """A user's selector gave the result, and recorded no steps."""


@dataclass(frozen=True, slots=True)
class Choice[T: int | Edge]:
    """The result of comparing the scores at one step.

    Attributes:
        candidate: The chosen covariate or pair.
        score: Its score.
        runner_up: The best other candidate, or None if there was none.
        margin: The score difference from `runner_up`, over the largest score. At least -1e-10.
        ties: The other candidates that were tied for the largest score.
    """

    candidate: T
    score: float
    runner_up: T | None
    margin: float | None
    ties: tuple[T, ...]


@dataclass(frozen=True, slots=True)
class Step[T: int | Edge]:
    """One proposed candidate, and the decision about it.

    Attributes:
        choice: The candidate, its score and its margin.
        rss_before: The residual sum of squares without the candidate.
        rss_after: The same with it, or None if it was collinear.
        ebic_before: EBIC without the candidate.
        ebic_after: The same with it, or None if it was collinear.
        accepted: False only for the last step of a path.
    """

    choice: Choice[T]
    rss_before: float
    rss_after: float | None
    ebic_before: float
    ebic_after: float | None
    accepted: bool


@dataclass(frozen=True, slots=True)
class Path[T: int | Edge]:
    """One run of a selection.

    Attributes:
        selected: The covariates or edges, in order of entry.
        stop: The reason that it stopped.
        steps: Every proposal, with the rejected last one if there was one.
        gamma: The γ that it used, or None if it did not evaluate EBIC.
    """

    selected: tuple[T, ...]
    stop: Stop
    steps: tuple[Step[T], ...] = ()
    gamma: float | None = None

    @classmethod
    def of(cls, steps: list[Step[T]], stop: Stop, gamma: float) -> Path[T]:
        """Create the path whose selection is the accepted `steps`."""
        selected = tuple(step.choice.candidate for step in steps if step.accepted)
        return cls(selected, stop, tuple(steps), gamma)


@dataclass(frozen=True, slots=True)
class Scale:
    """Rule 4.2 for one response: τ̂², and the path among the other responses that gave it."""

    response: int
    variance: float
    path: Path[int]


@dataclass(frozen=True, slots=True)
class Graph:
    """One run of the graph selection: the path of pairs, and the scales that it started from."""

    path: Path[Edge]
    scales: tuple[Scale, ...] = ()

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The pairs (j, k), j < k, in order of entry."""
        return self.path.selected
