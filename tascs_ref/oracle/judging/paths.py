"""The search over the paths of a selection, of covariates or of edges."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

from tascs_ref.arrays import Edge, Vector
from tascs_ref.core.thresholds import TIE_RTOL
from tascs_ref.oracle.judging.branches import (
    Branch,
    ExpectedRefusal,
    SearchContext,
    filter_branches,
)
from tascs_ref.oracle.judging.comparisons import Caveats
from tascs_ref.oracle.verdict import create_mismatch


class Transition[T: int | Edge](NamedTuple):
    """One possible next step of a selection.

    Attributes:
        action: Whether the selection accepts `item`, stops, or refuses the input.
        item: The proposed covariate or pair, or None if the selection stopped before proposing.
        rule: The rule that decided.
        reason: The decision, as a clause.
        caveats: The caveats of the comparisons that decided.
        margin: The change in EBIC, if that decided.
        tolerance: The error bound of `margin`.
    """

    action: Literal["accept", "stop", "refuse"]
    item: T | None
    rule: str
    reason: str
    caveats: Caveats = frozenset()
    margin: float | None = None
    tolerance: float | None = None

    def add_caveats(self, caveats: Caveats) -> Self:
        """Return this transition with `caveats` added."""
        return self._replace(caveats=self.caveats | caveats) if caveats else self


class Selection[T: int | Edge](Protocol):
    """Step 2, or steps 4.3 to 4.5, with every decision that rounding allows."""

    item_name: str
    choice_rule: str

    def iter_transitions(
        self, path: tuple[T, ...], preferred_items: Collection[T], strict: bool
    ) -> Iterator[Transition[T]]:
        """Yield every transition from `path`. In a tie, `preferred_items` come first."""

    def compute_scores(
        self, path: tuple[T, ...], items: Sequence[T]
    ) -> tuple[list[float], Caveats]:
        """Return the score of each of `items` after `path`."""


def find_top_candidates(lower: Vector, upper: Vector, strict: bool) -> list[int]:
    """Return the indices that may be chosen, given lower and upper bounds on every score."""
    (tied,) = (upper >= (1 - TIE_RTOL) * max(lower.max(), 0)).nonzero()
    if strict:  # An index that is certainly in the tie excludes all higher indices.
        (certain,) = (lower[tied] >= (1 - TIE_RTOL) * upper.max()).nonzero()
        tied = tied[: certain[0] + 1] if len(certain) else tied
    return list(tied.tolist())


def sort_tied_candidates[T: int | Edge](
    items: list[T], scores: Sequence[float], preferred_items: Collection[T]
) -> list[T]:
    """Sort `items`: within TIE_RTOL of the best score first, then preferred, then by index."""
    cutoff = (1 - TIE_RTOL) * max(scores, default=0)
    keys = zip(scores, items, strict=True)
    return [key[-1] for key in sorted((s < cutoff, i not in preferred_items, i) for s, i in keys)]


def create_ebic_transition[T: int | Edge](
    item: T, rule: str, accepted: bool, change: float, error: float
) -> Transition[T]:
    """Return the transition that a `change` in EBIC, with the bound `error`, decides."""
    reason = f"EBIC changes by {change:+.3g} ± {error:.1g}"
    action: Literal["accept", "stop"] = "accept" if accepted else "stop"
    return Transition(action, item, rule, reason, margin=change, tolerance=error)


def traverse_paths[T: int | Edge](
    selection: Selection[T],
    context: SearchContext,
    preferred_items: Collection[T],
    may_append: Callable[[int, T], bool],
) -> Iterator[tuple[tuple[T, ...], Transition[T]]]:
    """Yield each path and transition depth first, descending only if `may_append(index, item)`.

    The transitions from a path depend on its set and not on its order, so each set is visited once.
    """

    def enumerate_transitions(path: tuple[T, ...]) -> Iterator[tuple[int, Transition[T]]]:
        return enumerate(selection.iter_transitions(path, preferred_items, context.strict))

    root: tuple[T, ...] = ()
    stack = [(root, 0, enumerate_transitions(root))]
    bit_indices: dict[T, int] = {}  # A set is stored as a bit mask: a graph has thousands of edges.
    visited_sets: set[int] = set()
    has_branched = False
    while stack:
        path, path_set, transitions = stack[-1]
        rank, transition = next(transitions, (0, None))
        if transition is None:
            stack.pop()
            continue
        has_branched |= rank > 0
        context.consume_budget(has_branched)
        yield path, transition
        item = transition.item
        if transition.action == "accept" and item is not None and may_append(len(path), item):
            child = (*path, item)
            child_set = path_set | 1 << bit_indices.setdefault(item, len(bit_indices))
            if child_set not in visited_sets:
                visited_sets.add(child_set)
                stack.append((child, child_set, enumerate_transitions(child)))


def iter_terminal_paths[T: int | Edge](
    selection: Selection[T], context: SearchContext, preferred_items: Collection[T] = ()
) -> Iterator[Branch[tuple[T, ...]]]:
    """Yield a branch for each set at which `selection` may stop, and for each possible refusal."""
    terminal_paths: set[tuple[T, ...]] = set()

    def create_branch(path: tuple[T, ...], transition: Transition[T]) -> Branch[tuple[T, ...]]:
        if transition.action == "refuse":
            refusal = ExpectedRefusal(transition.rule, transition.reason)
            return Branch(None, transition.caveats, refusal)
        if transition.action == "stop" and path not in terminal_paths:
            terminal_paths.add(path)
            return Branch(path, transition.caveats)
        return Branch(None, transition.caveats)

    visits = traverse_paths(selection, context, set(preferred_items), lambda *_: True)
    return filter_branches(
        (create_branch(*visit) for visit in visits),
        lambda branch: branch.result is not None or branch.refusal is not None,
    )


def match_path[T: int | Edge](
    selection: Selection[T],
    context: SearchContext,
    reported: tuple[T, ...],
    is_ordered: bool,
    location: str,
) -> Branch[tuple[T, ...]]:
    """Return a branch that stops at `reported`, or else the mismatch after the longest prefix."""
    reported_items = set(reported)

    def may_append(index: int, item: T) -> bool:
        return reported[index : index + 1] == (item,) if is_ordered else item in reported_items

    visits = []
    caveats: Caveats = frozenset()
    for path, transition in traverse_paths(selection, context, reported_items, may_append):
        caveats |= transition.caveats
        if transition.action == "stop" and len(path) == len(reported):
            return Branch(reported, caveats)
        visits.append((path, transition))
    path, transition = max(visits, key=lambda visit: len(visit[0]))
    matched_items = set(path)
    unmatched = [item for item in reported if item not in matched_items]
    next_items = unmatched[:1] if is_ordered else unmatched
    location = f"{location}, step {len(path) + 1}"
    return _describe_divergence(selection, path, transition, next_items, location).add_caveats(
        caveats
    )


def _describe_divergence[T: int | Edge](
    selection: Selection[T],
    path: tuple[T, ...],
    transition: Transition[T],
    next_items: list[T],
    location: str,
) -> Branch[tuple[T, ...]]:
    """Compare the method's `transition` with the highest-scoring of the answer's `next_items`."""
    proposed = f"{selection.item_name} {transition.item}"
    expected = {
        "accept": f"selects {proposed}",
        "stop": "stops" if transition.item is None else f"stops at {proposed}",
        "refuse": "refuses",
    }[transition.action] + f" ({transition.reason})"
    rule, margin, tolerance = transition.rule, transition.margin, transition.tolerance
    if not next_items:
        return Branch(verdict=create_mismatch(rule, location, expected, "stops", margin, tolerance))

    proposed_items = [] if transition.item is None else [transition.item]
    all_scores, caveats = selection.compute_scores(path, [*next_items, *proposed_items])
    scores = all_scores[: len(next_items)]
    item = next_items[int(np.argmax(scores))]
    actual = f"selects {selection.item_name} {item}"
    if transition.item is not None and transition.item != item:
        best_score = all_scores[-1]
        deficit = 1 - max(scores) / best_score if best_score else 0.0
        if deficit > TIE_RTOL:
            actual += f", whose score is lower by {deficit:.3g} of the best"
        elif transition.action == "accept":
            actual += ", which is tied but not first"
        if deficit > TIE_RTOL or transition.action == "accept":
            rule, margin, tolerance = selection.choice_rule, deficit, None
    verdict = create_mismatch(rule, location, expected, actual, margin, tolerance)
    return Branch(None, caveats, verdict=verdict)
