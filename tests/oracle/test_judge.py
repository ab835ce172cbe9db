"""One answer at a time: what passes, what fails, and what the verdict says."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy
from hypothesis import given

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle.suites.factories import create_orthogonal_columns
from tascs_ref.problems import Recipe
from tascs_ref.strategies import problems
from tests.oracle.factories import extract_answer
from tests.oracle.mutants import MUTANTS
from tests.oracle.variants import CORRECT_PORTS, build_port, hide_stages

DEFAULTS = vars(tascs_ref.Options())


@pytest.fixture
def data():
    return Recipe(40, 12, 4).build()


def fit_with_selection(X, Y, supports=None, edges=None, **options):
    """Return a fit with the given selections, and the correct estimates for them."""
    if supports is not None:
        options["feature_selector"] = lambda *_: supports
    if edges is not None:
        options["graph_selector"] = lambda *_: edges
    return tascs_ref.fit(X, Y, **options)


@given(problems())
def test_reference_passes_on_random_problems(problem):
    try:
        answer = tascs_ref.fit(problem.X, problem.Y, **problem.options)
    except tascs_ref.Refusal as refusal:
        answer = refusal
    assert oracle.judge(problem.X, problem.Y, answer, strict=True, **problem.options)


def test_answer_may_use_any_container_types(data):
    X, Y = data
    fit = tascs_ref.fit(X, Y)
    reversed_answer = extract_answer(
        fit, supports=[s[::-1] for s in fit.supports], edges=fit.edges[::-1]
    )
    arrays = extract_answer(
        fit, supports=[np.array(s, float) for s in fit.supports], edges=np.array(fit.edges)
    )
    lists = extract_answer(fit, coef=fit.coef.tolist(), stages=None)
    for answer in fit, reversed_answer, arrays, lists, SimpleNamespace(**reversed_answer):
        assert oracle.judge(X, Y, answer).ok
    assert oracle.judge(pd.DataFrame(X, range(1, 41)), pd.DataFrame(Y, range(1, 41))[::-1], fit)
    assert oracle.judge(X.tolist(), Y[:, 0], tascs_ref.fit(X, Y[:, 0]))


def list_entries(A):
    return {"entries": [[i, j, A[i, j]] for i, j in np.argwhere(A)[::-1].tolist()]}


class ArrayLike:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values)


class IndexLike:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


@pytest.mark.parametrize("convert", [list_entries, scipy.sparse.csc_array, ArrayLike])
def test_matrices_may_be_sparse_or_array_like(data, convert):
    fit = tascs_ref.fit(*data)
    answer = extract_answer(
        fit,
        coef=convert(fit.coef),
        precision=convert(fit.precision),
        supports=[map(IndexLike, s) for s in fit.supports],
        edges=ArrayLike(fit.edges),
    )
    assert oracle.judge(*data, answer)
    verdict = oracle.judge(*data, extract_answer(fit, precision=convert(np.triu(fit.precision))))
    assert (verdict.status, verdict.rule) == ("fail", "5")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"supports": [[0]]}, "1 entries for 4 responses"),
        ({"supports": [0, 1, 2, 3]}, "`supports[0]` must be a list"),
        ({"supports": [[12], [], [], []]}, "integers from 0 to 11"),
        ({"supports": [[-1], [], [], []]}, "integers from 0 to 11"),
        ({"supports": [[0.5], [], [], []]}, "has 0.5"),
        ({"supports": [[True], [], [], []]}, "has True"),
        ({"supports": [[1, 1], [], [], []]}, "a duplicate index"),
        ({"edges": np.array(3)}, "`edges` must be a list"),
        ({"edges": "01"}, "`edges` must be a list"),
        ({"edges": [(1, 0)]}, "j < k"),
        ({"edges": [(0, 1, 2)]}, "j < k"),
        ({"edges": [(0, 1), (0, 1)]}, "a duplicate pair"),
        ({"coef": [[1], [1, 2]]}, "`coef` is not an array"),
        ({"intercept": np.ones(4) * 1j}, "`intercept` is not an array of real"),
        ({"coef": [[10**400] * 4] * 12}, "`coef` is not an array of real"),
        ({"supports": [[10**5000], [], [], []]}, "integers from 0 to 11"),
        ({"coef": {"entries": [[0, 0, 10**400]]}}, "`coef.entries[0][2]` is not an array of real"),
        ({"coef": {"entries": [[11, 4, 1.0]]}}, "integers from 0 to 3"),
        ({"coef": {"entries": [[0, 0]]}}, "`coef.entries[0]` must be [row, column, number]"),
        ({"coef": {"entries": [[0, 1, 1.0], [0, 1, 0.0]]}}, "the entry (0, 1) twice"),
        ({"coef": {"entries": [[12, 0, 1.0]]}}, "integers from 0 to 11"),
        ({"edges": SimpleNamespace(__array__=None)}, "`edges` cannot be converted"),
        ({"coef": {}}, "no `entries`"),
        ({"intercept": {"entries": []}}, "`intercept` is not an array of real"),
        ({"precision": None}, "shape (), expected (4, 4)"),
        ({"stages": []}, "0 entries, but 2"),
        ({"stages": [{"supports": [[]] * 4, "edges": []}] * 2}, "not those of the last"),
        ({"stages": [{}] * 2}, "no `supports`"),
    ],
)
def test_malformed_answer_fails_with_the_reason(data, overrides, message):
    verdict = oracle.judge(*data, extract_answer(tascs_ref.fit(*data), **overrides))
    assert (verdict.status, verdict.rule) == ("fail", "form")
    assert message in verdict.message


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (None, "fail"),
        (ValueError("no"), "fail"),
        (np.linalg.LinAlgError("singular"), "crashed"),
        (IndexError(), "crashed"),
        (NotImplementedError(), "skipped"),
        (TimeoutError(), "timed out"),
    ],
)
def test_exception_type_determines_the_status(data, answer, status):
    verdict = oracle.judge(*data, answer)
    assert (verdict.status, verdict.ok, bool(verdict)) == (status, False, False)
    assert verdict.wrong == (status != "skipped")


def test_refusal_is_necessary_and_sufficient_for_invalid_data(data):
    X, Y = data
    fit = tascs_ref.fit(X, Y)
    for rule, invalid_Y in {"0.1": Y[1:], "4.2": Y[:, [0, 1, 2, 0]]}.items():
        assert oracle.judge(X, invalid_Y, ValueError()).rule == rule
        assert oracle.judge(X, invalid_Y, ValueError()).ok
        assert oracle.judge(X, invalid_Y, np.linalg.LinAlgError()).status == "crashed"
        verdict = oracle.judge(X, invalid_Y, extract_answer(fit))
        assert (verdict.status, verdict.rule) == ("fail", rule)


def test_judge_validates_its_arguments(data):
    with pytest.raises(TypeError, match="gama"):
        oracle.judge(*data, None, gama=1)
    with pytest.raises(tascs_ref.InvalidOption, match="dtype"):
        oracle.judge(*data, None, dtype="float16")
    with pytest.raises(tascs_ref.InvalidOption, match="function"):
        oracle.judge_step("graph", data[1], answer=[])
    with pytest.raises(tascs_ref.TooLarge):
        oracle.judge(*data, None, stages=101)


def test_wrong_choice_reports_both_covariates_and_the_margin(data):
    X, y = data[0], data[1][:, 0]
    choice = tascs_ref.select_features(X, y).steps[0].choice
    verdict = oracle.judge(X, y, fit_with_selection(X, y, [[choice.runner_up]]))
    assert verdict.message.startswith("Stage 1, response 0, step 1 (rule 2.2): the method selects")
    assert f"covariate {choice.candidate} " in verdict.expected
    assert f"covariate {choice.runner_up}," in verdict.found
    assert verdict.margin == pytest.approx(choice.margin)


def test_wrong_stop_reports_the_change_in_ebic(data):
    X, y = data[0], data[1][:, 0]
    steps = tascs_ref.select_features(X, y).steps
    proposed = [step.choice.candidate for step in steps]
    for support, step, expected in (proposed, -1, "stops at"), (proposed[:-2], -2, "selects"):
        verdict = oracle.judge(X, y, extract_answer(fit_with_selection(X, y, [support])))
        assert (verdict.rule, verdict.expected[: len(expected)]) == ("2.4", expected)
        assert verdict.margin == pytest.approx(steps[step].ebic_after - steps[step].ebic_before)
        assert "an answer with `stages` would show" in verdict.message


def test_wrong_graph_reports_the_step(data):
    steps = tascs_ref.fit(*data, stages=1).graph.path.steps
    verdict = oracle.judge(*data, fit_with_selection(*data, edges=[], stages=1), stages=1)
    assert verdict.message.startswith("Stage 1, graph, step 1 (rule 4.5)")
    assert verdict.margin == pytest.approx(steps[0].ebic_after - steps[0].ebic_before)
    swapped = [steps[0].choice.runner_up]
    verdict = oracle.judge(*data, fit_with_selection(*data, edges=swapped, stages=1), stages=1)
    assert (verdict.rule, verdict.margin) == ("4.4", pytest.approx(steps[0].choice.margin))


def test_order_is_checked_only_if_stages_are_reported(data):
    fit = tascs_ref.fit(*data, stages=1)
    for overrides in {"supports": [s[::-1] for s in fit.supports]}, {"edges": fit.edges[::-1]}:
        answer = extract_answer(fit, **overrides)
        assert oracle.judge(*data, answer, stages=1)
        verdict = oracle.judge(*data, answer | {"stages": [answer]}, stages=1)
        assert verdict.causes == ("`stages` is wrong, or out of order, and the final answer right",)


@pytest.mark.parametrize(
    ("field", "rule"), [("coef", "3"), ("intercept", "0.3"), ("precision", "5")]
)
def test_wrong_number_reports_its_field_and_rule(data, field, rule):
    fit = tascs_ref.fit(*data)
    correct = getattr(fit, field)
    close = oracle.judge(*data, extract_answer(fit, **{field: correct * (1 + 2e-16)}))
    assert close.ok
    assert 0 < close.ratio < 1
    for incorrect in correct * (1 + 1e-8), correct * np.nan:
        verdict = oracle.judge(*data, extract_answer(fit, **{field: incorrect}))
        assert (verdict.status, verdict.rule) == ("fail", rule)
        assert verdict.message.startswith(f"`{field}[")
        assert verdict.ratio > 1


def test_tolerance_grows_with_the_condition_number():
    a, b, c, *_ = create_orthogonal_columns(20)
    for gap, passes in (1, False), (1e-4, True):
        X, y = np.column_stack([a, a + gap * b]), a + 3 * b + 0.1 * c
        fit = tascs_ref.fit(X, y)
        assert oracle.judge(X, y, extract_answer(fit, coef=fit.coef * (1 + 1e-10))).ok == passes


@pytest.mark.parametrize(
    ("mutant", "options", "cause"),
    [
        ("indices from 1", {}, "indices count from 1, not 0"),
        ("coefficients transposed", {}, "`coef` is transposed"),
        ("S divided by n - 1", {}, "S is divided by n - 1, not n"),
        ("the intercept is the mean", {}, "`intercept` is not ȳ - x̄'β, and the rest is right"),
        (
            "float32 throughout",
            {},
            "lost precision, as from float32 or an iteration that stops early",
        ),
        ("γ instead of 2γ", {"gamma": 6.0}, "the answer is right for half the γ"),
        ("always binomial", {"gamma": 3.0}, "the answer is right for penalty='binomial'"),
    ],
)
def test_common_mistake_is_diagnosed(data, mutant, options, cause):
    fit = build_port(*MUTANTS[mutant]).fit
    if mutant == "indices from 1":
        fit = build_port(*MUTANTS[mutant], '"edges": edges}', '"edges": np.add(edges, 1)}').fit
    verdict = oracle.judge(*data, fit(*data, **DEFAULTS | options), **options)
    assert cause in verdict.causes
    assert cause in str(verdict)


def test_wrong_array_conventions_are_diagnosed(data):
    fit = tascs_ref.fit(*data)
    for overrides, message in [
        ({"precision": np.linalg.inv(fit.precision)}, "the covariance"),
        ({"coef": fit.coef * data[0].std(axis=0)[:, None]}, "the scaled covariates"),
        ({"coef": fit.coef.T.reshape(fit.coef.shape)}, "column-major"),
    ]:
        (cause,) = oracle.judge(*data, extract_answer(fit, **overrides)).causes
        assert message in cause


def test_steps_after_a_tie_are_checked_on_the_same_branch():
    a, b, c, d, e, *_ = create_orthogonal_columns(20)
    X, Y = np.column_stack([a, b, c]), np.column_stack([a + b + 0.3 * d, 2 * c + b + 0.3 * e])
    options = DEFAULTS | {"max_features": 1}
    port_answer = hide_stages(build_port(*CORRECT_PORTS["last of a tie"]).fit)(X, Y, **options)
    reference_fit = tascs_ref.fit(X, Y, **options)
    assert list(reference_fit.edges) != port_answer["edges"]
    assert oracle.judge(X, Y, port_answer, **options)
    assert oracle.judge(X, Y, port_answer, strict=True, **options).status == "fail"
    mixed = fit_with_selection(X, Y, port_answer["supports"], reference_fit.edges)
    assert oracle.judge(X, Y, extract_answer(mixed), **options).rule == "4.5"


def test_duplicate_covariates_do_not_exhaust_the_budget():
    X, Y = Recipe(60, 10, 12, effects=5, signal=3).build()
    X = np.repeat(X, 3, axis=1)
    port = hide_stages(build_port(*CORRECT_PORTS["last of a tie"]).fit)
    answer = port(X, Y, **DEFAULTS)
    assert oracle.judge(X, Y, answer, budget=1000)
    answer["supports"][11].pop()
    assert oracle.judge(X, Y, answer, budget=1000).status == "fail"
    assert oracle.judge(X, Y, ValueError(), budget=1000).status == "fail"


def test_exceeded_budget_is_undecided_unless_another_check_fails():
    *columns, e = create_orthogonal_columns(64)[:9]
    X, y = np.column_stack(columns), sum(columns) + 0.1 * e
    assert oracle.judge(X, y, extract_answer(tascs_ref.fit(X, y)), budget=0)
    truncated = extract_answer(fit_with_selection(X, y, [range(7)]))
    assert oracle.judge(X, y, truncated).status == "fail"
    verdict = oracle.judge(X, y, truncated, budget=50)
    assert (verdict.status, verdict.ok, verdict.wrong) == ("undecided", False, False)
    assert oracle.judge(X, y, truncated | {"intercept": [1.0]}, budget=50).rule == "0.3"


def test_large_rounding_error_makes_a_distant_answer_undecided(data):
    X, Y = data[0] + 1e7, data[1]
    empty = extract_answer(fit_with_selection(X, Y, [[]] * 4))
    assert oracle.judge(X, Y, empty).status == "fail"
    assert oracle.judge(X, Y, extract_answer(tascs_ref.fit(X, Y)), dtype="float32")
    doubled = extract_answer(fit := tascs_ref.fit(X, Y), precision=2 * fit.precision)
    assert oracle.judge(X, Y, doubled, dtype="float32").status == "undecided"
    assert oracle.judge(data[0] * 1e30, Y, empty, dtype="float32").status == "undecided"


def test_exactness_is_judged():
    X, Y = Recipe(30, 6, 3, exact=1, signal=3).build()
    fit = tascs_ref.fit(X, Y)
    for j, value in (0, 1e30), (1, np.inf):
        precision = fit.precision.copy()
        precision[j, j] = value
        assert oracle.judge(X, Y, extract_answer(fit, precision=precision)).rule == "3"
    assert oracle.judge(X, Y, extract_answer(fit, edges=[(0, 1), (1, 2)])).rule == "3"


def test_each_step_function_is_judged(data):
    X, Y = data
    fit = tascs_ref.fit(X, Y, stages=1)
    Z, edges = Y - fit.predict(X), fit.edges
    for function, arguments, options, corrupt, rule in [
        ("ebic", (3.5, 40, 12, 2), {"penalty": "binomial"}, lambda a: a + 1e-10, "1"),
        ("select_features", (X, Y[:, 0]), {"gamma": 1}, lambda a: a.selected[::-1], "2.2"),
        ("select_graph", (Z,), {"gamma": 1}, lambda a: a.edges[::-1], "4.4"),
        ("estimate_precision", (Z, edges), {}, lambda a: a * (1 + 1e-7), "5"),
        ("conditional_targets", (Y, Z, edges), {}, lambda a: a + 1e-10, "7"),
    ]:
        correct = getattr(tascs_ref, function)(*arguments, **options)
        assert oracle.judge_step(function, *arguments, answer=correct, **options)
        assert (
            oracle.judge_step(function, *arguments, answer=corrupt(correct), **options).rule == rule
        )
        assert oracle.judge_step(function, *arguments, answer=ValueError(), **options).wrong
    assert oracle.judge_step("ebic", 0.0, 4, 1, 0, answer=-np.inf)
    assert oracle.judge_step("conditional_targets", Y[1:], Z, edges, answer=ValueError())
    duplicated = Z[:, [0, 0]]
    assert oracle.judge_step("select_graph", duplicated, answer=ValueError())
    assert oracle.judge_step("estimate_precision", duplicated, [(0, 1)], answer=ValueError())
    assert oracle.judge_step("estimate_precision", duplicated, [(0, 1)], answer=np.eye(2)).wrong
    assert oracle.judge_step("select_graph", Z * [1, 0, 0, 0], answer=[(0, 1)]).rule == "4"
