import errno
import io
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tascs_ref
from tascs_ref.analysis.export import FILE_NAMES
from tascs_ref.analysis.resampling import prediction_error, stability

UNSAFE_NAMES = ["=1+1", "<script>alert(1)</script>", "[red]$\\x$ & 名\x1b"]


@pytest.fixture
def input_frames(run, data_with_edge):
    ids = pd.Index([f"s{i}" for i in range(60)], name="sample")
    X, Y = (
        pd.DataFrame(data_with_edge[0], ids, list("abcdefgh")),
        pd.DataFrame(data_with_edge[1], ids, UNSAFE_NAMES),
    )
    X.to_csv("X.csv")
    Y[::-1].to_csv("Y.csv")
    return X, Y


def test_version_option_prints_package_version(run):
    result = run("--version")
    assert (result.code, result.text) == (0, f"tascs-ref {tascs_ref.__version__}\n")


def test_demo_fits_and_verifies_nutrimouse(run):
    result = run("demo")
    assert result.code == 0
    assert all(
        expected in result.text for expected in ("48 effects, 10 edges", "C18.1n.9", "Verified.")
    )


def test_fit_writes_all_files_and_escapes_names(run, input_frames):
    result, fit = run("fit", "X.csv", "Y.csv", "--out", "out"), tascs_ref.fit(*input_frames)
    assert (result.code, "\x1b" in result.text, "[red]" in result.text) == (0, False, True)
    assert {path.name for path in Path("out").iterdir()} == set(FILE_NAMES)

    coef = pd.read_csv("out/coef.csv", index_col=0)
    assert (list(coef.index), list(coef)) == (list("abcdefgh"), ["'=1+1", *UNSAFE_NAMES[1:]])
    assert_allclose(coef, fit.coef)
    assert_allclose(pd.read_csv("out/precision.csv", index_col=0), fit.precision)
    assert_allclose(pd.read_csv("out/intercept.csv")["intercept"], fit.intercept)
    assert_allclose(pd.read_csv("out/edges.csv")["partial_correlation"], fit.partial_correlations)
    assert len(pd.read_csv("out/effects.csv")) == sum(map(len, fit.supports))
    assert nx.read_graphml("out/network.graphml").nodes["response:1"]["name"] == UNSAFE_NAMES[1]
    svg_texts = ElementTree.parse("out/network.svg").findall(".//{*}text")
    assert set(UNSAFE_NAMES[:2]) <= {element.text for element in svg_texts}
    evidence = tascs_ref.fit_with_evidence(*input_frames).to_frames()
    for name in "effects", "edges", "responses":
        assert_allclose(
            pd.read_csv(f"out/{name}.csv").iloc[:, -1], getattr(evidence, name).iloc[:, -1]
        )
    assert tascs_ref.load("out").summary() == fit.summary()

    html = Path("out/report.html").read_text()
    assert ("<script" in html, "&lt;script&gt;" in html, "Verified." in html) == (False, True, True)
    for topic in "Chance:", "Stability:", "Prediction:":
        assert topic in result.text
        assert html.index(topic) < html.index("<h2")
    assert not re.search(r'(src|href)="[^#d]', html)
    assert "already exists" in run("fit", "X.csv", "Y.csv", "--out", "out").text
    assert run("judge", "X.csv", "Y.csv", "out/fit.json").code == 0


def test_layout_options_give_the_same_fit(run, input_frames):
    X, Y = input_frames
    X.join(Y).to_csv("all.csv")
    X.T.to_csv("Xt.csv")
    Y.T.to_csv("Yt.csv")

    def run_fit(*arguments):
        return run("fit", *arguments, "--resamples", 0).text.partition("TASCs fit")[2]

    expected = run_fit("X.csv", "Y.csv")
    assert "Partial correlation" in expected
    assert run_fit("all.csv", "--responses", "=1+1,<*", "--responses", UNSAFE_NAMES[2]) == expected
    assert run_fit("Xt.csv", "Yt.csv", "--transpose") == expected
    assert run_fit("Xt.csv", "Y.csv", "--transpose-x") == expected
    assert "2 responses on 5 covariates" in run_fit("X.csv", "Y.csv", "--top-x", 5, "--top-y", 2)


