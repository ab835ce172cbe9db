"""The generators, against covariances and distributions transcribed from the supplement."""

import tracemalloc
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats

from tascs_ref import InvalidOption, Refusal, TooLarge
from tascs_ref.simulation import Design, grid, score
from tascs_ref.simulation.precisions import PrecisionPattern

SIGNIFICANCE_LEVEL = 1e-5
TYPES = ["I", "II", "III", "IV"]


def create_ar1_covariance(size):
    return linalg.toeplitz(0.5 ** np.arange(size))


def create_covariance(covariate_type, p, p0):
    A, base_count = create_ar1_covariance(p0 // 2), p0 // 2
    cross = np.tile(A.mean(axis=1)[:, None], p - base_count)
    return {
        "I": np.eye(p),
        "II": create_ar1_covariance(p),
        "III": linalg.block_diag(np.eye(p // 2), create_ar1_covariance(p - p // 2)),
        "IV": np.block([[A, cross], [cross.T, A.mean() + 0.08 * np.eye(p - base_count)]]),
    }[covariate_type]


def is_standard_normal(Z):
    """Test that rows are N(0, I): n·tr((S - I)²)/2 is χ², and the entries are normal."""
    n, p = Z.shape
    statistic = n * np.square(Z.T @ Z / n - np.eye(p)).sum() / 2
    normality_pvalue = stats.kstest(Z.ravel(), "norm").pvalue
    return min(stats.chi2.sf(statistic, p * (p + 1) / 2), normality_pvalue) > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("covariate_type", TYPES)
def test_covariates_have_specified_covariance_and_explain_fraction_h(covariate_type):
    sample, sigma = (
        Design(covariate_type, n=20_000, p=11, q=5, p0=7, h=0.6).draw(),
        create_covariance(covariate_type, 11, 7),
    )
    whitener = np.linalg.inv(np.linalg.cholesky(sigma)).T
    assert is_standard_normal(sample.X @ whitener)
    assert is_standard_normal(sample.X) == (covariate_type == "I")
    signal = np.diag(sample.coef.T @ sigma @ sample.coef)
    assert_allclose(signal / (signal + 1), 0.6, 1e-12)


def test_supports_have_specified_distribution():
    support_masks = {
        covariate_type: np.array(
            Design(covariate_type, 4, 11, 2000, 5, precision="identity").draw().coef.T != 0
        )
        for covariate_type in TYPES
    }
    assert all(
        set(support_masks[covariate_type].sum(axis=1)) == {5} for covariate_type in TYPES[:3]
    )

    def is_uniform(values, outcomes):
        return (
            set(values) == set(outcomes)
            and stats.chisquare(np.unique(values, return_counts=True)[1]).pvalue
            > SIGNIFICANCE_LEVEL
        )

    def is_contiguous(rows, length):
        return all(np.ptp(np.flatnonzero(row)) == length - 1 for row in rows)

    assert is_uniform(support_masks["I"].nonzero()[1], range(11))
    assert is_contiguous(support_masks["II"], 5)
    assert is_uniform(support_masks["II"].argmax(axis=1), range(7))
    independent_half, correlated_half = support_masks["III"][:, :5], support_masks["III"][:, 5:]
    assert set(independent_half.sum(axis=1)) == {2}
    assert is_contiguous(correlated_half, 3)
    assert is_uniform(correlated_half.argmax(axis=1), range(4))
    assert support_masks["IV"][:, :2].all()
    assert is_uniform(support_masks["IV"][:, 2:].sum(axis=1), [1, 2])
    assert is_uniform(support_masks["IV"][:, 2:].nonzero()[1], range(9))


def test_coefficients_have_specified_distribution():
    """With 20,000 entries, the smallest has z near 0, so it determines the scale of β."""
    beta = Design(n=100, p=20_000, q=1, p0=20_000).draw().coef[:, 0]
    min_magnitude = 4 * 100**-0.15
    z = np.abs(beta) / np.abs(beta).min() * min_magnitude - min_magnitude
    assert stats.binomtest((beta < 0).sum(), len(beta), 0.4).pvalue > SIGNIFICANCE_LEVEL
    assert stats.binomtest((z >= 0.1).sum(), len(z), 0.25).pvalue > SIGNIFICANCE_LEVEL
    assert stats.kstest(z, stats.halfnorm(scale=0.08693).cdf).pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("pattern", get_args(PrecisionPattern))
def test_errors_have_specified_precision(pattern):
    sample = Design(n=20_000, p=2, q=12, p0=1, precision=pattern, rho=0.7).draw()
    sigma = np.linalg.inv(sample.precision)
    assert is_standard_normal(
        (sample.Y - sample.X @ sample.coef) @ np.linalg.cholesky(sample.precision)
    )
    assert_allclose(sigma.diagonal(), 1)
    edges = {"identity": 0, "ar1": 11, "band": 21, "block": 21, "hub": 9, "scale-free": 11}
    if pattern != "random":
        assert len(sample.edges) == edges[pattern]
    if pattern in ("ar1", "block"):
        assert_allclose([sigma[edge] for edge in sample.edges], 0.7)
    assert_array_equal(Design(q=1, precision=pattern).draw().precision, [[1]])


def test_random_graphs_have_the_stated_degrees():
    random, tree = (Design(n=4, q=400, precision=name).draw() for name in ("random", "scale-free"))
    assert stats.binomtest(len(random.edges), 400 * 399 // 2, 2 / 399).pvalue > SIGNIFICANCE_LEVEL
    leaf_count = np.count_nonzero(np.bincount(np.ravel(tree.edges)) == 1)
    assert 0.59 < leaf_count / 400 < 0.75  # Two thirds, against a half for uniform attachment.


@pytest.mark.parametrize("covariate_type", TYPES)
def test_draw_allocates_no_p_by_p_matrix(covariate_type):
    Design(covariate_type).draw()
    tracemalloc.start()
    sample = Design(covariate_type, n=10, p=50_000, q=2).draw()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * sample.X.nbytes


@pytest.mark.parametrize(
    "invalid_fields",
    [{"type": "V"}, {"n": 3}, {"p0": 201}, {"h": 1}, {"rho": 1}, {"q": 2.5}, {"precision": "x"}],
)
def test_invalid_field_raises(invalid_fields):
    with pytest.raises(InvalidOption, match=f"{next(iter(invalid_fields))} must be"):
        Design(**invalid_fields)


def test_design_above_size_limit_raises():
    with pytest.raises(TooLarge):
        Design(n=10**6, p=10**6)


PINNED_SUMS = [
    # From release 0.2.0.
    ({"type": "I"}, 9.0314041102),
    ({"type": "II"}, -35.8955306199),
    ({"type": "III"}, -11.3736653129),
    ({"type": "IV"}, 15.3852910264),
    ({"precision": "identity"}, 4.5788830613),
    ({"precision": "band"}, 3.1730668984),
    ({"precision": "block"}, 6.7216464758),
    ({"precision": "hub"}, -15.7215610775),
    ({"precision": "random"}, -12.0845248348),
    ({"precision": "scale-free"}, -4.7153767850),
    # From release 0.3.0.
    ({"errors": "t"}, 6.8220064977),
    ({"errors": "skewed"}, 32.0248968170),
    ({"effects": "uneven"}, 0.9670037598),
    ({"effects": "none"}, -4.0705454455),
    ({"precision": np.eye(6) + 1}, 12.4603073559),
    ({"X": np.eye(10, 8)}, -4.0705454455),
]


@pytest.mark.parametrize(("fields", "expected"), PINNED_SUMS)
def test_draws_are_those_of_earlier_releases(fields, expected):
    """NumPy does not promise stable streams. A change would alter every published study."""
    assert Design(n=10, p=8, q=6, **fields).draw(1, 2).Y.sum() == pytest.approx(expected, abs=1e-9)


def draw_whitened_errors(**fields):
    sample = Design(n=20_000, p=2, q=3, p0=1, **fields).draw()
    return (sample.Y - sample.X @ sample.coef) @ np.linalg.cholesky(sample.precision)


def test_t_errors_are_multivariate_t_with_the_specified_covariance():
    radii = np.square(draw_whitened_errors(errors="t", df=4)).sum(axis=1)
    assert stats.kstest(radii / 3 * 4 / (4 - 2), stats.f(3, 4).cdf).pvalue > SIGNIFICANCE_LEVEL


def test_skewed_errors_come_from_standardised_chi_squares():
    values = draw_whitened_errors(errors="skewed", df=2).ravel()
    assert stats.kstest(values, stats.expon(loc=-1).cdf).pvalue > SIGNIFICANCE_LEVEL


def test_given_precision_sets_q_the_graph_and_the_error_variances():
    covariance = 4 * create_ar1_covariance(3)
    assert is_standard_normal(draw_whitened_errors(precision=np.linalg.inv(covariance)))
    sample = Design(precision=np.linalg.inv(4 * create_ar1_covariance(6)), h=0.5).draw()
    assert sample.edges == tuple((j, j + 1) for j in range(5))
    assert_allclose(np.square(sample.coef).sum(axis=0), 4)
    assert score(sample, sample)["prediction_error"] == pytest.approx(4)


def test_given_covariates_are_standardised_and_explain_fraction_h(nutrimouse):
    X = nutrimouse[0]
    design, other = grid(X=X, h=[0.5, 0.75])
    sample = design.draw()
    assert_allclose(sample.X, stats.zscore(X.to_numpy()), atol=1e-12)
    assert_allclose((sample.X @ sample.coef).var(axis=0), 1)
    assert score({"coef": 0 * sample.coef}, sample)["prediction_error"] == pytest.approx(2)
    assert {replace(design, h=0.75), other} == {other} != {Design(X=X[::-1], h=0.75)}


def test_uneven_effects_vary_in_number_and_size_and_none_has_none():
    even, uneven, none = (
        Design(n=4, p=9, q=1000, precision="identity", effects=name).draw()
        for name in ("even", "uneven", "none")
    )
    counts = np.bincount(np.count_nonzero(uneven.coef, axis=0), minlength=5)
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE_LEVEL  # Uniform on 0 to p0.
    log_factors = np.log(uneven.coef[uneven.coef != 0] / even.coef[uneven.coef != 0])
    assert stats.kstest(log_factors, stats.norm(0, 0.5).cdf).pvalue > SIGNIFICANCE_LEVEL
    assert not none.coef.any()
    assert_allclose(none.Y, even.Y - even.X @ even.coef, atol=1e-12)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"errors": "t", "df": 2}, "df must be finite and greater than 2"),
        ({"errors": "cauchy"}, "errors must be"),
        ({"precision": [[1, 2], [2, 1]]}, "positive definite"),
        ({"precision": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"precision": np.eye(2, 3)}, "square"),
        ({"precision": np.eye(2), "q": 10}, "q must be 2"),
        ({"X": np.eye(9, 5), "n": 100}, "n must be 9"),
        ({"X": np.eye(5, 6)}, "is constant"),
    ],
)
def test_invalid_extension_raises(fields, message):
    with pytest.raises(Refusal, match=message):
        Design(**fields)
