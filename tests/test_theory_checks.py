"""The theory checks detect faults injected into the core, and report their results."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import tascs_ref
from tascs_ref.core import criterion, features, method
from tascs_ref.simulation import Design
from theory_checks import frequencies
from theory_checks.context import SIGNIFICANCE_LEVEL, BinomialCount, CheckContext
from theory_checks.report import encode_files
from theory_checks.runner import CHECK_PACKAGES, run_checks

ROOT = Path(__file__).parents[1]


def get_verdicts(*names):
    return {result.verdict for result in run_checks(names)}


@pytest.mark.slow
def test_missing_penalty_is_detected(monkeypatch):
    monkeypatch.setattr(criterion.Criterion, "compute_penalty", lambda self, k: 0.0)
    assert get_verdicts("lemma_s3", "displays") == {"SURPRISE"}


@pytest.mark.slow
def test_incorrect_score_is_detected(monkeypatch):
    choose = features.choose_largest
    monkeypatch.setattr(
        features, "choose_largest", lambda s: choose({i: s[i] * (i + 1) for i in s})
    )
    assert get_verdicts("displays", "sigma") == {"SURPRISE"}


def test_incorrect_sign_of_xi_is_detected(monkeypatch):
    compute_targets = method.compute_conditional_targets
    monkeypatch.setattr(
        method, "compute_conditional_targets", lambda Y, Z, e: 2 * Y - compute_targets(Y, Z, e)
    )
    assert get_verdicts("exact_laws", "sign") == {"SURPRISE"}


@pytest.mark.parametrize("check", [CheckContext.check_at_least, CheckContext.check_equal])
def test_error_probabilities_match_binomial_distribution(check):
    context = CheckContext(np.random.default_rng(0), full=False)
    for successes in range(61):
        check(context, "", BinomialCount(successes, 60), 0.7, control_probability=0.3)
    passed = np.array([finding.passed for finding in context.findings])
    assert (
        SIGNIFICANCE_LEVEL / 20
        < stats.binom.pmf(range(61), 60, 0.7)[~passed].sum()
        <= SIGNIFICANCE_LEVEL
    )
    assert context.findings[0].error_probability == pytest.approx(
        stats.binom.pmf(range(61), 60, 0.3)[passed].sum()
    )


def test_every_check_is_registered_and_documented():
    modules = {path.stem: path for path in ROOT.glob("theory_checks/*/[a-z]*.py")}
    assert set(modules) == set(CHECK_PACKAGES)
    for path in modules.values():
        assert all(
            f"\n{term}: " in path.read_text() for term in ("Claim", "Design", "Rule", "Control")
        )


def test_results_have_the_keys_of_version_1():
    files = encode_files(run_checks(["unbounded"]), seed=0, full=False)
    (check,) = json.loads(files["results.json"])["checks"]
    assert set(check["findings"][0]) == {"statement", "evidence", "stands", "should_stand", "risk"}
    assert set(check["points"][0]) == {"panel", "series", "n", "tally", "prediction"}


@pytest.mark.slow
def test_command_writes_report_and_preserves_full_report(tmp_path):
    def run_command(*names):
        command = [sys.executable, "-m", "theory_checks", *names, "--workers=1", "--out", tmp_path]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert run_command("unbounded", "square").returncode == 0
    checks = json.loads((tmp_path / "results.json").read_text())["checks"]
    assert [check["verdict"] for check in checks] == ["reproduced"] * 2
    assert "(unbounded.png)" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "unbounded.png").read_bytes().startswith(b"\x89PNG")
    assert "there is no check 'lemma_9'" in run_command("lemma_9").stderr

    report = json.loads((tmp_path / "results.json").read_text())
    (tmp_path / "results.json").write_text(json.dumps(report | {"full": True}))
    assert "already exists" in run_command("square").stderr


def test_frequency_counts_the_event_on_the_draws_of_the_design():
    (design,) = frequencies.iter_designs("theorem_1i", {"n": [60], "errors": ["t"], "df": [3]})
    (result,) = frequencies.measure_events([("theorem_1i", design)], 12, seed=1, workers=1)
    samples = [Design(n=60, p=120, q=4, errors="t", df=3).draw(1, r) for r in range(12)]
    fits = [tascs_ref.fit(s.X, s.Y, gamma=1, stages=1, intercept=False) for s in samples]
    pairs = zip(fits, samples, strict=True)
    expected = sum(np.array_equal(fit.coef != 0, sample.coef != 0) for fit, sample in pairs)
    assert 0 < expected < 12
    assert result.count == BinomialCount(expected, 12)
    assert result.describe_violations() == "errors are not normal"


@pytest.mark.parametrize("effects", ["even", "uneven", "none"])
def test_every_event_occurs_with_strong_effects_and_a_large_sample(effects):
    design = Design(n=3000, p=6, q=3, p0=2, precision=np.eye(3) / 4, effects=effects)
    results = frequencies.measure_events([(name, design) for name in frequencies.EVENTS], 1, 0, 1)
    assert [result.name for result in results if not result.count.successes] == []


@pytest.mark.parametrize(
    ("name", "message"), [("displays", "takes no design"), ("lemma_s3", "lower p or p0")]
)
def test_unsupported_frequency_raises(name, message):
    with pytest.raises(tascs_ref.Refusal, match=message):
        frequencies.measure_events([(name, Design())], 1, 0, 1)


@pytest.mark.slow
def test_command_gives_no_verdict_on_a_design_outside_the_hypotheses(tmp_path):
    options = ["--type=IV", "--errors=skewed", "--n=30,40", "--trials=5", "--workers=1"]
    command = [sys.executable, "-m", "theory_checks", "theorem_1i", *options, "--out", tmp_path]
    output = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    assert "0/5 (0.000 to 0.522)" in output
    assert "errors are not normal; Type IV violates A2" in output
    assert ("SURPRISE" in output, "consistent" in output) == (False, False)
    assert len((tmp_path / "frequencies.csv").read_text().splitlines()) == 3
