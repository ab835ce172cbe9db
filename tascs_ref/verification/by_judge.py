"""Each decision in a fit's trace, recomputed by the oracle's judge.

The judge scores the candidates from a new QR factorisation, without the core's kernels.
Where rounding allows several decisions, it accepts each of them.
"""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

from tascs_ref.core.trace import Path
from tascs_ref.oracle.judging.comparisons import get_inconclusive_reason
from tascs_ref.oracle.judging.features import BATCH_SIZE, FeatureSelection, prefetch_paths
from tascs_ref.oracle.judging.graph import create_scale_selections
from tascs_ref.oracle.judging.pairs import PairSelection
from tascs_ref.oracle.judging.paths import Selection
from tascs_ref.oracle.judging.target import create_targets
from tascs_ref.verification.context import Context, StageBounds
from tascs_ref.verification.report import Check


def run_checks(context: Context) -> list[Check]:
    """Check the paths of steps 2, 4.2 and 4.5 in every stage, and the exact responses."""
    features = Check("judge", "decisions on feature paths")
    scales = Check("judge", "decisions on scale paths")
    pairs = Check("judge", "decisions on graph paths")
    search = context.search
    for number, bounds in enumerate(context.stages, 1):
        exact = set(bounds.stage.exact)
        targets = create_targets(search.data.X, bounds.targets)
        selections = (search.create_selection(target, False) for target in targets)
        for j, (path, selection) in enumerate(_iter_prefetched(bounds.stage.paths, selections)):
            location = f"stage {number}, response {j}"
            _check_path(path, selection, features, location)
            is_allowed = (j in exact) in search.compare_exactness(j, path.selected).values
            features.require_condition(
                is_allowed, f"{location}: rule 3 decides otherwise if it is exact"
            )
        _check_graph(context, bounds, scales, pairs, f"stage {number}")
    return [features, scales, pairs]


def _check_graph(
    context: Context, bounds: StageBounds, scales: Check, pairs: Check, location: str
) -> None:
    graph, options = bounds.stage.graph, context.fit.options
    if len(bounds.stage.paths) - len(bounds.stage.exact) < 2:
        pairs.require_condition(
            not graph.edges, f"{location}: an edge needs two responses that are not exact"
        )
        return
    selections = create_scale_selections(bounds.estimates.ols_residuals, options)
    if [scale.response for scale in graph.scales] != list(selections):
        scales.require_condition(
            False, f"{location}: the trace does not have a scale for each response"
        )
        return
    scale_fits = {}
    prefetched = _iter_prefetched((scale.path for scale in graph.scales), selections.values())
    for j, (path, selection) in zip(selections, prefetched, strict=True):
        _check_path(path, selection, scales, f"{location}, scale of response {j}")
        scale_fits[j], _ = selection.target.fit_clamped(path.selected)
    targets = {j: selection.target for j, selection in selections.items()}
    _check_path(
        graph.path, PairSelection(targets, scale_fits, options), pairs, f"{location}, graph"
    )


def _iter_prefetched(
    paths: Iterable[Path[int]], selections: Iterable[FeatureSelection]
) -> Iterator[tuple[Path[int], FeatureSelection]]:
    """Yield each path with its selection, one prefetched batch at a time."""
    for batch in batched(zip(paths, selections, strict=True), BATCH_SIZE, strict=False):
        batch_paths, batch_selections = zip(*batch, strict=True)
        proposed = [[step.choice.candidate for step in path.steps] for path in batch_paths]
        prefetched = prefetch_paths(batch_selections, proposed, strict=True, only_preferred=True)
        yield from zip(batch_paths, prefetched, strict=True)


def _check_path(path: Path[Any], selection: Selection[Any], check: Check, location: str) -> None:
    """Require that each accepted item, and then the stop, is a possible transition."""
    rejected = [step.choice.candidate for step in path.steps if not step.accepted]
    decisions = [("accept", item) for item in path.selected] + [
        ("stop", next(iter(rejected), None))
    ]
    for length, decision in enumerate(decisions):
        alternatives = []
        for transition in selection.iter_transitions(path.selected[:length], decision[1:], True):
            if (transition.action, transition.item) == decision:
                check.require_condition(True)
                break
            alternatives.append(transition)
        else:
            first = alternatives[0]
            actual, expected = map(_describe_decision, (decision, (first.action, first.item)))
            message = (
                f"{location}, step {length + 1}: the fit has {actual}, "
                f"but the method has {expected} ({first.reason})"
            )
            caveats = frozenset().union(*(transition.caveats for transition in alternatives))
            if reason := get_inconclusive_reason(caveats):
                check.note = check.note or f"{message}. That is inconclusive: {reason}."
            else:
                check.require_condition(False, message)
                return


def _describe_decision(decision: tuple[str, object]) -> str:
    action, item = decision
    return f"'{action}'" if item is None else f"'{action}' at candidate {item}"
