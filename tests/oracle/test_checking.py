"""Reports, known failures, shrinking, fuzzing and the pytest line."""

import itertools
import json
import subprocess
import sys
import weakref
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle import fuzzing
from tascs_ref.oracle.case import LazyData
from tascs_ref.oracle.failures import save_failures
from tascs_ref.oracle.formats import encode_case
from tascs_ref.problems import Recipe
from tests.oracle.mutants import MUTANTS
from tests.oracle.variants import CORRECT_PORTS, build_port

PLAIN_CASES = oracle.cases(functions=["fit"])[:6]


def fit_skipping_gls(X, Y, **options):
    if options["refit"] == "gls":
        raise NotImplementedError("no GLS yet")
    return tascs_ref.fit(X, Y, **options)


def fit_ignoring_gls(X, Y, **options):
    return tascs_ref.fit(X, Y, **options | {"refit": "ols"})


def test_report_lists_skipped_cases():
    report = oracle.check(fit_skipping_gls, PLAIN_CASES)
    assert report.ok
    assert [result.case.id for result in report.skipped] == ["plain/gls"]
    assert "Skipped (no GLS yet): plain/gls" in str(report)
    assert report.headline() == "PASS on fit: pass 5, skipped 1."


def test_only_skips_and_refusals_are_undecided():
    def validate_only(X, Y, **options):
        raise ValueError if len(X) < 4 else NotImplementedError

    report = oracle.check(validate_only)
    assert (report.ok, report.outcome) == (False, "undecided")
    assert ElementTree.fromstring(report.to_junit()).get("errors") == "1"
    assert not oracle.check(tascs_ref.fit, [])


def test_partial_port_is_checked_on_its_functions():
    report = oracle.check({"ebic": tascs_ref.ebic})
    assert report.headline() == "PASS on ebic: pass 36."
    with pytest.raises(tascs_ref.InvalidOption, match="none of fit"):
        oracle.check(json)


def test_known_failures_do_not_fail_the_suite(tmp_path):
    assert not oracle.check(fit_ignoring_gls, PLAIN_CASES)
    (path := tmp_path / "known").write_text("\ufeff# Why\r\n*/gls # not yet\r\nplain/default\n")
    report = oracle.check(fit_ignoring_gls, PLAIN_CASES, known_failures=path)
    assert report.headline() == "PASS on fit: pass 5, known failure 1."
    assert "Listed as known failures, but pass: plain/default" in str(report)
    assert not oracle.check(lambda *_, **__: 0, PLAIN_CASES, known_failures={"*": "everything"})


def test_pytest_and_the_report_agree_on_whether_anything_passed():
    def refuse_all(X, Y, **options):
        raise ValueError

    refusal_cases = [case for case in oracle.cases() if case.id == "refuse/three-rows"]
    arguments = {"suite": PLAIN_CASES[:1] + refusal_cases, "known_failures": {"plain/*": "not yet"}}
    assert oracle.check(refuse_all, **arguments).outcome == "undecided"
    with pytest.raises(pytest.fail.Exception, match="No answer passed"):
        oracle.as_pytest(refuse_all, **arguments)(None)
    assert oracle.check(refuse_all, refusal_cases)
    oracle.as_pytest(refuse_all, refusal_cases)(None)


def test_inapplicable_correction_does_not_hide_other_causes():
    X, Y = Recipe(40, 6, 3).build()
    fit = tascs_ref.fit(X, Y, gamma=3)
    answer = {name: getattr(fit, name) for name in ("supports", "coef", "intercept")}
    answer |= {"edges": set(fit.edges), "precision": fit.precision * 39 / 40}
    assert oracle.judge(X, Y, answer, gamma=3).causes == ("S is divided by n - 1, not n",)
    assert "the answer is right for half the γ" in oracle.judge(X, Y, fit, gamma=6).causes


def test_shrinking_a_crash_keeps_the_arguments_valid():
    def select_graph(Z, **options):
        if len(Z) < 4 or Z.shape[1] >= 3:
            raise KeyError
        return []

    case = oracle.Case.of("mine", "", "select_graph", Recipe(20, 2, 5).build()[1].tolist())
    assert oracle.shrink({"select_graph": select_graph}, case).case.data["Z"].shape == (4, 3)


