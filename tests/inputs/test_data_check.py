"""The data check finds each kind of fault, and accepts ordinary data."""

import numpy as np
import pandas as pd
import pytest

from tascs_ref import InvalidData
from tascs_ref.data_check import check_data


def draw_correlated(rng, shape):
    correlation = rng.uniform(0, 0.9)
    factor = rng.normal(size=(shape[0], 1))
    return correlation**0.5 * factor + (1 - correlation) ** 0.5 * rng.normal(size=shape)


def draw_counts(rng, shape, log_mean, dispersion, depth_sd):
    log_means = rng.normal(log_mean, 1.5, shape[1]) + rng.normal(0, depth_sd, (shape[0], 1))
    return rng.poisson(np.exp(log_means) * rng.gamma(1 / dispersion, dispersion, shape))


DISTRIBUTIONS = {
    "normal": lambda rng, shape: (draw_correlated(rng, shape) + rng.uniform(0, 9)).round(2),
    "RNA-seq": lambda rng, shape: draw_counts(rng, shape, 5, 0.2, 0.4),
    "sparse counts": lambda rng, shape: draw_counts(rng, shape, 1, 3, 1),
    "genotypes": lambda rng, shape: rng.binomial(2, rng.uniform(0.02, 0.5, shape[1]), shape),
    "centred genotypes": lambda rng, shape: rng.binomial(2, 0.7, shape) - 1,
    "Likert": lambda rng, shape: (3 + 1.2 * draw_correlated(rng, shape)).round().clip(1, 5),
    "lognormal": lambda rng, shape: np.exp(rng.uniform(0.5, 2) * draw_correlated(rng, shape)),
    "t(3)": lambda rng, shape: rng.standard_t(3, shape).round(2),
}


def find_problem(values, response_count=3):
    frame = pd.DataFrame(values, dtype=float).add_prefix("c").rename(index="s{}".format)
    x, y = frame.iloc[:, :-response_count], frame.iloc[:, -response_count:]
    try:
        check_data(x, y, y, x[[]], frame.index)
    except InvalidData as error:
        return str(error)
    return ""


def draw_table(distribution, seed=0):
    return DISTRIBUTIONS[distribution](np.random.default_rng(seed), (40, 12)).astype(float)


@pytest.mark.slow
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_ordinary_tables_are_rarely_refused(distribution):
    table_count = 100
    rng, problems = np.random.default_rng(0), []
    for _ in range(table_count):
        n, p, q = (rng.choice(sizes) for sizes in ([12, 24, 60, 200], [3, 10, 100], [1, 2, 3, 10]))
        problems.append(find_problem(DISTRIBUTIONS[distribution](rng, (n, p + q)), q))
    assert sum(map(bool, problems)) <= table_count / 100, set(problems)


def test_nutrimouse_and_a_polynomial_are_accepted(nutrimouse):
    powers = np.vander(np.arange(21), 6)
    assert find_problem(np.column_stack([powers[:, :5], powers.sum(axis=1)]), 1) == ""
    assert find_problem(np.hstack(nutrimouse), 21) == ""


@pytest.mark.parametrize("distribution", ["normal", "RNA-seq"])
@pytest.mark.parametrize("statistic", ["mean", "median", "sum", "std", "var", "sem", "min"])
def test_summary_row_is_found(distribution, statistic):
    values = draw_table(distribution)
    summary = pd.DataFrame(values).agg(statistic).round(3)
    assert find_problem(np.vstack([values, summary])).startswith("'s40' is the")


def test_summary_rows_are_found_in_a_block_and_in_the_middle():
    values = draw_table("normal")
    assert "'s7' is the maximum" in find_problem(
        np.vstack([pd.DataFrame(values).describe(), values])
    )
    assert "'s20' is the mean" in find_problem(np.insert(values, 20, values.mean(axis=0), axis=0))


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_samples_on_another_scale_are_found(factor):
    values = np.exp(0.3 * draw_table("normal"))
    values[[3, 30]] *= factor
    assert "most values of s3, s30 in X" in find_problem(values)


@pytest.mark.parametrize(
    ("distribution", "code"),
    [
        ("normal", -9),
        ("normal", 999),
        ("genotypes", -1),
        ("genotypes", 9),
        ("Likert", 99),
        ("RNA-seq", -1),
        ("lognormal", -9999),
    ],
)
def test_isolated_code_is_found(distribution, code):
    values = draw_table(distribution)
    values[[1, 5, 8], 2] = code
    assert f"values of c2, in the samples s1, s5, s8. To drop them, pass --na-values={code} " in (
        find_problem(values)
    )


def test_one_repeat_is_found_only_in_continuous_data():
    for distribution, expected in {"normal": True, "genotypes": False}.items():
        values = draw_table(distribution)
        assert ("s7 = s40" in find_problem(np.vstack([values, values[7]]))) == expected


def test_constant_sums_are_found():
    rng, values = np.random.default_rng(0), draw_table("normal")
    percentages = (100 * rng.dirichlet(np.ones(5), 40)).round(1)
    assert "sum to a constant" in find_problem(np.hstack([values, percentages]), 5)
    rarefied = rng.multinomial(1000, np.ones(60) / 60, 40)
    assert "sum to a constant" in find_problem(np.hstack([values, rarefied]), 60)
    parts = rng.normal(size=(40, 3))
    with_total = np.column_stack([values, parts, parts.sum(axis=1)]).round(2)
    assert "c12, c13, c14, c15 are parts and their total" in find_problem(with_total, 5)


@pytest.mark.parametrize("compute_matrix", [np.corrcoef, np.cov])
def test_symmetric_matrix_is_found(compute_matrix):
    assert "symmetric" in find_problem(compute_matrix(draw_table("normal").T).round(3))
