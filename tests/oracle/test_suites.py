"""The cases themselves: stable, decisive, certified, and exportable."""

import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle.candidates import call_candidate
from tascs_ref.oracle.suites import _build_fit_cases
from tascs_ref.problems import Recipe
from tests.oracle.mutants import MUTANTS
from tests.oracle.variants import CORRECT_PORTS, build_port


def test_ids_are_unique_and_the_same_for_both_dtypes():
    ids = [case.id for case in oracle.cases("full")]
    assert len(set(ids)) == len(ids)
    assert {case.id for case in oracle.cases("quick")} < set(ids)
    fits = (
        [c.id for c in oracle.cases("quick", dtype, ["fit"])] for dtype in ("float64", "float32")
    )
    assert next(fits) == next(fits)


def test_every_released_id_exists(stored):
    assert set((stored / "quick-ids.txt").read_text().split()) <= {c.id for c in oracle.cases()}


def test_recipe_rejects_an_unknown_design():
    with pytest.raises(tascs_ref.InvalidOption, match="design must be"):
        Recipe(9, 4, 2, design="colinear")


def test_vectors_of_custom_cases(tmp_path):
    X, Y = Recipe(12, 3, 1).build()
    custom_case = oracle.Case.of("own", "", "fit", X.tolist(), Y[:, 0])
    assert (
        oracle.write_vectors(
            tmp_path, [custom_case, oracle.Case.of("bad", "", "fit", X, Y, stages=0)]
        )
        == 2
    )
    assert oracle.check(tascs_ref, [oracle.load_case(tmp_path / "own.json")])
    for id in "OWN", "index", "../outside":
        with pytest.raises(tascs_ref.InvalidOption, match="duplicate, reserved, or outside"):
            oracle.write_vectors(tmp_path / "more", [custom_case, replace(custom_case, id=id)])


def test_cases_are_deterministic():
    for cached, rebuilt in zip(
        _build_fit_cases("quick", "float64"),
        _build_fit_cases.__wrapped__("quick", "float64"),
        strict=True,
    ):
        np.testing.assert_equal(dict(cached.data), dict(rebuilt.data))


@pytest.fixture(params=[30, pytest.param(1, marks=pytest.mark.slow)])
def vectors(request, tmp_path):
    """Export a sample of the small cases, or all. The 50-digit implementation is slow."""
    cases = [
        case
        for case in oracle.cases()
        if sum(map(np.size, case.data.values())) < 300 or case.matches("*duplicated*")
    ]
    required_patterns = (
        "*margin/default/stage-1-*stop-?",
        "random/duplicated-chain-1",
        "ebic/20-100-7-*",
    )
    sample = {*cases[:: request.param], *(c for c in cases if c.matches(*required_patterns))}
    oracle.write_vectors(tmp_path, [case for case in cases if case in sample])
    return tmp_path


def satisfies_vector(vector, answer):
    """Judge by a vector alone, as the docs describe for a user without Python."""
    expected = vector["expected"]
    if isinstance(answer, Exception):
        return isinstance(answer, ValueError) and expected["may_refuse"]

    def is_equal(actual, expected_value, tolerance):
        if tolerance is None:
            return json.loads(json.dumps(sorted(actual))) == expected_value
        actual, expected_value = np.array(actual, float), np.array(expected_value, float)
        with np.errstate(invalid="ignore"):
            return np.all(
                (actual == expected_value)
                | (abs(actual - expected_value) <= np.array(tolerance, float))
            )

    def is_accepted(expected_value, tolerance):
        if vector["function"] != "fit":
            return is_equal(answer, expected_value, tolerance)
        selected = list(map(sorted, answer["supports"])) == expected_value["supports"]
        fields = ("edges", "coef", "intercept", "precision")
        return selected and all(
            is_equal(answer[f], expected_value[f], tolerance.get(f)) for f in fields
        )

    return any(is_accepted(option["answer"], option["tolerance"]) for option in expected["accept"])


@pytest.mark.filterwarnings("ignore::RuntimeWarning:variant")
def test_vectors_are_certified_valid_and_discriminating(vectors):
    """They are certified, follow their schema, and separate a correct port from a mutant."""
    index = json.loads((vectors / "index.json").read_text())
    assert set(index["left_out"].values()) == {"ties allow too many answers to list"}
    assert all("duplicated" in id for id in index["left_out"])
    validator = jsonschema.Draft202012Validator(json.loads((vectors / "schema.json").read_text()))
    correct_port, mutant = (
        vars(build_port(*CORRECT_PORTS["last of a tie"])),
        vars(build_port(*MUTANTS["auto γ with 2"])),
    )
    uncertified, detected = set(), set()

    for name in index["files"]:
        text = (vectors / name).read_text()
        vector = json.loads(text, parse_constant=pytest.fail)
        if len(text) < 3000:
            validator.validate(vector)
        case = oracle.load_case(vectors / name)
        assert satisfies_vector(vector, call_candidate(correct_port, case)), name
        if case.function not in detected and not satisfies_vector(
            vector, call_candidate(mutant, case)
        ):
            detected.add(case.function)
        if case.function == "fit" and not vector["expected"]["certified"]:
            uncertified.add(case.id)
    assert detected == {"fit", "ebic", "select_features", "select_graph"}
    assert not uncertified
    assert not validator.is_valid(vector | {"version": 2})
    with pytest.raises(tascs_ref.InvalidOption, match="already exists"):
        oracle.write_vectors(vectors)


def test_case_round_trips(tmp_path):
    ids = (
        "refuse/nan-in-x",
        "margin/binomial/stage-1-covariate-a",
        "refuse/gamma-inf",
        "refuse/no-covariates",
        "estimate_precision/ring",
    )
    for index, case in enumerate(c for c in oracle.cases() if c.id in ids):
        oracle.save_case(case, path := tmp_path / f"{index}.json")
        np.testing.assert_equal(vars(oracle.load_case(path)), vars(replace(case, fit_only=False)))
    assert index == 4


@pytest.mark.parametrize(
    ("id", "expected"), [("margin/a", True), ("select_graph/margin/a", True), ("tie/a", False)]
)
def test_file_without_the_marginal_key_takes_it_from_the_id(stored, tmp_path, id, expected):
    document = json.loads((stored / "case-v1.json").read_text()) | {"id": id}
    (path := tmp_path / "case.json").write_text(json.dumps(document))
    assert oracle.load_case(path).marginal is expected
    path.write_text(json.dumps(document | {"marginal": not expected}))
    assert oracle.load_case(path).marginal is not expected


@pytest.mark.parametrize("name", ["case-v1.json", "vector-v1.json"])
def test_stored_files_of_every_version_still_open(stored, name):
    assert oracle.check(tascs_ref, [oracle.load_case(stored / name)]).ok


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "version"),
        ('"Y"', '"Z"', "requires the data X, Y"),
        ('"X":[[', '"X":[[1,', "not a case"),
        ("{", "", "not JSON"),
    ],
)
def test_corrupt_case_file_raises(stored, tmp_path, old, new, message):
    (path := tmp_path / "case.json").write_text(
        (stored / "case-v1.json").read_text().replace(old, new)
    )
    with pytest.raises(tascs_ref.InvalidData, match=message):
        oracle.load_case(path)