def test_reports_escape_markup_and_control_characters():
    def exit_with_markup(X, Y, **options):
        if options["stages"] == 1:
            sys.exit("<b>\x1b\x00&")
        return fit_ignoring_gls(X, Y, **options)

    report = oracle.check(exit_with_markup, PLAIN_CASES)
    suite = ElementTree.fromstring(report.to_junit())
    assert [suite.get(total) for total in ("tests", "failures", "errors")] == ["6", "1", "1"]
    assert suite.find("*/error").get("message") == r"Crashed. SystemExit: <b>\x1b\x00&"
    saved = json.loads(report.to_json())
    assert (saved["version"], saved["outcome"], saved["results"][1]["status"]) == (
        1,
        "fail",
        "fail",
    )


@pytest.mark.parametrize(
    ("function", "name", "max_size"),
    [
        ("fit", "no absolute value", 20),
        pytest.param("fit", "adds the neighbours' part", 120, marks=pytest.mark.slow),
        ("select_graph", "an edge is one coefficient", 20),
        ("conditional_targets", "ξ fits y", 20),
    ],
)
def test_shrunk_failure_fails_at_the_same_rule(function, name, max_size):
    candidate = {function: getattr(build_port(*MUTANTS[name]), function)}
    failure = oracle.check(candidate, oracle.cases(functions=candidate)[:4]).failures[0]
    shrunk = oracle.shrink(candidate, failure.case, seconds=600)
    assert shrunk.verdict.rule == failure.verdict.rule
    assert sum(getattr(A, "size", 0) for A in shrunk.case.data.values()) <= max_size
    assert oracle.check(tascs_ref, [shrunk.case])


@pytest.mark.filterwarnings("ignore::RuntimeWarning:variant")
@pytest.mark.slow
def test_fuzzing_finds_a_bug_and_its_seed_reproduces_it():
    fit = build_port(*MUTANTS["no absolute value"]).fit
    first, second, other = (oracle.fuzz(fit, 600, seed=s).failures[0].case for s in (1, 1, 2))
    assert first.data["Y"].size <= 20
    assert encode_case(first) == encode_case(second) != encode_case(other)
    assert oracle.check(tascs_ref, [first, other])


