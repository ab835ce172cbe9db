"""Branches of the method, and the operations that combine them into a search.

Where rounding leaves a decision open, the method has several branches. Each step of the judge
yields its branches lazily, the likeliest first, so a correct answer seldom needs more than one.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from tascs_ref.oracle.judging.comparisons import Caveats, get_inconclusive_reason
from tascs_ref.oracle.verdict import Verdict, create_mismatch

DEFAULT_BUDGET = 20_000
"""The number of steps that a search may take on branches other than the first: a few seconds."""

REFIT_COST, RESELECTION_COST = 5, 10
"""The cost of a branch in steps, per response: if it has new fits, and if it has a new Z."""


@dataclass(frozen=True)
class ExpectedRefusal:
    """The rule by which the method refuses its input, and the reason."""

    rule: str
    reason: str


@dataclass(frozen=True)
class Branch[T]:
    """One possible execution of the method, up to some step.

    Attributes:
        result: The result of that step, or None if the branch has terminated.
        caveats: The caveats of the comparisons that were made to find this branch.
        refusal: Set if the branch terminated because the method refuses.
        verdict: Set if the branch terminated in a comparison with the candidate's answer.
    """

    result: T | None = None
    caveats: Caveats = frozenset()
    refusal: ExpectedRefusal | None = None
    verdict: Verdict | None = None

    @property
    def is_conclusive_failure(self) -> bool:
        """Whether the answer differs from this branch by more than any rounding explains."""
        is_wrong = self.verdict is not None and self.verdict.wrong
        return is_wrong and not get_inconclusive_reason(self.caveats)

    def add_caveats(self, caveats: Caveats) -> Self:
        """Return this branch with `caveats` added."""
        return self if caveats <= self.caveats else replace(self, caveats=self.caveats | caveats)

    def map_result[U](self, function: Callable[[T], U]) -> Branch[U]:
        """Return this branch with `function` applied to its result, if it has one."""
        result = None if self.result is None else function(self.result)
        return Branch(result, self.caveats, self.refusal, self.verdict)

    def require_result(self, location: str) -> Self:
        """Convert a refusal at `location` to the failure of an answer that did not refuse."""
        if self.refusal is None:
            return self
        expected = f"refuses ({self.refusal.reason})"
        verdict = create_mismatch(self.refusal.rule, location, expected, "does not")
        return replace(self, refusal=None, verdict=verdict)


def extend_branches[T, U](
    branches: Iterable[Branch[T]], step: Callable[[T], Iterable[Branch[U]]]
) -> Iterator[Branch[U]]:
    """Yield the branches of `step(result)` for each branch. Terminated branches pass through."""
    for branch in branches:
        if branch.result is None:
            yield Branch(None, branch.caveats, branch.refusal, branch.verdict)
        else:
            yield from (child.add_caveats(branch.caveats) for child in step(branch.result))


def combine_branches[T](factors: Sequence[Iterator[Branch[T]]]) -> Iterator[Branch[list[T]]]:
    """Yield the Cartesian product of nonempty `factors`. A combination refuses if any part does."""

    def merge_branches(parts: Sequence[Branch[T]]) -> Branch[list[T]]:
        caveats: Caveats = frozenset().union(*(part.caveats for part in parts))
        if refusals := [part.refusal for part in parts if part.refusal]:
            return Branch(None, caveats, refusals[0])
        return Branch([part.result for part in parts if part.result is not None], caveats)

    # itertools.product exhausts its arguments, so the first combination is built without it.
    heads = [next(factor) for factor in factors]
    yield merge_branches(heads)
    product = itertools.product(*([head, *tail] for head, tail in zip(heads, factors, strict=True)))
    yield from map(merge_branches, itertools.islice(product, 1, None))


def filter_branches[T](
    branches: Iterable[Branch[T]], predicate: Callable[[Branch[T]], bool]
) -> Iterator[Branch[T]]:
    """Yield the branches that satisfy `predicate`, with the caveats of all branches so far.

    If the trailing branches are dropped and have new caveats, the last kept one is repeated.
    """
    caveats: Caveats = frozenset()
    last_kept = None
    for branch in branches:
        caveats |= branch.caveats
        if predicate(branch):
            yield (last_kept := branch.add_caveats(caveats))
    if last_kept is not None and last_kept.caveats != caveats:
        yield last_kept.add_caveats(caveats)


def find_successful_branch[T](branches: Iterable[Branch[T]]) -> Branch[T]:
    """Return the first branch with a result, or else the first, with the caveats of all seen."""
    iterator = iter(branches)
    first = next(iterator)
    caveats: Caveats = frozenset()
    for branch in itertools.chain([first], iterator):
        caveats |= branch.caveats
        if branch.result is not None:
            return branch.add_caveats(caveats)
    return first.add_caveats(caveats)


class BudgetExceeded(Exception):
    """The search has more tied branches than its budget allows."""


@dataclass
class SearchContext:
    """The tie rule of one search, and its mutable state.

    Attributes:
        strict: Whether ties must go to the lowest index.
        remaining_steps: The unused part of the budget.
        failed_response: A response whose support did not match on an earlier branch. It probably
            fails on the next branch too, so it is checked first.
    """

    strict: bool
    remaining_steps: int
    failed_response: int | None = None

    def consume_budget(self, step_count: int) -> None:
        """Subtract `step_count` from the budget, and raise `BudgetExceeded` if it is overdrawn."""
        self.remaining_steps -= step_count
        if self.remaining_steps < 0:
            raise BudgetExceeded

    def charge_per_branch[B: Branch[Any]](self, branches: Iterable[B], cost: int) -> Iterator[B]:
        """Yield `branches`, and consume `cost` steps for each one after the first."""
        for index, branch in enumerate(branches):
            self.consume_budget(cost if index else 0)
            yield branch
