"""Searching for a failure on random problems.

The problems come from a seeded generator. Hypothesis's examples also depend on the constants in
every imported module, so a seed would not reproduce them.
"""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

from tascs_ref.core.errors import InvalidOption
from tascs_ref.oracle.candidates import get_functions
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.checking import force_case
from tascs_ref.oracle.judging import Dtype, Judge
from tascs_ref.oracle.outcome import Result
from tascs_ref.oracle.report import Report
from tascs_ref.oracle.shrinking import shrink
from tascs_ref.oracle.verdict import Status
from tascs_ref.problems import Design, Errors, Recipe, Units
from tascs_ref.runtime.seeds import create_generator


def fuzz(
    candidate: object,
    seconds: float,
    *,
    seed: int = 0,
    dtype: Dtype = "float64",
    strict: bool = False,
    fail_on_skip: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Run `fit` on random problems for up to `seconds`, and shrink a failure for as long again.

    `seed` alone determines the sequence of problems. The report holds those that passed or were
    skipped, without their data, and the first failure.
    """
    functions, judge = get_functions(candidate), Judge(dtype, strict)
    if "fit" not in functions:
        raise InvalidOption("fuzzing requires a candidate that implements `fit`")
    if not 0 < seconds < float("inf"):
        raise InvalidOption(f"seconds must be positive and finite, got {seconds!r}")
    results: list[Result] = []
    start = time.monotonic()
    for index in itertools.count():
        case = draw_case(seed, index)
        result = replace(force_case(candidate, judge, case), fail_on_skip=fail_on_skip)
        if result.outcome == "fail" and not judge.get_exclusion_reason(case):
            if result.verdict.status in (Status.FAIL, Status.CRASHED):
                shrunk = shrink(candidate, case, dtype=dtype, strict=strict, seconds=seconds)
                result = shrunk if shrunk.verdict.wrong else result
            return Report((*results, result), {})
        if result.outcome in ("pass", "skipped"):
            results.append(replace(result, case=replace(case, data={})))
        if (elapsed := time.monotonic() - start) > seconds:
            break
        if progress:
            progress(int(elapsed), int(seconds))
    return Report(tuple(results), {})


def draw_case(seed: int, index: int) -> Case:
    """Return problem number `index` of the sequence that `seed` determines."""
    rng = create_generator(seed, index)

    def choose_item(*items: Any) -> Any:
        return items[rng.integers(len(items))]

    recipe = Recipe(
        n=choose_item(*choose_item(range(4, 7), range(4, 13), range(13, 61), range(30, 61))),
        # A collinear stop requires all other covariates to be selected, so p must be small.
        p=choose_item(*choose_item(range(1, 31), range(2, 6))),
        q=choose_item(*choose_item(range(1, 7), range(2, 15))),
        seed=int(rng.integers(2**32)),
        design=choose_item(*get_args(Design)),
        errors=choose_item("chain", "factor", *get_args(Errors)),
        effects=choose_item(0, 1, 2, 3, 6),
        signal=choose_item(0.4, 1.0, 5.0),
        exact=choose_item(0, 0, 0, 1, 2),
        units=choose_item("plain", *get_args(Units)),
    )
    options = {
        "gamma": choose_item("auto", choose_item(0.0, 0.5, 1.0), rng.uniform(0, 3)),
        "penalty": choose_item("linear", "binomial"),
        "stages": choose_item(1, 2, 2, 3),
        "refit": choose_item("ols", "gls"),
        "max_features": choose_item(None, None, None, 0, 1, 3, 100),
        "intercept": choose_item(True, True, False),
    }
    id, description = f"fuzz/{seed}-{index}", f"{recipe}, {options}"
    return Case.of(id, description, "fit", *recipe.build(), **options)
