"""The text of `Fit.summary`, `Fit.flags` and `Fit.explain`."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import tascs_ref
from tascs_ref import InvalidOption
from tascs_ref.core import criterion
from tascs_ref.oracle.suites.factories import create_orthogonal_columns


def test_summary_lists_every_effect_and_edge(nutrimouse):
    X, Y = nutrimouse
    result = tascs_ref.fit(X, Y)
    lines = result.summary().splitlines()
    assert lines[0] == "TASCs fit of 21 responses on 120 covariates, 40 samples"
    for j, support in enumerate(result.supports):
        row = next(line for line in lines if line.startswith(Y.columns[j] + " "))
        assert all(f"{X.columns[i]} ({result.coef[i, j]:+.3g})" in row for i in support)
    omega = result.precision
    for j, k in result.edges:
        rho = -omega[j, k] / np.sqrt(omega[j, j] * omega[k, k])
        assert [Y.columns[j], Y.columns[k], f"{rho:+.3f}"] in [line.split() for line in lines]


def test_text_never_contains_a_names_escape_sequence(base):
    X, Y = (pd.DataFrame(A).add_prefix("\x1b[2J\x9b") for A in base)
    X.iloc[:, 0], X.iloc[:, 7], Y.iloc[:, 2] = 1, X.iloc[:, 4], X.iloc[:, 1]
    fit = tascs_ref.fit_with_evidence(X, Y, adjust=X.iloc[:, [3]], resamples=0)
    texts = [fit.summary(), repr(fit), fit.explain(0, 0), fit.explain(0, 4), *fit.flags]
    assert all("\\x1b[2J" in text and not {"\x1b", "\x9b"} & set(text) for text in texts)


def test_fit_is_immutable_and_equals_its_last_stage(data_with_edge):
    result = tascs_ref.fit(*data_with_edge, stages=3)
    assert len(result.stages) == 3
    assert result.coef is result.stages[-1].coef
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.coef = None
    with pytest.raises(ValueError, match="read-only"):
        result.precision[0, 0] = 1


def test_explain_describes_each_outcome(data_with_edge):
    X, Y = data_with_edge
    X[:, 7], X[:, 0] = 3 * X[:, 1], 1
    result = tascs_ref.fit(X, Y, gamma=1)
    selected = result.explain("y1", "x4")
    step = result.paths[1].steps[0]
    assert selected.startswith(f"x4 was selected for y1, with coefficient {result.coef[4, 1]:+.4g}")
    assert "Stage 2 (given the residuals of y0): it had the largest score" in selected
    assert f"lowered EBIC from {step.ebic_before:.2f} to {step.ebic_after:.2f}" in selected
    assert "won a tie with x7" in result.explain(0, 1)
    assert "it tied with x1, whose index is lower" in result.explain(0, 7)
    assert "it is constant" in result.explain(0, 0)

    last = result.paths[1].steps[-1].choice
    assert "at step 2, but did not lower EBIC" in result.explain(1, last.candidate)
    explanations = [result.explain(1, i).splitlines()[-1] for i in range(1, 8)]
    assert any(f"behind x{last.candidate}" in explanation for explanation in explanations)
    assert any("At no step was it first or second" in explanation for explanation in explanations)
    assert "because the cap was reached" in tascs_ref.fit(X, Y, max_features=0).explain(0, 1)
    assert "because the fit was perfect" in tascs_ref.fit(X, X[:, 1]).explain(0, 4)


@pytest.mark.parametrize("keys", [("y9", 0), (0, "gene"), (3, 0), (0, -1), (0, 1.0)])
def test_explain_raises_for_unknown_name_or_invalid_index(base, keys):
    has_name = any(isinstance(key, str) for key in keys)
    with pytest.raises(
        InvalidOption, match="is missing" if has_name else "must be a unique name or an index"
    ):
        tascs_ref.fit(*base).explain(*keys)


def test_summary_and_explanation_match_expected_text():
    a, b, c, d, e, *_ = create_orthogonal_columns(12)
    X = np.column_stack([a, b, c + 0.2 * a, 0 * a])
    Y = np.column_stack([4 * a + 2 * b + d + 0.1 * c, 3 * c + d + 0.3 * e, 2 * b])
    result = tascs_ref.fit(X, Y, gamma=0.5, max_features=2)
    assert result.summary().startswith("""\
TASCs fit of 3 responses on 4 covariates, 12 samples
gamma=0.5, penalty=linear, stages=2, refit=ols, max_features=2, intercept=True
Stage 1: 4 effects, 1 edge
Stage 2: 5 effects, 1 edge

Response  Stopped by   Covariates in order of entry (coefficient)
-----------------------------------------------------------------
y0        cap          x0 (+4), x1 (+2)
y1        cap          x2 (+3), x0 (-0.6)
y2        perfect fit  x1 (+2)

Response  Linked to  Partial correlation
----------------------------------------
y0        y1         +0.953

Note, stage 1, y0: the path reached the cap before EBIC stopped it.
Note, stage 1, y2: the path ended in a perfect fit.
Note, stage 1, y2: exact (no error variance), so left out of the graph.
Note, stage 2, y0, y1: the path reached the cap before EBIC stopped it.
""")
    assert result.explain(0, 2).splitlines()[1] == (
        "Stage 1: it was never the candidate. At step 2 it was 95.10% behind x1. "
        "The path ended with 2 covariates, because the cap was reached."
    )
    longer = tascs_ref.fit(np.column_stack([a, b, c, e]), 4 * a + 2 * b + d + 0.1 * c)
    assert "because x2 came next but did not lower EBIC" in longer.explain(0, 3)


def test_graph_caps_are_flagged_and_perfect_fit_needs_no_ebic_decrease(monkeypatch):
    monkeypatch.setattr(criterion.Criterion, "compute_penalty", lambda self, k: 0.0)
    Y = np.random.default_rng(0).normal(size=(7, 6))
    assert tascs_ref.fit(np.ones((7, 1)), Y, stages=1).flags == (
        "Note, stage 1, y0, y1, y2, y3, y4, y5: the path for the graph's scale reached the cap.",
        "Note, stage 1: the graph reached the cap of n/2 neighbours.",
    )
    monkeypatch.setattr(criterion.Criterion, "__call__", lambda self, rss, k: 0 * rss)
    assert "as it made the fit perfect" in tascs_ref.fit(Y, Y[:, 0]).explain(0, 0)


def test_selecting_every_covariate_is_not_flagged_as_a_cap(base):
    X, Y = base
    fit = tascs_ref.fit(X[:, [1, 4]], Y[:, 0])
    assert (fit.paths[0].stop, fit.flags) == (tascs_ref.Stop.CAP, ())
