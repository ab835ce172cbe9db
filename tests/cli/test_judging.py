import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tascs_ref
from tascs_ref.cli import judging
from tascs_ref.files.as_json import encode_json
from tascs_ref.problems import Recipe
from tests.oracle.factories import extract_answer

HANDSHAKE = '{"protocol": 1, "functions": ["fit"]}'
PASS_REPORT = b'{"format": "tascs-ref report", "outcome": "pass"}'
PORT = """
import tascs_ref

def fit(X, Y, **options):
    print("debug output on stdout")
    return tascs_ref.fit(X, Y, **options | {"intercept": True})
"""


def test_reference_passes_over_the_protocol(run):
    patterns = ["refuse/*", "*/perfect/*", "perfect/*", "ebic/*"]
    result = run("check", "--python", "tascs_ref", "--strict", *(f"--only={p}" for p in patterns))
    assert result.code == 0
    assert "PASS on fit, ebic, select_features" in result.text


@pytest.mark.slow
def test_failure_is_shrunk_saved_reported_and_replayed(run):
    Path("port.py").write_text(PORT)
    command = ["check", "--python", "port:fit", "--only", "plain/*"]
    result = run(*command, "--junit", "out/junit.xml", "--json", "report.json")
    assert result.code == 1
    assert "the answer is right for intercept=True" in result.text
    assert json.loads(Path("report.json").read_text())["outcome"] == "fail"
    assert 'failures="1"' in Path("out/junit.xml").read_text()

    replay = shlex.split(result.text.partition("Replay it with: tascs-ref")[2].splitlines()[0])
    assert run(*replay).code == 1
    assert run(*replay[:-1], "tascs_ref:fit").code == 0
    Path("known.txt").write_text("plain/no-intercept  # not yet")
    assert run(*command, "--known-failures", "known.txt", "--json", "report.json").code == 0


def test_only_an_earlier_report_is_overwritten(run):
    Path("pom.xml").write_text(pom := '<?xml version="1.0"?>\n<project/>')
    command = ["check", "--python", "tascs_ref:fit", "--only", "plain/default", "--junit"]
    assert [run(*command, name).code for name in ("pom.xml", "j.xml", "j.xml")] == [2, 0, 0]
    assert Path("pom.xml").read_text() == pom


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("signal_name", "setup_source"),
    [("SIGTERM", "pass"), ("SIGHUP", f"print({HANDSHAKE!r}, flush=True); input()")],
)
def test_signal_terminates_the_candidate_and_leaves_no_report(tmp_path, signal_name, setup_source):
    (report := tmp_path / "report.json").write_bytes(PASS_REPORT)
    signal_number = getattr(signal, signal_name)
    os.mkfifo(pipe := tmp_path / "alive")
    wait_source = f"f = open({str(pipe)!r}, 'w'); time.sleep(20); f.write('alive')"
    script = f"import time; input(); {setup_source}; {wait_source}"
    command = [sys.executable, "-m", "tascs_ref", "check", "--json", report]
    with (
        subprocess.Popen(
            [*command, "--", sys.executable, "-Sc", script],
            preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),  # Undoes nohup.
        ) as process,
        pipe.open() as reader,
    ):
        process.send_signal(signal_number)
        assert (process.wait(), reader.read(), report.exists()) == (128 + signal_number, "", False)


def test_failed_handshake_exits_with_code_1(run):
    result = run("check", "--junit", "j.xml", "--", sys.executable, "-c", "import no_such_module")
    assert result.code == 1
    assert "No module named" in result.text
    assert 'errors="1"' in Path("j.xml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either --python"),
        (["--", "no-such-program"], "no-such-program"),
        (["--python", "tascs_ref:fit", "--only", "nothing"], "no case id matches"),
        (["--python", "tascs_ref:fit", "--json", "data.csv"], "not an earlier report"),
        (["--python", "tascs_ref:fit", "--case", "data.csv"], "not JSON"),
        (["--python", "tascs_ref:fit", "--timeout", "0"], "timeout"),
        (["--no-such-option"], "No such option"),
        (["--suite", "none"], "Invalid value"),
        (["--python", "m", "--fuzz", "1", "--suite", "full"], "--suite cannot be combined"),
        (["--python", "m", "--fuzz", "1", "--only", "a"], "with --only"),
        (["--python", "m", "--fuzz", "1", "--gamma", "1"], "require --data"),
        (["--python", "m", "--seed", "1"], "requires --fuzz"),
        (["--python", "m", "--json", "earlier"], "use different paths"),
    ],
)
def test_usage_error_exits_with_code_2_and_leaves_no_report(run, arguments, message):
    Path("data.csv").write_text("a,b")
    Path("earlier").write_bytes(PASS_REPORT)
    result = run("check", "--junit", "earlier", *arguments)
    assert not Path("earlier").exists()
    assert (result.code, Path("data.csv").read_text()) == (2, "a,b")
    assert message in result.text


