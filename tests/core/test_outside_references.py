"""Comparisons with scikit-learn's `orthogonal_mp` and NIST's certified regressions."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

import tascs_ref
from tascs_ref.problems import Recipe

NIST_DIRECTORY = Path(__file__).parent.parent / "data" / "nist"


@pytest.mark.parametrize("design", ["gaussian", "correlated"])
@pytest.mark.parametrize("seed", range(5))
def test_path_matches_orthogonal_matching_pursuit(design, seed):
    X, Y = Recipe(80, 200, 1, seed, design, effects=6).build()
    path = tascs_ref.select_features(X, Y, gamma=0, max_features=15)
    X, y = (X - X.mean(axis=0)) / np.linalg.norm(X - X.mean(axis=0), axis=0), Y[:, 0] - Y.mean()
    assert len(path.steps) >= 4
    expected_path = orthogonal_mp(X, y, n_nonzero_coefs=len(path.steps), return_path=True)
    for k, (step, coef) in enumerate(zip(path.steps, expected_path.T, strict=True)):
        assert set(np.flatnonzero(coef)) == {*path.selected[:k], step.choice.candidate}
        assert step.rss_after == pytest.approx(np.sum((y - X @ coef) ** 2), rel=1e-10)


@pytest.mark.parametrize(
    "data_directory", sorted(NIST_DIRECTORY.glob("*/")), ids=lambda path: path.name
)
def test_least_squares_matches_the_certified_values(data_directory):
    """The tolerance is the usual least-squares bound, ε(κ + κ²‖r‖/‖Xβ‖), on scaled columns."""
    X, y = (
        np.loadtxt(data_directory / f, delimiter=",", skiprows=1, ndmin=2)
        for f in ("X.csv", "Y.csv")
    )
    certified = json.loads((data_directory / "certified.json").read_text())
    intercept, expected = certified["intercept"], np.array(certified["coefficients"])
    if len(y) < 4:  # NoInt2. Stacking the rows twice changes neither β nor RSS/n.
        X, y = np.tile(X, (2, 1)), np.tile(y, (2, 1))
    result = tascs_ref.fit(
        X, y, intercept=intercept, feature_selector=lambda X, *_: [range(X.shape[1])]
    )

    design = np.column_stack([np.ones((len(X), int(intercept))), X])
    norms = np.linalg.norm(design, axis=0)
    kappa, coef_norm = np.linalg.cond(design / norms), np.linalg.norm(expected * norms)
    rss = certified["residual_sum_of_squares"] * len(X) / certified["n"]
    actual = np.concatenate([result.intercept[: int(intercept)], result.coef[:, 0]])
    # NIST prints 15 digits.
    bound = 5e-15 * coef_norm + 2.2e-16 * (kappa * coef_norm + kappa**2 * np.sqrt(rss))
    assert np.linalg.norm((actual - expected) * norms) <= bound
    # Each coefficient has six digits, apart from the ε‖row of (A'A)⁻¹‖‖r‖ that rounding A causes.
    # On Wampler5, that term alone exceeds 1e-6 for most orders of the rows.
    inverse = np.linalg.pinv(design / norms, rtol=0)
    residual_term = 2.2e-16 * np.linalg.norm(inverse @ inverse.T, axis=1) * np.sqrt(rss) / norms
    assert np.all(np.abs(actual - expected) <= 1e-6 * np.abs(expected) + residual_term)
    error = abs(np.sqrt(len(X) / result.precision[0, 0]) - np.sqrt(rss))
    assert error <= 5e-15 * coef_norm
    assert (result.exact == (0,)) == (rss == 0)
