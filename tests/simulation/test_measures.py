"""Metrics and conditions, on cases with closed-form values."""

import math

import numpy as np
import pytest

from tascs_ref import InvalidData
from tascs_ref.oracle.suites.factories import create_orthogonal_columns
from tascs_ref.simulation import Design, assumptions, conditions, score


def test_scores_match_closed_forms():
    sample = Design("II", p=10, q=3, p0=2).draw()
    truth = score(sample, sample)
    assert (truth["exact"], truth["graph_exact"], truth["prediction_error"]) == (1, 1, 1)

    coef = sample.coef.copy()
    null_index = next(i for i in range(9) if not coef[i : i + 2, 0].any())
    coef[null_index : null_index + 2, 0] = 1
    precision = np.eye(3) + np.eye(3)[::-1]
    actual = score({"coef": coef, "intercept": [0, 0, 3], "precision": precision}, sample)
    assert (actual["pdr"], actual["fdr"], actual["wrong"], actual["exact"]) == (1, 0.25, 2, 0)
    assert (actual["graph_pdr"], actual["graph_fdr"], actual["graph_wrong"]) == (0, 1, 3)
    assert actual["coef_error"] == 2
    assert actual["prediction_error"] == pytest.approx(1 + (1 + 1 + 2 * 0.5 + 9) / 3)

    empty = score({"coef": 0 * coef}, sample)
    assert (empty["pdr"], empty["fdr"], "graph_pdr" in empty) == (0, 0, False)
    assert empty["prediction_error"] == pytest.approx(1 / (1 - 0.8))
    for invalid_estimate in {"coef": coef.T}, {"coef": coef * np.nan}, {}:
        with pytest.raises(InvalidData, match="`coef`"):
            score(invalid_estimate, sample)


@pytest.mark.parametrize("a", [0.2, 0.6])
def test_conditions_match_closed_forms(a):
    x0, x1, w, *others = create_orthogonal_columns(20)
    X = np.column_stack([x0, 10 * x1, a * (x0 + x1) + math.sqrt(1 - 2 * a**2) * w, *others[:3]])
    actual = conditions(X, np.array([[0] * 6, [1, 0.1, 0, 0, 0, 0]]).T)
    assert actual.a2_margin.value == pytest.approx(1 - 2 * a)
    assert (actual.a3.value, actual.a3.response) == (pytest.approx(1), 1)
    assert actual.c_n.value == pytest.approx(math.sqrt(20) / math.log(6))
    residual_variance = 1 - a**2 / (1 - a**2)  # Of x1, given x0 and the false covariate.
    assert actual.a4.value == pytest.approx(20 * residual_variance / (2 * math.log(6)))
    assert ("A2 fails" if a > 0.5 else "A2 holds") in str(actual)
    assert "a bound" not in str(actual)


@pytest.mark.parametrize("seed", range(5))
def test_conditions_above_subset_limit_are_labelled_upper_bounds(monkeypatch, seed):
    sample = Design("IV", n=30, p=10, q=2).draw(seed)
    exact = conditions(sample.X, sample.coef)
    monkeypatch.setattr(assumptions, "MAX_SUBSETS", 1)
    bound = conditions(sample.X, sample.coef)
    assert bound.a2_margin.value >= exact.a2_margin.value - 1e-12
    assert bound.a4.value >= exact.a4.value - 1e-12
    assert str(bound).count("(a bound)") == 2


@pytest.mark.parametrize(
    ("p", "coef", "message"),
    [(1, [1], "at least 2 columns"), (3, [1, 1], "2 rows but X has 3"), (2, [0, 0], "nonzero")],
)
def test_conditions_reject_invalid_input(p, coef, message):
    with pytest.raises(InvalidData, match=message):
        conditions(np.eye(5, p), coef)
