"""Count false failures: python -m tests.oracle.calibrate [PROBLEMS [CANDIDATE...]]

Each correct port, the reference and the 50-digit implementation answer the same random problems.
The ports are judged from their final answers alone. With `scale` for PROBLEMS, the optimised
ports answer the scale suite.
"""

import sys
import warnings
from collections import Counter
from typing import get_args

import numpy as np
from joblib import Parallel, delayed

import tascs_ref
from tascs_ref import high_precision, oracle
from tascs_ref.oracle import Case
from tascs_ref.oracle.candidates import call_candidate
from tascs_ref.oracle.judging import Judge
from tascs_ref.problems import Design, Errors, Recipe, Units
from tests.oracle.variants import (
    CORRECT_FAST_PORTS,
    CORRECT_FLOAT32_PORTS,
    CORRECT_PORTS,
    build_fast_port,
    build_port,
    hide_stages,
)

FAST_PORTS = {name: build_fast_port(*edits).fit for name, edits in CORRECT_FAST_PORTS.items()}
CANDIDATES = {
    "reference": tascs_ref.fit,
    "mpmath": high_precision.fit,
    **{name: hide_stages(build_port(*edits).fit) for name, edits in CORRECT_PORTS.items()},
    **FAST_PORTS,
}
FLOAT32_CANDIDATES = {
    f"float32 {name}": hide_stages(build_port(*edits).fit)
    for name, edits in CORRECT_FLOAT32_PORTS.items()
}
CANDIDATES |= FLOAT32_CANDIDATES


def draw_case(seed):
    rng = np.random.RandomState(seed)

    def choose_item(*items):
        return items[rng.randint(len(items))]

    errors = choose_item("chain", "factor", *get_args(Errors))
    max_responses = (
        4 if errors == "tight" else choose_item(3, 8)
    )  # The ports' sweeps are slow on a tight chain.
    recipe = Recipe(
        *rng.randint([4, 1, 1], [choose_item(13, 61, 61), 31, max_responses + 1]).tolist(),
        seed=seed,
        design=choose_item(*get_args(Design)),
        errors=errors,
        effects=choose_item(0, 1, 2, 3, 6),
        signal=choose_item(0.4, 1.0, 5.0),
        exact=choose_item(0, 0, 0, 0, 1, 2),
        units=choose_item("plain", "plain", *get_args(Units)),
    )
    options = {
        "gamma": choose_item("auto", "auto", 0.0, 0.5, 1.0),
        "penalty": choose_item("linear", "binomial"),
        "stages": choose_item(1, 2, 2, 3),
        "refit": choose_item("ols", "gls"),
        "max_features": choose_item(None, None, None, 1, 3, 100),
        "intercept": choose_item(True, True, False),
    }
    return Case.of(f"random/{seed}", f"{recipe}, {options}", "fit", *recipe.build(), **options)


def judge_candidates(case, names=CANDIDATES):
    """Judge the candidates in `names` on `case`. Skip float32 if the case is excluded there."""
    if FLOAT32_CANDIDATES.keys() & names and Judge("float32").get_exclusion_reason(case):
        names = [name for name in names if name not in FLOAT32_CANDIDATES]
    verdicts = {}
    for name in names:
        with warnings.catch_warnings(action="ignore"):
            answer = call_candidate({"fit": CANDIDATES[name]}, case)
        verdicts[name] = Judge("float32" if name in FLOAT32_CANDIDATES else "float64")(case, answer)
    return verdicts


def main(problems="10000", *names):
    if problems == "scale":
        cases, names = oracle.cases("scale"), names or list(FAST_PORTS)
    else:
        cases, names = list(map(draw_case, range(int(problems)))), names or list(CANDIDATES)
    counts, max_ratios = {name: Counter() for name in names}, Counter()
    jobs = (delayed(judge_candidates)(case, names) for case in cases)
    for case, verdicts in zip(cases, Parallel(-1, return_as="generator")(jobs), strict=True):
        for name, verdict in verdicts.items():
            counts[name][verdict.status.value] += 1
            max_ratios[name] = max(max_ratios[name], verdict.ratio * verdict.ok)
            if not verdict.ok:
                print(case.id, name, verdict, flush=True)
    for name, count in counts.items():
        print(name, dict(count), f"largest error {max_ratios[name]:.2g} of its tolerance")


if __name__ == "__main__":
    main(*sys.argv[1:])
