"""A benchmark reports a speed-up only for answers that passed, on data that cannot be cached."""

import json
import sys
from pathlib import Path

import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.oracle.benchmark import Row, Trial
from tascs_ref.problems import Recipe

SIZES = [(30, 20, 2), (40, 30, 3)]


def record_inputs(**keywords):
    inputs = []

    def fit(X, Y, **options):
        inputs.append(X.tobytes())
        return tascs_ref.fit(X, Y, **options)

    return oracle.bench(fit, SIZES, repeats=2, **keywords), inputs


def test_every_call_has_new_data_that_the_seed_reproduces():
    benchmark, inputs = record_inputs()
    assert (benchmark.outcome, len(set(inputs))) == ("pass", len(inputs))
    assert record_inputs(seed=benchmark.seed)[1] == inputs
    assert not set(record_inputs()[1]) & set(inputs)


@pytest.mark.parametrize(
    ("error", "status", "outcome"),
    [
        (None, "fail", "fail"),
        (KeyError, "crashed", "fail"),
        (NotImplementedError, "skipped", "undecided"),
    ],
)
def test_one_bad_answer_removes_the_speed_up_of_its_size(error, status, outcome):
    row_counts = []

    def fit(X, Y, **options):
        row_counts.append(len(X))
        is_faulty = row_counts.count(40) == 2
        if is_faulty and error:
            raise error
        return tascs_ref.fit(X, Y + is_faulty, **options)

    benchmark = oracle.bench(fit, SIZES, seed=0, gamma=1)
    document = json.loads(benchmark.to_json())
    passed, failed = document["rows"]
    assert (document["outcome"], document["options"]["gamma"]) == (outcome, 1)
    assert passed["speed_up"] == passed["reference_seconds"] / passed["candidate_seconds"]
    assert (failed["status"], failed["speed_up"], failed["candidate_seconds"]) == (
        status,
        None,
        None,
    )
    assert benchmark.to_table()[2][2:] == ["-", status, "-"]
    assert benchmark.notes[0].startswith("Recipe(n=40")


def test_speed_up_is_a_ratio_of_medians_and_needs_an_answer():
    def create_row(rule=None, is_upper_bound=False):
        verdict = oracle.Verdict(oracle.Status.PASS, rule=rule)
        times = (6, 100), (9, 2), (1, 3)
        trials = (Trial(Recipe(*SIZES[0]), *pair, is_upper_bound, verdict) for pair in times)
        return Row(SIZES[0], tuple(trials))

    assert create_row().format_speed_up() == "2.00×"
    assert create_row(is_upper_bound=True).format_speed_up() == "≥ 2.00×"
    assert (create_row(rule="4.2").status, create_row(rule="4.2").speed_up) == ("refused", None)


@pytest.mark.parametrize(
    "keywords",
    [
        {"sizes": []},
        {"sizes": [(3, 1, 1)]},
        {"sizes": [(9, 9)]},
        {"sizes": [(10**6, 10**6, 1)]},
        {"repeats": 0},
        {"seed": -1},
        {"gamma": -1},
    ],
)
def test_invalid_arguments_are_refused(keywords):
    with pytest.raises(tascs_ref.Refusal):
        oracle.bench(tascs_ref.fit, **keywords)


@pytest.mark.slow
def test_command_writes_json_and_a_plot_that_a_failed_run_removes(run):
    command = ["bench", "--size", "30,20,2", "--out", "out"]
    result = run(*command, "--python", "tascs_ref:fit")
    document = json.loads(Path("out/bench.json").read_text())
    assert (result.code, document["rows"][0]["trials"][0]["is_upper_bound"]) == (0, False)
    assert f"--seed {document['seed']}" in result.text
    assert Path("out/bench.png").read_bytes().startswith(b"\x89PNG")
    assert run(*command, "--python", "tascs_ref:fit").code == 2
    assert run(*command, "--force", "--", sys.executable, "-Sc", "").code == 1
    assert list(Path("out").iterdir()) == []
