"""Sensitivity and specificity: every incorrect port fails, and every correct one passes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle.checking import run_case
from tascs_ref.oracle.judging import Judge
from tests.oracle.calibrate import draw_case, judge_candidates
from tests.oracle.mutants import MUTANTS
from tests.oracle.variants import (
    CORRECT_FLOAT32_PORTS,
    CORRECT_PORTS,
    build_port,
    expose_crashes,
    hide_stages,
    replay_state,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:variant")

R_CANDIDATE = Path(__file__).parents[2] / "docs/examples/candidate.R"


DETECTING_CASES = json.loads(Path(__file__).with_name("detecting_cases.json").read_bytes())
"""The case of the quick suite that detects each mutant."""

STRIDES = [12, pytest.param(1, marks=pytest.mark.slow)]
"""The default run uses every twelfth small case, and the slow run the whole quick suite."""


def mark_slow_except_sample(items, stride):
    """Return `items` as parameters, all marked slow except every `stride`-th."""
    return [
        pytest.param(item, marks=[pytest.mark.slow] * (index % stride > 0))
        for index, item in enumerate(items)
    ]


def sample_cases(stride):
    return [case for case in oracle.cases() if stride == 1 or not is_large(case)][::stride]


def is_large(case):
    return sum(map(np.size, case.data.values())) > 1000


def find_first_failure(functions, dtype="float64"):
    """Return the first result with a failing verdict, trying the large cases last."""
    cases = sorted(oracle.cases("quick", dtype, functions), key=is_large)
    functions = {name: expose_crashes(function) for name, function in functions.items()}
    results = (run_case(functions, Judge(dtype), case, diagnose=False) for case in cases)
    return next((result for result in results if result.verdict.status == "fail"), None)


@pytest.mark.parametrize("name", mark_slow_except_sample(MUTANTS, stride=13))
def test_quick_suite_detects_the_mutant_from_final_answers(name):
    functions = {"fit": expose_crashes(hide_stages(build_port(*MUTANTS[name]).fit))}
    case = replay_state(functions["fit"], DETECTING_CASES[name])
    assert run_case(functions, Judge(), case, diagnose=False).verdict.status == "fail"


@pytest.mark.parametrize("typo", ["X.T @ rr", "X @ r"])
def test_crash_is_not_a_detection(typo):
    fit = expose_crashes(build_port("X.T @ r", typo).fit)
    assert run_case({"fit": fit}, Judge(), oracle.cases()[0]).verdict.status == "crashed"


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("ebic", "auto γ with 2"),
        ("ebic", "C(p, k) as p^k/k!"),
        ("select_features", "ties at 1e-8"),
        ("select_features", "skips a collinear winner"),
        ("select_graph", "unbiased scales"),
        ("select_graph", "no refusal of a pair"),
        ("estimate_precision", "sweeps to 1e-8"),
        ("estimate_precision", "no limit on the precision"),
        ("conditional_targets", "ξ from one neighbour at a time"),
    ],
)
def test_step_cases_detect_the_mutant(function, name):
    failure = find_first_failure({function: getattr(build_port(*MUTANTS[name]), function)})
    assert failure.verdict.status == "fail"


@pytest.mark.parametrize("name", ["auto γ with 2", "unbiased scales", "S divided by n - 1"])
def test_float32_suite_detects_the_mutant(name):
    mutant = build_port(*MUTANTS[name], *CORRECT_FLOAT32_PORTS["qr"])
    assert find_first_failure({"fit": hide_stages(mutant.fit)}, "float32").verdict.status == "fail"


@pytest.mark.parametrize("stride", STRIDES)
def test_reference_passes_in_strict_mode(stride):
    report = oracle.check(tascs_ref, sample_cases(stride), strict=True)
    assert {result.label for result in report.results} == {"pass"}, report


@pytest.mark.parametrize(
    ("name", "stride"),
    [("svd", 12), *(pytest.param(name, 1, marks=pytest.mark.slow) for name in CORRECT_PORTS)],
)
def test_correct_port_passes(name, stride):
    port = build_port(*CORRECT_PORTS[name])
    # Sweeps take seconds on the solver cases, so only the port that stops soonest runs them.
    cases = [c for c in sample_cases(stride) if "sweeps" in name or not c.matches("solver/*")]
    report = oracle.check(vars(port) | {"fit": hide_stages(port.fit)}, cases)
    assert {result.label for result in report.results} == {"pass"}, report


@pytest.mark.slow
@pytest.mark.parametrize("name", CORRECT_FLOAT32_PORTS)
def test_correct_float32_port_passes(name):
    report = oracle.check(build_port(*CORRECT_FLOAT32_PORTS[name]), dtype="float32")
    assert report.ok, report
    assert "rule 2.3" in report.left_out["collinear/under"]
    assert "units/largest-x" in str(report)
    assert len(report.left_out) < len(report.results) / 3


def test_strict_mode_fails_only_the_ties():
    cases = [case for case in oracle.cases() if case.matches("tie/*", "plain/*")]
    report = oracle.check(build_port(*CORRECT_PORTS["last of a tie"]).fit, cases, strict=True)
    assert all(result.case.matches("tie/*") for result in report.failures)
    assert {"tie/multiples", "tie/edges", "tie/within-1e-10"} <= {
        r.case.id for r in report.failures
    }
    assert oracle.check(
        build_port(*CORRECT_PORTS["last of a tie"]).fit, [r.case for r in report.failures]
    )
    assert "a tie is not broken by the lowest index" in report.failures[0].verdict.causes


@pytest.mark.slow
def test_correct_ports_never_fail_on_random_problems():
    verdicts = [
        verdict for seed in range(100) for verdict in judge_candidates(draw_case(seed)).values()
    ]
    assert not [str(verdict) for verdict in verdicts if verdict.wrong]
    assert sum(map(bool, verdicts)) > 0.8 * len(verdicts)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("stride", STRIDES)
def test_r_candidate_passes(stride):
    try:
        program = oracle.Program(["Rscript", str(R_CANDIDATE)])
    except ChildProcessError as error:
        if "jsonlite" in str(error):
            pytest.skip("R has no jsonlite")
        raise
    with program:
        report = oracle.check(program, sample_cases(stride), strict=True)
    assert {result.label for result in report.results} == {"pass"}, report
