"""Optimised ports: each incorrect shortcut fails, and the correct ports pass at scale."""

import os
import weakref
from functools import cache

import numpy as np
import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle.candidates import call_candidate
from tascs_ref.oracle.checking import judge_answer
from tascs_ref.oracle.judging import Judge
from tascs_ref.oracle.suites import filter_cases, scale_cases
from tests.oracle.shortcuts import SHORTCUTS
from tests.oracle.variants import CORRECT_FAST_PORTS, build_fast_port, expose_crashes, replay_state

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:variant")

NAMES = sorted(SHORTCUTS, key=lambda name: SHORTCUTS[name][0])
"""The shortcuts in order of their case, so that each large case is built once."""

EXPENSIVE_CASES = {
    *("size/q", "size/largest-p", "design/genotypes-n", "design/sparse-n"),
    *("support/largest", "support/all-covariates"),
    *("graph/ring", "graph/degree", "graph/degree-cap", "graph/targets"),
}
"""The scale cases on which a shortcut's test takes more than 3 s."""


@cache
def compute_reference_answer(case):
    return call_candidate({"fit": tascs_ref.fit}, case)


def differs_from_reference(case, answer):
    """Compare without the judge: a selection differs, or a number beyond its tenth digit."""
    expected = compute_reference_answer(case)
    if isinstance(answer, Exception) or isinstance(expected, Exception):
        return isinstance(answer, Exception) != isinstance(expected, Exception)
    return not (
        list(map(set, answer["supports"])) == list(map(set, expected.supports))
        and set(answer["edges"]) == set(expected.edges)
        and np.allclose(answer["coef"], expected.coef, rtol=1e-10, atol=0)
        and np.allclose(answer["precision"], expected.precision, rtol=1e-10, atol=0)
    )


def create_parameter(name):
    id = SHORTCUTS[name][0]
    is_skipped = id.removeprefix("scale/") in EXPENSIVE_CASES and not os.getenv("TASCS_EXHAUSTIVE")
    marks = [pytest.mark.skipif(is_skipped, reason="it takes seconds; set TASCS_EXHAUSTIVE=1")]
    return pytest.param(
        name, marks=marks + [pytest.mark.slow] * id.startswith(("scale/", "solver/"))
    )


@pytest.mark.parametrize("name", list(map(create_parameter, NAMES)))
def test_shortcut_gives_a_wrong_answer_and_fails(name):
    id, *edits = SHORTCUTS[name]
    fit = expose_crashes(build_fast_port(*edits).fit)
    case = replay_state(fit, id)
    answer = call_candidate({"fit": fit}, case)
    assert judge_answer(Judge(), case, answer, diagnose=False).status == "fail"
    assert differs_from_reference(case, answer)


@pytest.mark.parametrize("name", CORRECT_FAST_PORTS)
@pytest.mark.parametrize("suite", ["quick", pytest.param("scale", marks=pytest.mark.slow)])
def test_correct_fast_port_passes(name, suite):
    patterns = {
        "quick": ["near-tie/*", "faint-noise/*", "layout/*", "state/*"],
        "scale": ["*/medium", "*/counts", "*/refuse/nan"],
    }
    cases = filter_cases(oracle.cases(suite, functions=["fit"]), patterns[suite])
    port = build_fast_port(*CORRECT_FAST_PORTS[name])
    assert {result.label for result in oracle.check(port.fit, cases).results} == {"pass"}


def test_scale_cases_are_built_on_access_and_one_at_a_time(monkeypatch):
    first, second = filter_cases(oracle.cases("scale"), ["*/medium", "*/counts"])
    first_X = weakref.ref(first.data["X"])
    assert first_X() is first.data["X"]
    assert second.data["X"].shape == (307, 5003)
    assert first_X() is None

    monkeypatch.delattr(scale_cases, "ProbeBuilder")  # Building any other case would now raise.
    rebuilt_cases = list(scale_cases.iter_cases("float64"))
    assert oracle.check(tascs_ref.fit, filter_cases(rebuilt_cases, ["*/rejected-521"])).ok