def test_predict_matches_columns_by_name_or_position(run, input_frames):
    X, Y = input_frames
    (fit := tascs_ref.fit(X, Y)).save("fit.json")
    X.iloc[:2, ::-1].assign(extra=1.5).to_csv("new.csv")
    predicted = pd.read_csv(io.StringIO(run("predict", ".", "new.csv").text), index_col=0)
    assert list(predicted.index) == ["s0", "s1"]
    assert_allclose(predicted, fit.predict(X[:2]))

    X.to_csv("no_header.csv", header=False, index=False)
    assert "by position" in run("predict", "fit.json", "no_header.csv", "--out", "p.csv").text
    assert_allclose(pd.read_csv("p.csv"), fit.predict(X))
    assert "not adjusted" in run("predict", "fit.json", "X.csv", "--adjust", "a").text
    assert "already exists" in run("predict", "fit.json", "X.csv", "--out", "X.csv").text
    assert "the label 'b' is missing" in run("predict", "fit.json", "Y.csv").text


def test_predict_rejects_ambiguous_columns_and_blank_rows(run, input_frames):
    X, Y = input_frames
    numbered = X.set_axis([f"x{i}" for i in range(8)], axis=1)
    tascs_ref.fit(numbered, Y).save("all.json")
    (subset_fit := tascs_ref.fit(numbered[["x1", "x4"]], Y)).save("subset.json")

    X.to_csv("no_header.csv", header=False, index=False)
    assert "the column 'x1' is ambiguous" in run("predict", "subset.json", "no_header.csv").text
    run("predict", "subset.json", "no_header.csv", "--no-header", "--out", "p.csv")
    assert_allclose(pd.read_csv("p.csv"), subset_fit.predict(numbered))
    numbered.rename(columns={"x4": "X4"}).to_csv("typo.csv")
    assert "the label 'x4' is missing" in run("predict", "all.json", "typo.csv").text
    numbered.reindex(["s0", "absent", "s1", "s2"]).to_csv("blank_row.csv", index=False)
    assert "row 3: this row is blank" in run("predict", "all.json", "blank_row.csv").text


@pytest.mark.slow
def test_adjusted_and_transformed_fit_in_every_command(run, input_frames):
    X, Y = input_frames
    W = pd.DataFrame({"batch": list("uvw") * 20}, X.index)
    Y = np.exp(Y.add(5 * (W["batch"] == "v"), axis=0))
    X.join(W).to_csv("X.csv")
    Y.to_csv("Y.csv")
    arguments = "X.csv", "Y.csv", "--adjust", "batch", "--transform", "log", "--gamma", 2
    options = {"adjust": W, "transform": "log", "gamma": 2}
    fit = tascs_ref.fit(X, Y, **options)

    result = run("fit", *arguments, "--resamples", 2, "--out", "out")
    assert (result.code, "Adjusted for batch (3 levels): rank 2" in result.text) == (0, True)
    assert "adjustment and intercept by OLS" in Path("out/report.html").read_text()
    assert_allclose(pd.read_csv("out/intercept.csv")[["batch=v", "batch=w"]], fit.adjustment.coef.T)
    W.to_csv(adjustment_path := Path("samples.csv").absolute())
    X.to_csv("plain.csv")
    run("fit", "plain.csv", "Y.csv", "--adjust", adjustment_path, "--resamples=0", "--out", "file")
    assert str(adjustment_path) not in Path("file/report.html").read_text()
    assert tascs_ref.load("file").adjustment.variables == fit.adjustment.variables
    assert "log transform" in run("verify", *arguments, "--witness-limit", 0).text
    run("stability", *arguments, "--repeats", 2, "--workers", 1, "--out", "out")
    expected = prediction_error(X, Y, 2, **options).responses["r2"]
    assert_allclose(pd.read_csv("out/prediction_error.csv")["r2"], expected)

    X[["e", "b"]].join(W).to_csv("new.csv")
    Y.iloc[::-1, ::-1].to_csv("observed.csv")
    text = run("predict", "out", "new.csv", "observed.csv", "--out", "p.csv").text
    assert_allclose(pd.read_csv("p.csv", index_col=0), fit.predict(X, W))
    scores = [float(line.split()[-1]) for line in text.splitlines()[2:5]]
    assert_allclose(scores, fit.score(X, Y, W), atol=0.005)
    assert "\x1b" not in text + run("predict", "out", "new.csv", "observed.csv").text


