"""What every competitor accepts, returns and refuses."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from tascs_ref import InvalidData, InvalidOption, TooLarge
from tascs_ref.competitors import METHODS, amcr, check_installed, dml, mrce, solver
from tests.conftest import base_data

NO_ABESS = pytest.mark.skipif(find_spec("abess") is None, reason="requires the extra `bench`")
every_method = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[NO_ABESS] * (name == "abess")) for name in METHODS]
)


@every_method
def test_effects_and_edge_are_found_beside_constant_and_duplicate_covariates(name, data_with_edge):
    X, Y = data_with_edge
    X, Y = np.column_stack([X + 3, np.full(60, 14.62), X[:, 7]]), Y + 10
    ids = [f"s{i}" for i in range(60)]
    estimate = METHODS[name](pd.DataFrame(X, ids), pd.DataFrame(Y, ids)[::-1])
    expected = np.zeros((10, 3))
    expected[[1, 4, 4], [0, 0, 1]] = 2, -1.5, 2
    np.testing.assert_allclose(estimate.coef, expected, atol=0.3)
    assert not estimate.coef[8].any()
    np.testing.assert_allclose((Y - X @ estimate.coef).mean(axis=0), estimate.intercept)
    if name not in ("abess", "mrce"):  # Prediction error, which tunes MRCE, hardly depends on Ω.
        assert (0, 1) in estimate.edges


@pytest.mark.slow
@every_method
@pytest.mark.parametrize("shape", [(10, 1, 1), (20, 100, 2), (20, 19, 2), (12, 3, 14)])
def test_pure_noise_of_any_shape_gives_finite_estimates(name, shape):
    (n, p, q), rng = shape, np.random.default_rng(0)
    estimate = METHODS[name](rng.normal(size=(n, p)), rng.normal(size=(n, q)))
    assert estimate.coef.shape == (p, q)
    assert np.isfinite(estimate.coef).all()
    assert name == "abess" or np.linalg.eigvalsh(estimate.precision).min() > 0


@every_method
def test_invalid_data_is_refused(name, base):
    X, Y = base
    with pytest.raises(InvalidData, match="response 'y1' is constant"):
        METHODS[name](X, Y * [1, 0, 1] + 3)
    with pytest.raises(InvalidData, match="9 rows; cross-validation needs at least 10"):
        METHODS[name](X[:9], Y[:9])
    with pytest.raises(InvalidData, match="the value nan at row 0"):
        METHODS[name](X * np.nan, Y)


@pytest.mark.parametrize("method", [mrce, dml, amcr])
@pytest.mark.parametrize("keyword", ["precision_penalty", "coef_penalty"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "0.1", True, [0.1]])
def test_invalid_penalty_is_refused(method, keyword, value, base):
    with pytest.raises(InvalidOption, match=f"{keyword} must be None or a finite number"):
        method(*base, **{keyword: value})


@pytest.mark.parametrize("method", [mrce, dml, amcr])
def test_response_without_noise_is_refused(method, base):
    X, Y = base
    Y[:, 1] = base_data(noise=0)[1][:, 0]
    with pytest.raises(InvalidData, match=r"fit response 1 .* perfectly"):
        method(X, Y)


def test_unbounded_objective_is_refused(base):
    X, Y = base
    with pytest.raises(InvalidData, match=r"perfectly.*larger coef_penalty"):
        mrce(X[:9], Y[:9], precision_penalty=0.1, coef_penalty=1e-3)
    with pytest.raises(InvalidData, match="larger penalties"):
        mrce(X, Y[:, [0, 0]], precision_penalty=0, coef_penalty=0.1)


def test_response_that_varies_in_one_fold_is_refused(base):
    X, Y = base
    Y[:, 2] = np.arange(60) == 7
    with pytest.raises(InvalidData, match=r"response 2 .* constant outside one fold"):
        mrce(X, Y)


def test_failure_of_the_graphical_lasso_is_a_refusal(base, monkeypatch):
    def raise_error(*arguments):
        raise FloatingPointError

    monkeypatch.setattr("sklearn.covariance.GraphicalLassoCV.fit", raise_error)
    with pytest.raises(InvalidData, match="nearly dependent residuals"):
        METHODS["lasso"](*base)


def test_too_many_nonzeros_are_refused(base, monkeypatch):
    monkeypatch.setattr(solver, "MAX_ACTIVE_COUNT", 10)
    with pytest.raises(TooLarge, match="more than 10 nonzero"):
        mrce(*base, precision_penalty=0.1, coef_penalty=0)


@pytest.mark.parametrize(
    ("name", "extra"),
    [("dml", "sklearn"), ("amcr", "sklearn"), ("lasso", "sklearn"), ("abess", "bench")],
)
def test_missing_extra_is_named(name, extra, base, monkeypatch):
    for module in "sklearn", "abess":
        monkeypatch.setitem(sys.modules, module, None)
    for call in lambda: check_installed(name), lambda: METHODS[name](*base):
        with pytest.raises(InvalidOption, match=f"extra `{extra}`"):
            call()


@pytest.mark.slow
def test_import_and_mrce_need_no_extra():
    program = (
        "import sys; sys.modules.update(sklearn=None, abess=None)\n"
        "from tascs_ref import competitors, datasets\n"
        "competitors.mrce(*datasets.nutrimouse(), precision_penalty=1, coef_penalty=1)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