def test_judge_command_exit_codes(run):
    X, Y = Recipe(30, 6, 3, exact=1, signal=3).build()
    np.savetxt("X.csv", X, delimiter=",")
    np.save("Y.npy", Y)
    fit = tascs_ref.fit(X, Y, gamma=1)
    fields = ("supports", "edges", "coef", "intercept", "precision")
    Path("a.json").write_bytes(encode_json({name: getattr(fit, name) for name in fields}))
    Path("refusal.json").write_text('{"refused": "no"}')
    assert run("judge", "X.csv", "Y.npy", "a.json", "--gamma", "1").code == 0
    assert run("judge", "X.csv", "Y.npy", "a.json", "--max-features", "1").code == 1
    assert "refuses (no)" in run("judge", "X.csv", "Y.npy", "refusal.json").text


def test_judge_reads_an_npz_answer(run):
    X, Y = Recipe(30, 6, 3, exact=1, signal=3).build()
    np.save("X.npy", X)
    np.save("Y.npy", Y)
    fit = tascs_ref.fit(X, Y)
    supports = [[*support, *[-1] * (6 - len(support))] for support in fit.supports]
    answer = extract_answer(fit, supports=supports)
    np.savez("right.npz", **answer)
    np.savez_compressed("wrong.npz", **answer | {"coef": 2 * fit.coef})
    np.savez("pickled.npz", **answer | {"supports": np.array([[0], []], object)})
    Path("text.npz").write_text("text")
    names = "right", "wrong", "pickled", "text", "missing"
    assert [run("judge", "X.npy", "Y.npy", f"{name}.npz").code for name in names] == [0, 1, 2, 2, 2]


@pytest.mark.slow
def test_check_runs_a_candidate_on_files_with_the_method_options(run):
    Path("port.py").write_text(PORT)
    for name, matrix in zip("XY", Recipe(30, 6, 3).build(), strict=True):
        np.savetxt(f"{name}.csv", matrix, delimiter=",")
    command = ["check", "--python", "port:fit", "--no-save", "--data", "X.csv", "Y.csv"]
    result = run(*command, "--no-intercept")
    assert result.code == 1
    assert "the answer is right for intercept=True" in result.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "arguments", "code", "message"),
    [
        ("X[0] = 0", [], 1, "wrote into its argument X"),
        ("raise NotImplementedError", [], 3, "No answer passed for fit"),
        ("raise NotImplementedError", ["--fail-on-skip"], 1, "FAIL on fit: skipped"),
        (
            "return vars(fit).setdefault('first', tascs_ref.fit(X, Y, **options))",
            [],
            1,
            "earlier calls",
        ),
    ],
)
def test_faults_of_a_python_candidate(run, statement, arguments, code, message):
    Path("port.py").write_text(f"import tascs_ref\ndef fit(X, Y, **options):\n    {statement}")
    result = run(
        "check", "--python", "port:fit", "--only=plain/default", "--only=plain/gls", *arguments
    )
    assert result.code == code
    assert message in result.text


@pytest.mark.slow
def test_fuzzing_writes_no_file(tmp_path):
    command = [sys.executable, "-m", "tascs_ref", "check", "--fuzz=0.2", "--python=tascs_ref:fit"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


def test_progress_is_printed_to_a_log_during_a_long_case(run, monkeypatch):
    monkeypatch.setattr(judging, "PROGRESS_INTERVAL", 0.01)
    script = f"input(); print({HANDSHAKE!r}, flush=True); import time; time.sleep(0.5)"
    result = run("check", "--no-save", "--only", "plain/gls", "--", sys.executable, "-Sc", script)
    assert "Checking: 0/1" in result.text


def test_adjusted_fit_is_refused_and_not_failed(run, base):
    X, Y = base
    np.save("X.npy", X)
    np.save("Y.npy", Y)
    tascs_ref.fit(X, Y, adjust=X[:, :1]).save("fit.json")
    for arguments in [], ["--adjust", "x0"]:
        result = run("judge", "X.npy", "Y.npy", "fit.json", *arguments)
        assert (result.code, "outside the oracle's protocol" in result.text) == (2, True)
