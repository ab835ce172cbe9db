import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tascs_ref.simulation import Design

SMALL_DESIGN = ["--n", 30, "--p", 12, "--q", 3]


def test_simulate_writes_exact_sample_and_does_not_overwrite(run):
    result = run("simulate", "--out", "sim", "--type", "II", *SMALL_DESIGN, "--seed", 5)
    assert "A2 margin" in result.text
    sample = Design("II", 30, 12, 3).draw(5)
    assert_array_equal(np.loadtxt("sim/X.csv", delimiter=",", skiprows=1), sample.X)
    assert json.loads(Path("sim/truth.json").read_text())["edges"] == [[0, 1], [1, 2]]
    assert "already exists" in run("simulate", "--out", "sim").text
    assert run("fit", "sim/X.csv", "sim/Y.csv").code == 0


@pytest.mark.slow
def test_study_resumes_and_replays(run, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("ridge.py").write_text("def fit(X, Y, by):\n    return {'coef': X.T @ Y / by}")
    study = ["study", *SMALL_DESIGN, "--h", ".5,0.9", "--method", "tascs,gamma=1", "--workers", 1]
    assert run(*study, "--out", "out", "--replications", 2).code == 0
    assert run(*study, "--out", "out", "--replications", 3, "--method", "ridge:fit,by=99").code == 0
    assert len(Path("out/checkpoint.jsonl").read_text().splitlines()) == 1 + 2 * 2 * 3
    assert set(pd.read_csv("out/summary.csv")["replications"]) == {3}
    records = pd.read_csv("out/replications.csv")
    expected = records.query("h == 0.9 and replication == 2")["coef_error"].iloc[0]
    assert f"{expected:.10f}"[:-1] in run(*study, "--replay", 2).text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--n", "many"], "n must be"),
        (["--method", "tascs,gama=1"], "gama"),
        (["--method", "a:b"], "No module"),
        (["--method", "mrc"], "expected tascs, mrce"),
        (["--method", "tascs,gamma=-1"], "gamma must be"),
        (["--baseline", "mrce"], "--baseline must be one of"),
        (["--design", "a:b", "--n", 9], "--n does not apply"),
    ],
)
def test_invalid_argument_exits_with_code_2(run, arguments, message):
    result = run("study", *arguments)
    assert (result.code, message in result.text) == (2, True)


def test_study_does_not_replace_the_tables_of_another_study(run):
    study = ["study", *SMALL_DESIGN, "--workers", 1, "--out", "out", "--replications"]
    assert run(*study, 2, "--method", "tascs", "--method", "tascs,gamma=1").code == 0
    files = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert files[Path("out/plots.pdf")].startswith(b"%PDF")
    assert b"differences from tascs " in files[Path("out/differences.tex")]
    for other_study in [2, "--method", "tascs"], [1], [2, "--h", 0.5]:
        assert "pass --force" in run(*study, *other_study).text
    assert files == {path: path.read_bytes() for path in Path("out").iterdir()}


@pytest.mark.slow
def test_study_takes_functions_and_competitors(run, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("ideas.py").write_text(
        "from tascs_ref.simulation import Design\n"
        "def draw(rng, n): return Design(n=n, p=5, q=2)(rng)\n"
        "def size(estimate, sample): return len(sample.X)"
    )
    mrce = "mrce,coef_penalty=0.1,precision_penalty=0.1"
    study = ["study", "--workers", 1, "--replications", 2, "--out", "out"]
    study += ["--metric", "ideas:size", "--method", "tascs", "--method", mrce, "--baseline", mrce]
    assert run(*study, "--design", "ideas:draw,n=20").code == 0
    assert run(*study, "--design", "ideas:draw,n=30", "--force").code == 0
    assert pd.read_csv("out/table.csv")[["size", "failed"]].values.tolist() == [[30, 0]] * 2
    assert list(pd.read_csv("out/differences.csv")["method"]) == ["tascs"]


def test_missing_extra_is_reported_before_the_study_starts(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "abess", None)
    result = run("study", "--method", "abess", "--out", "out")
    assert (result.code, "extra `bench`" in result.text, Path("out").exists()) == (2, True, False)


def test_study_in_which_everything_failed_exits_with_code_1(run):
    study = ["study", *SMALL_DESIGN, "--workers", 1, "--replications", 2, "--out", "out"]
    result = run(*study, "--method", "operator:matmul")
    assert (result.code, "First failure of operator:matmul" in result.text) == (1, True)
