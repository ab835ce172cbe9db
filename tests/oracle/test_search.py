"""The judge's search on the suite's cases, rule by rule."""

import pytest
from numpy.testing import assert_allclose

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle.candidates import call_candidate, get_functions
from tascs_ref.oracle.judging import Judge
from tascs_ref.problems import Recipe
from tests.oracle.variants import CORRECT_PORTS, build_port, hide_stages

FIT_CASES = {case.id: case for case in oracle.cases(functions=["fit"]) if case.data["Y"].size < 500}
GROUPS = sorted({id.partition("/")[0] for id in FIT_CASES} - {"margin", "random", "combined"})
REFERENCE_FUNCTIONS = get_functions(tascs_ref)


def get_group(name):
    return [case for id, case in FIT_CASES.items() if id.startswith(name)]


def get_sorted_selection(answer):
    return [sorted(s) for s in answer.supports], sorted(answer.edges)


@pytest.mark.parametrize("group", GROUPS)
def test_reference_answer_is_unique_in_strict_mode(group):
    judge = Judge(strict=True)
    for case in get_group(group):
        answer = call_candidate(REFERENCE_FUNCTIONS, case)
        assert judge(case, answer), case.id
        assert not judge.get_exclusion_reason(case), case.id
        branches = list(judge.iter_answers(case))
        assert branches, case.id
        if case.id == "dependent/unseen":  # The check of the responses themselves is optional.
            assert [bool(branch.refusal) for branch in branches] == [False, True]
            continue
        for branch in branches:
            assert bool(branch.refusal) == isinstance(answer, ValueError), case.id
            if branch.result:
                actual = branch.result.answer["supports"], branch.result.answer["edges"]
                assert actual == get_sorted_selection(answer)


@pytest.mark.parametrize("group", ["plain", "tie", "perfect", "collinear", "random/duplicated"])
def test_other_numerics_and_tie_breaks_pass(group):
    port = build_port(*CORRECT_PORTS["cholesky"], *CORRECT_PORTS["last of a tie"])
    for fit in port.fit, hide_stages(port.fit):
        assert oracle.check(fit, get_group(group))


MARGIN_CASES = [case for case in oracle.cases(functions=["fit"]) if case.marginal]


@pytest.mark.parametrize("setting", sorted({case.id.split("/")[1] for case in MARGIN_CASES}))
def test_two_sides_of_a_margin_are_close_and_have_different_answers(setting):
    cases = [case for case in MARGIN_CASES if case.matches(f"margin/{setting}/*")]
    for a, b in zip(cases[::2], cases[1::2], strict=True):
        assert_allclose(a.data["Y"], b.data["Y"], 1e-5, 1e-5)
        for case, opposite_case in (a, b), (b, a):
            answer = opposite_case.call(tascs_ref.fit)
            verdict = Judge()(case, answer)
            assert (verdict.status, verdict.rule[0] in "24") == ("fail", True), case.id
            if setting in ("binomial", "two-by-two"):  # In float32, rounding decides these.
                assert Judge("float32")(case, answer), case.id


def test_arguments_are_valid_if_step_0_accepts_them():
    assert Judge().has_valid_arguments(FIT_CASES["plain/default"])
    assert not Judge().has_valid_arguments(FIT_CASES["refuse/three-rows"])


def test_select_features_must_refuse_several_targets():
    X, Y = Recipe(20, 4, 2).build()
    assert oracle.judge_step("select_features", X, Y, answer=ValueError())
    assert not oracle.judge_step(
        "select_features", X, Y, answer=tascs_ref.select_features(X, Y[:, 0])
    )
