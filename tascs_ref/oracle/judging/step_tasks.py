"""The tasks for single steps. Each takes the arguments of the same function in `tascs_ref`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tascs_ref import steps
from tascs_ref.arrays import Edge, Matrix, Vector
from tascs_ref.core.criterion import Criterion
from tascs_ref.oracle.judging.answers import get_field, parse_array, parse_edges, parse_indices
from tascs_ref.oracle.judging.branches import Branch, SearchContext, find_successful_branch
from tascs_ref.oracle.judging.graph import iter_graphs, iter_precisions, match_graph
from tascs_ref.oracle.judging.numbers import compare_arrays
from tascs_ref.oracle.judging.paths import iter_terminal_paths, match_path
from tascs_ref.oracle.judging.stages import StageSearch
from tascs_ref.oracle.judging.task import AcceptedAnswer, Check
from tascs_ref.rounding.arithmetic import Arithmetic
from tascs_ref.rounding.arrays import BoundedArray
from tascs_ref.rounding.columns import BoundedMatrix, compute_column_norms
from tascs_ref.rounding.criterion import bound_ebic_error
from tascs_ref.rounding.estimates import bound_precision, bound_targets
from tascs_ref.validation.options import Options
from tascs_ref.validation.selectors import validate_edges


class FeaturesTask:
    """A call of `select_features`. The answer lists indices in order of entry."""

    def __init__(self, arithmetic: Arithmetic, X: Matrix, y: Vector, **options: Any) -> None:
        self.search = StageSearch.from_arrays(X, y, Options(**options), arithmetic)
        steps.validate_single_target(self.search.data.data)

    def iter_answers(
        self, context: SearchContext, merge_duplicates: bool
    ) -> Iterator[Branch[AcceptedAnswer]]:
        """Yield every set of covariates."""
        selection = self.search.create_selection(self.search.responses[0], merge_duplicates)
        for branch in iter_terminal_paths(selection, context):
            yield branch.map_result(lambda path: AcceptedAnswer(sorted(path)))

    def create_checks(self, answer: object) -> list[Check]:
        """Return the check that matches the reported path."""
        reported = parse_indices(get_field(answer, "selected", answer), "answer", self.search.p)
        selection = self.search.create_selection(self.search.responses[0], merge_duplicates=False)
        return [lambda context: match_path(selection, context, reported, True, "The path")]


class GraphTask:
    """A call of `select_graph`. The answer lists edges in order of entry."""

    def __init__(self, arithmetic: Arithmetic, Z: Matrix, **options: Any) -> None:
        self.options = Options(**options)
        self.Z = BoundedMatrix.from_data(steps.validate_residuals(Z), arithmetic)

    def iter_answers(
        self, context: SearchContext, merge_duplicates: bool
    ) -> Iterator[Branch[AcceptedAnswer]]:
        """Yield every graph and refusal."""
        for branch in iter_graphs(self.Z, self.options, context):
            yield branch.map_result(lambda edges: AcceptedAnswer(sorted(edges)))

    def create_checks(self, answer: object) -> list[Check]:
        """Return the check that matches the reported path."""
        reported = parse_edges(get_field(answer, "edges", answer), "answer", len(self.Z.errors))
        return [
            lambda context: match_graph(self.Z, self.options, context, reported, True, "The path")
        ]


class ArrayTask:
    """A call that makes no selection, and returns an array or a number.

    Attributes:
        rule: The rule that defines the result.
        branches: The expected array, or a refusal, or near a threshold both.
    """

    rule: str
    branches: list[Branch[BoundedArray]]

    def iter_answers(
        self, context: SearchContext, merge_duplicates: bool
    ) -> Iterator[Branch[AcceptedAnswer]]:
        """Yield the array with its error bounds, and any refusal."""
        for branch in self.branches:
            yield branch.map_result(lambda array: AcceptedAnswer(array.value, array.error))

    def create_checks(self, answer: object) -> list[Check]:
        """Return the check that compares `answer` with the expected array."""

        def check_array(_: SearchContext) -> Branch[Any]:
            branch = find_successful_branch(self.branches)
            if branch.result is None:
                return branch.require_result("The step")
            actual = parse_array(answer, "answer", branch.result.value.shape)
            return Branch(verdict=compare_arrays({"answer": (self.rule, branch.result, actual)}))

        return [check_array]


class EbicTask(ArrayTask):
    """A call of `ebic`."""

    rule = "1"

    def __init__(
        self, arithmetic: Arithmetic, rss: float, n: int, p: int, k: int, **options: Any
    ) -> None:
        value = steps.ebic(rss, n, p, k, **options)
        ebic = Criterion.from_options(n, p, Options(**options))
        error = bound_ebic_error(ebic, rss, k, arithmetic) if rss else 0.0
        expected = BoundedArray(np.array(value), np.array(error), np.array(abs(value) + n))
        self.branches = [Branch(expected)]


class PrecisionTask(ArrayTask):
    """A call of `estimate_precision`."""

    rule = "5"

    def __init__(self, arithmetic: Arithmetic, Z: Matrix, edges: Sequence[Edge]) -> None:
        residuals = BoundedMatrix.from_data(steps.validate_residuals(Z), arithmetic)
        self.branches = [
            branch.map_result(lambda precision: bound_precision(residuals, precision))
            for branch in iter_precisions(residuals, validate_edges(residuals.values, edges))
        ]


class TargetsTask(ArrayTask):
    """A call of `conditional_targets`."""

    rule = "7"

    def __init__(self, arithmetic: Arithmetic, Y: Matrix, Z: Matrix, edges: Sequence[Edge]) -> None:
        steps.conditional_targets(Y, Z, edges)  # Validates the arguments.
        Y, Z = np.asarray(Y, dtype=np.float64), steps.validate_residuals(Z)
        targets = bound_targets(
            BoundedMatrix.from_data(Y, arithmetic),
            BoundedMatrix.from_data(Z, arithmetic),
            validate_edges(Z, edges),
        )
        scales = compute_column_norms(Y) + compute_column_norms(Z)
        expected = BoundedArray(*np.broadcast_arrays(targets.values, targets.errors, scales))
        self.branches = [Branch(expected)]
