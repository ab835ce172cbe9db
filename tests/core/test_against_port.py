"""The core against a plain port, on the oracle's cases, which exercise every rule."""

import pytest
from numpy.testing import assert_allclose

import tascs_ref
from tascs_ref.core import method
from tascs_ref.oracle import suites
from tests.oracle import port

CASES = [case for case in suites.cases(functions=["fit"]) if case.data["Y"].size < 4000]
GROUPS = sorted({case.id.partition("/")[0] for case in CASES})
SLOW_GROUPS = {"combined", "margin", "size", "solver"}


@pytest.mark.parametrize(
    "group", [pytest.param(g, marks=[pytest.mark.slow] * (g in SLOW_GROUPS)) for g in GROUPS]
)
def test_decisions_and_estimates_match_port(group):
    for case in (case for case in CASES if case.id.startswith(group)):
        try:
            expected = case.call(port.fit)
        except ValueError:
            with pytest.raises(tascs_ref.Refusal):
                case.call(method.fit)
            continue
        actual = case.call(method.fit)
        for stage, expected_stage in zip(actual.stages, expected["stages"], strict=True):
            assert list(map(list, stage.supports)) == expected_stage["supports"], case.id
            assert list(stage.edges) == expected_stage["edges"], case.id
        if case.id.startswith(("plain", "margin", "random", "nutrimouse")):  # Well conditioned.
            for name in "coef", "intercept", "precision":
                assert_allclose(getattr(actual, name), expected[name], 1e-7, 1e-12, err_msg=case.id)
