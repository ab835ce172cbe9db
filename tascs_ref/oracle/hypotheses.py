"""Choosing one hypothesis about a large wrong answer, in a fraction of the time of a verdict.

Nothing here decides a verdict or a cause: the judge still has to accept the chosen hypothesis.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tascs_ref.arrays import Support
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.errors import Refusal
from tascs_ref.core.features import get_max_support_size
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.judging import Judge
from tascs_ref.oracle.judging.answers import FitAnswer, MalformedAnswer, parse_fit_answer
from tascs_ref.oracle.judging.graph import iter_precisions
from tascs_ref.oracle.judging.numbers import compare_arrays
from tascs_ref.oracle.judging.target import create_targets, estimate_scores
from tascs_ref.rounding.columns import BoundedData, BoundedMatrix
from tascs_ref.rounding.estimates import BoundedEstimates, bound_residuals, bound_targets
from tascs_ref.validation.options import Options


class Hypothesis(NamedTuple):
    """A `cause` that explains a failure if `judge` accepts `answer` for `case`."""

    cause: str
    judge: Judge
    case: Case
    answer: object


def select_hypothesis(original: Hypothesis, hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Return the hypothesis that best explains an answer to `fit`, or none.

    If the answer is malformed, or its numbers are wrong for its own selections, that is the first
    to repair it. Otherwise it is the one under which the fewest paths would stop elsewhere.
    """
    if original.case.function != "fit":
        return []
    try:
        screen = _Screen(original)
    except Refusal:
        return []
    if not screen.has_correct_numbers(original):
        return next(([h] for h in hypotheses if screen.has_correct_numbers(h)), [])
    best = min([original, *hypotheses], key=screen.count_wrong_stops)
    return [] if best is original else [best]


class _Screen:
    """Approximate checks that take an answer's last selections as given, and share their work."""

    def __init__(self, original: Hypothesis) -> None:
        self.original, self.options = original, Options(**original.case.options)
        self.data = self._prepare_data(original)
        self.answer = self._parse_answer(original)
        self._estimates: dict[object, BoundedEstimates | None] = {}
        self._rss: dict[bool, list[tuple[float, float, float]]] = {}

    def has_correct_numbers(self, hypothesis: Hypothesis) -> bool:
        """Return True if the coefficients, intercepts and precisions fit the selections."""
        answer = self.answer
        if hypothesis.answer is not self.original.answer:
            answer = self._parse_answer(hypothesis)
        if answer is None or (estimates := self._get_estimates(hypothesis, answer)) is None:
            return False
        arrays = {
            "coef": ("", estimates.coef_entries, answer.coef[estimates.coef_index]),
            "intercept": ("", estimates.intercept, answer.intercept),
            "precision": ("", estimates.precision, answer.precision),
        }
        return compare_arrays(arrays).ok

    def count_wrong_stops(self, hypothesis: Hypothesis) -> int:
        """Count the supports from which EBIC or the cap would add or remove a covariate."""
        assert self.answer is not None
        options, (n, p) = Options(**hypothesis.case.options), self.data.X.values.shape
        ebic, max_size = (
            Criterion.from_options(n, p, options),
            get_max_support_size(n, p, options.max_features),
        )
        supports, is_conditional = self.answer.selections[-1].supports, options.stages > 1
        if is_conditional not in self._rss:
            targets = self.data.Y
            if is_conditional and (estimates := self._get_estimates(self.original, self.answer)):
                # The last stage's residuals and edges stand in for those of the stage before.
                targets = bound_targets(targets, estimates.Z, self.answer.selections[-1].edges)
            self._rss[is_conditional] = _list_adjacent_rss(self.data.X, targets, supports)
        return sum(
            k > max_size
            or (k > 0 and ebic(smaller, k - 1) < ebic(rss, k))
            or (k < max_size and ebic(larger, k + 1) < ebic(rss, k))
            for k, (smaller, rss, larger) in zip(
                map(len, supports), self._rss[is_conditional], strict=True
            )
        )

    def _prepare_data(self, hypothesis: Hypothesis) -> BoundedData:
        case, arithmetic = hypothesis.case, hypothesis.judge.arithmetic
        return BoundedData.from_arrays(
            case.data["X"], case.data["Y"], case.options["intercept"], arithmetic
        )

    def _parse_answer(self, hypothesis: Hypothesis) -> FitAnswer | None:
        p, q = len(self.data.X.errors), len(self.data.Y.errors)
        with suppress(MalformedAnswer):
            return parse_fit_answer(hypothesis.answer, p, q, self.options.stages)
        return None

    def _get_estimates(self, hypothesis: Hypothesis, answer: FitAnswer) -> BoundedEstimates | None:
        """Return the estimates for the answer's last selections, or None if there are none."""
        final, options = answer.selections[-1], Options(**hypothesis.case.options)
        model = options.intercept, hypothesis.judge.dtype
        if (key := (final, model, options.refit)) in self._estimates:
            return self._estimates[key]
        n, self._estimates[key] = len(self.data.X.values), None
        sizes = [*map(len, final.supports), *np.bincount(np.ravel(final.edges).astype(int))]
        if max(sizes) >= n or (answer.intercept.any() and not options.intercept):
            return None
        is_original_model = model == (self.options.intercept, self.original.judge.dtype)
        data = self.data if is_original_model else self._prepare_data(hypothesis)
        if not all(data.X.errors[list(support)].all() for support in final.supports):
            return None
        fits = [data.fit_response(j, support) for j, support in enumerate(final.supports)]
        Z = bound_residuals(data, fits, np.isposinf(answer.precision.diagonal()).tolist())
        if Z.errors[np.ravel(final.edges).astype(int)].all():
            precision = next(iter_precisions(Z, final.edges)).result
            if precision is not None:
                self._estimates[key] = BoundedEstimates(
                    data, final.supports, fits, precision, options.refit
                )
        return self._estimates[key]


def _list_adjacent_rss(
    X: BoundedMatrix, Y: BoundedMatrix, supports: Sequence[Support]
) -> list[tuple[float, float, float]]:
    """Return each RSS without the weakest covariate, with the support, and with one more."""
    targets, rss = create_targets(X, Y), []
    for target, support, estimate in zip(
        targets, supports, estimate_scores(targets, supports), strict=True
    ):
        fit = target.fit_support(support)
        increase = np.min((fit.coef / fit.coef_sensitivity) ** 2, initial=math.inf)
        column = int(estimate.scores.argmax())
        trial = (
            target.fit_support((*support, column))
            if estimate.scores[column] > estimate.error
            else fit
        )
        rss.append((fit.norm**2 + float(increase), fit.norm**2, trial.norm**2))
    return rss