def test_resampling_follows_groups_seed_and_the_off_switch(run, input_frames):
    X, _ = input_frames
    X.assign(subject=[f"m{i // 3}" for i in range(60)]).to_csv("subjects.csv")
    for options in ["--groups", "subject"], ["--id-column=sample", "--id-column=subject"]:
        text = run("fit", "subjects.csv", "Y.csv", *options, "--resamples", 2, "--seed", 7).text
        assert "2 subsamples, each 80% of the 20 groups (seed 7)" in text
    text = run("fit", "X.csv", "Y.csv", "--resamples", 0).text
    assert ("Stage 2" in text, "Chance" in text, "%" in text) == (True, False, False)


def test_network_without_covariates_omits_effects(run, input_frames):
    text = run("fit", "Y.csv", "--resamples", 2, "--out", "out", "--no-verify").text
    for output in text, Path("out/report.html").read_text():
        assert "3 responses with no covariates" in output
        assert "1 of 1 edge selected again" in output
        assert not re.search("Chance|Prediction|Selected covariates|Coefficients", output)


def test_unwritable_output_directory_is_refused_before_reading(run, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(os, "mkdir", raise_permission_error)  # A mode does not restrict root.
    result = run("fit", "missing.csv", "missing.csv", "--out", "a/b")
    assert (result.code, "a/b is not writable: Permission denied" in result.text) == (2, True)


def test_verify_reports_success(run, input_frames):
    text = run("verify", "X.csv", "Y.csv", "--refit", "gls").text
    assert ("Rows matched by id" in text, "Verified." in text) == (True, True)


def test_stability_files_match_python_api(run, input_frames):
    result = run("stability", "X.csv", "Y.csv", "--repeats", 5, "--workers", 1, "--out", "s")
    assert (result.code, "Rows matched by id" in result.text) == (0, True)
    frequencies = stability(*input_frames, 5)
    expected = {
        "effect_frequencies": frequencies.effects,
        "edge_frequencies": frequencies.edges,
        "prediction_error": prediction_error(*input_frames, 5).responses,
    }
    for name, frame in expected.items():
        written = pd.read_csv(f"s/{name}.csv")
        assert_allclose(written.select_dtypes("number"), frame.select_dtypes("number"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["X.csv", "Y.csv", "--responses", "a"], "either a Y file or --responses"),
        (["X.csv", "missing.csv"], "cannot read missing.csv"),
        (["X.csv", "Y.csv", "--id-column", "Sample"], "no file has the column 'Sample'"),
        (["X.csv", "Y.csv", "--id-column=sample", "--id-column=typo"], "the column 'typo'"),
        (["X.csv", "."], "cannot read ."),
        (["X.csv", "Y.csv", "--gamma", "high"], "gamma must be"),
        (["X.csv", "Y.csv", "--out", "X.csv"], "is a file"),
        (["missing.csv", "Y.csv", "--out", "X.csv/a/b"], "X.csv is a file"),
        (["X.csv", "Y.csv", "--transform", "log"], "needs positive responses"),
    ],
)
def test_invalid_input_exits_with_code_2(run, input_frames, arguments, message):
    result = run("fit", *arguments)
    assert (result.code, message in result.text) == (2, True)


def test_cli_import_does_not_load_slow_libraries():
    script = "import sys, tascs_ref.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"pandas", "scipy.linalg", "matplotlib", "pydantic", "hypothesis", "joblib"}