@pytest.mark.slow
def test_fuzzing_passes_a_correct_port(monkeypatch):
    monkeypatch.setattr(fuzzing, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    report = oracle.fuzz(build_port(*CORRECT_PORTS["svd"]).fit, 30)
    assert report.ok
    assert len({result.case.id for result in report.results}) == len(report.results) > 20


def test_fuzzing_honours_fail_on_skip():
    (failure,) = oracle.fuzz(fit_skipping_gls, 600, fail_on_skip=True).failures
    assert (failure.label, failure.case.options["refit"]) == ("skipped", "gls")


def test_offered_function_that_only_skips_is_undecided():
    def skip_all(*_, **__):
        raise NotImplementedError

    cases = [*PLAIN_CASES, *oracle.cases(functions=["ebic"])]
    candidate = {"fit": skip_all, "ebic": tascs_ref.ebic}
    report = oracle.check(candidate, cases)
    assert report.outcome == "undecided"
    assert "No answer passed for fit" in str(report)
    assert b"No answer passed for fit" in report.to_junit()
    with pytest.raises(pytest.fail.Exception, match="No answer passed for fit"):
        oracle.as_pytest(candidate, cases)(None)
    assert oracle.check({"ebic": tascs_ref.ebic}, cases)


def test_fail_on_skip_fails_a_skip_unless_it_is_a_known_failure():
    arguments = {"candidate": fit_skipping_gls, "suite": PLAIN_CASES, "fail_on_skip": True}
    (failure,) = oracle.check(**arguments).failures
    assert failure.case.id == "plain/gls"
    with pytest.raises(pytest.fail.Exception, match="no GLS yet"):
        oracle.as_pytest(**arguments)(failure.case)
    assert oracle.check(**arguments, known_failures={"*/gls": "not yet"})


@pytest.mark.parametrize("name", ["X", "Y"])
def test_writing_into_an_argument_fails_and_leaves_the_case_intact(name):
    def mutate_input(X, Y, **options):
        answer = tascs_ref.fit(X, Y, **options)
        {"X": X, "Y": Y}[name][-1, -1] += 1e-9
        return answer

    content = encode_case(PLAIN_CASES[0])
    (failure,) = oracle.check(mutate_input, PLAIN_CASES[:1]).failures
    assert str(failure.verdict) == f"Fail. The candidate wrote into its argument {name}."
    assert encode_case(PLAIN_CASES[0]) == content


def test_sorting_the_edges_in_place_fails():
    def estimate_precision(Z, edges):
        edges.sort()
        return tascs_ref.estimate_precision(Z, edges)

    Z, candidate = Recipe(20, 1, 3).build()[1], {"estimate_precision": estimate_precision}
    edge_lists = [(0, 1), (1, 2)], [(1, 2), (0, 1)]
    cases = [oracle.Case.of("", "", "estimate_precision", Z, edges) for edges in edge_lists]
    assert [result.label for result in oracle.check(candidate, cases).results] == ["pass", "fail"]


def compute_targets_by_normal_equations(Y, Z, edges):
    targets = Y.copy()
    for j in range(Y.shape[1]):
        A = Z[:, [a + b - j for a, b in edges if j in (a, b)]]
        targets[:, j] -= A @ np.linalg.solve(A.T @ A, A.T @ Z[:, j])
    return targets


def test_shrinking_does_not_make_neighbours_collinear():
    def raise_on_two_edges(Y, Z, edges):
        return Y[99] if len(edges) == 2 else tascs_ref.conditional_targets(Y, Z, edges)

    Z = np.arange(1.0, 9)[:, None] + 1e-4 * Recipe(8, 1, 3).build()[1]
    case = oracle.Case.of("", "", "conditional_targets", Z, Z, [(1, 2), (0, 1)])
    shrunk = oracle.shrink({"conditional_targets": raise_on_two_edges}, case).case
    assert shrunk.data["Z"].shape == (4, 3)
    assert oracle.check({"conditional_targets": compute_targets_by_normal_equations}, [shrunk])


def test_stored_case_with_collinear_neighbours_is_left_out(stored):
    case = oracle.load_case(stored / "shrunk-to-invalid.json")
    report = oracle.check({"conditional_targets": compute_targets_by_normal_equations}, [case])
    assert (report.failures, list(report.left_out)) == ([], [case.id])


def test_large_failure_is_neither_shrunk_nor_saved(tmp_path):
    case = oracle.Case.of("large", "", "fit", np.zeros((3, 400_000)), np.zeros(3))
    report = oracle.check(lambda *_, **__: 0, [case])
    (failure,) = save_failures(tascs_ref, report, tmp_path)
    assert "1,200,003 entries" in failure.reason
    assert (failure.path, list(tmp_path.iterdir())) == (None, [])


@pytest.mark.slow
def test_as_pytest_runs_under_pytest(tmp_path):
    (tmp_path / "test_port.py").write_text("""
import tascs_ref
from tascs_ref import oracle

def port(X, Y, **options):
    if options["stages"] == 5:
        raise NotImplementedError
    return tascs_ref.fit(X, Y, **options | {"refit": "ols", "intercept": True})

test_tascs = oracle.as_pytest(port, known_failures={"*/gls": "not yet"})
""")
    command = [sys.executable, "-m", "pytest", "-q", "-k", "plain/ or answered"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "FAILED test_port.py::test_tascs[plain/no-intercept]" in output
    assert "1 failed, 4 passed, 1 skipped" in output
    assert "1 xfailed" in output


def test_report_does_not_keep_the_data_of_lazy_cases():
    references = []

    def build_data(seed):
        X, Y = Recipe(20, 4, 2, seed).build()
        references.append(weakref.ref(X))
        return X, Y

    cases = [replace(PLAIN_CASES[0], data=LazyData(partial(build_data, s))) for s in range(4)]
    report = oracle.check(tascs_ref.fit, cases)
    assert (report.ok, len(references)) == (True, 4)
    assert [reference() is None for reference in references] == [True, True, True, False]


def test_schema_describes_dense_and_sparse_answers(tmp_path):
    oracle.write_vectors(tmp_path, [])
    definitions = json.loads((tmp_path / "schema.json").read_text())["$defs"]
    validator = jsonschema.Draft202012Validator(
        {"$defs": definitions, "$ref": "#/$defs/CandidateAnswer"}
    )
    answer = {"supports": [[0]], "edges": [], "coef": [[2.0]], "intercept": [0]}
    assert validator.is_valid(answer | {"precision": {"entries": [[0, 0, "Infinity"]]}})
    assert not validator.is_valid(answer | {"precision": {"entries": [[0, 1.5]]}})
