"""The judge: could the method, computed in floating point, have given this answer?

Read the modules in this order:

- `comparisons`, `branches`: decisions that rounding leaves open, and the search over them.
- `target`, `paths`: what the selections of covariates and of edges have in common.
- `features`, `pairs`, `graph`, `stages`: the method, restated as a search.
- `answers`, `numbers`, `task`, `fit_task`, `step_tasks`: the checks of one answer.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from tascs_ref.core.errors import InvalidOption, Refusal, TooLarge
from tascs_ref.oracle.case import SIGNATURES, Case, Function
from tascs_ref.oracle.judging import fit_task, step_tasks
from tascs_ref.oracle.judging.answers import MalformedAnswer, get_refusal
from tascs_ref.oracle.judging.branches import (
    DEFAULT_BUDGET,
    Branch,
    BudgetExceeded,
    ExpectedRefusal,
    SearchContext,
)
from tascs_ref.oracle.judging.comparisons import Caveats
from tascs_ref.oracle.judging.task import AcceptedAnswer, Check, Task, run_checks
from tascs_ref.oracle.verdict import Status, Verdict, create_mismatch
from tascs_ref.rounding.arithmetic import FLOAT32, FLOAT64, Arithmetic
from tascs_ref.validation.matrices import validate_matrix

Dtype = Literal["float64", "float32"]
ARITHMETICS = {"float64": FLOAT64, "float32": FLOAT32}

TASKS: dict[Function, Callable[..., Task]] = {
    "fit": fit_task.FitTask,
    "ebic": step_tasks.EbicTask,
    "select_features": step_tasks.FeaturesTask,
    "select_graph": step_tasks.GraphTask,
    "estimate_precision": step_tasks.PrecisionTask,
    "conditional_targets": step_tasks.TargetsTask,
}


@dataclass(frozen=True)
class Judge:
    """A function from a case and an answer to a verdict.

    Attributes:
        dtype: The floating-point type that the candidate computes in.
        strict: Whether ties must go to the lowest index.
        budget: The number of steps that one search may take on tied branches.
    """

    dtype: Dtype = "float64"
    strict: bool = False
    budget: int = DEFAULT_BUDGET

    def __post_init__(self) -> None:
        if self.dtype not in ARITHMETICS:
            raise InvalidOption(f"dtype must be 'float64' or 'float32', got {self.dtype!r}")

    @property
    def arithmetic(self) -> Arithmetic:
        """The error model of `dtype`."""
        return ARITHMETICS[self.dtype]

    def __call__(self, case: Case, answer: object) -> Verdict:
        """Judge the value that a call returned, or the exception that it raised."""
        refusal = get_refusal(answer)
        if isinstance(answer, NotImplementedError):
            return Verdict(Status.SKIPPED, str(answer))
        if isinstance(answer, TimeoutError):
            return Verdict(Status.TIMED_OUT, str(answer))
        if isinstance(answer, BaseException) and not refusal:
            prefix = "" if isinstance(answer, ChildProcessError) else f"{type(answer).__name__}: "
            return Verdict(Status.CRASHED, f"{prefix}{answer}")

        task = self._create_task(case)
        try:
            checks = (
                [_create_refusal_check(task, refusal)] if refusal else task.create_checks(answer)
            )
            verdict = run_checks(checks, self._create_context)
        except MalformedAnswer as error:
            verdict = Verdict(Status.FAIL, f"The answer is malformed: {error}.", "form")
        if verdict.wrong and (reason := self._get_step_0_caveat(case)):
            return verdict.doubted(reason)
        return verdict

    def iter_answers(self, case: Case) -> Iterator[Branch[AcceptedAnswer]]:
        """Yield every answer and refusal of a case that is not excluded, possibly with repeats."""
        return self._create_task(case).iter_answers(self._create_context(), merge_duplicates=False)

    def get_exclusion_reason(self, case: Case) -> str:
        """Return the reason why `case` cannot be judged in `dtype`, or "" if it can."""
        if reason := self._get_step_0_caveat(case):
            return reason
        task = self._create_task(case)
        try:
            for branch in task.iter_answers(self._create_context(), merge_duplicates=True):
                if branch.caveats:
                    return min(branch.caveats).reason
        except BudgetExceeded:
            return "rounding leaves too many branches open"
        return ""

    def has_valid_arguments(self, case: Case) -> bool:
        """Return True if the arguments of `case` pass step 0."""
        return not isinstance(self._create_task(case), _InvalidTask)

    def _create_context(self) -> SearchContext:
        return SearchContext(self.strict, self.budget)

    def _create_task(self, case: Case) -> Task:
        try:
            return TASKS[case.function](self.arithmetic, **case.data, **case.options)
        except TooLarge:
            raise
        except Refusal as refusal:
            return _InvalidTask(Branch(refusal=ExpectedRefusal("0.1", str(refusal))))

    def _get_step_0_caveat(self, case: Case) -> str:
        """Return the reason why step 0, which the search treats as exact, may not be, or ""."""
        matrices = []
        for name in SIGNATURES[case.function].arrays:
            with suppress(Refusal):
                matrices.append(validate_matrix(name, case.data[name], allow_vector=True).values)
        for A in (A for A in matrices if A.size):
            if not self.arithmetic.is_in_range(A):
                return f"a column's products can overflow or underflow in {self.dtype}"
            if case.options.get("intercept") and self.arithmetic.is_near_constant_threshold(A):
                return "the threshold of rule 0.2 is within rounding"
        return ""


@dataclass(frozen=True)
class _InvalidTask:
    """A call with invalid arguments, whose only branch is a refusal."""

    branch: Branch[AcceptedAnswer]

    def iter_answers(
        self, context: SearchContext, merge_duplicates: bool
    ) -> Iterator[Branch[AcceptedAnswer]]:
        yield self.branch

    def create_checks(self, answer: object) -> list[Check]:
        return [lambda _: self.branch.require_result("The input")]


def _create_refusal_check(task: Task, reported: ValueError) -> Check:
    """Return the check that some branch of `task` refuses too."""

    def check_refusal(context: SearchContext) -> Branch[Any]:
        caveats: Caveats = frozenset()
        for branch in task.iter_answers(context, merge_duplicates=True):
            if refusal := branch.refusal:
                message = f"The method refuses too (rule {refusal.rule}): {refusal.reason}"
                return Branch(verdict=Verdict(Status.PASS, message, refusal.rule))
            caveats |= branch.caveats
        actual = f"refuses ({reported})"
        verdict = create_mismatch("0.1, 4 or 5", "The input", "gives a result", actual)
        return Branch(None, caveats, verdict=verdict)

    return check_refusal
