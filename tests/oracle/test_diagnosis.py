"""The likely cause of a failure on data too large to judge every hypothesis."""

import numpy as np
import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.core.features import select_covariates
from tascs_ref.oracle import diagnosis
from tascs_ref.problems import Recipe
from tests.oracle.factories import extract_answer

X, Y = Recipe(100, 400, 12, signal=0.5, effects=4).build()


@pytest.fixture(autouse=True)
def treat_all_data_as_large(monkeypatch):
    monkeypatch.setattr(diagnosis, "MAX_EXHAUSTIVE_SIZE", 0)


@pytest.mark.parametrize(
    ("name", "value"), [("gamma", 1.0), ("stages", 1), ("refit", "gls"), ("intercept", False)]
)
def test_wrong_option_is_found(name, value):
    verdict = oracle.judge(X, Y, extract_answer(tascs_ref.fit(X, Y, **{name: value})))
    assert verdict.causes == (f"the answer is right for {name}={value!r}",)


def test_wrong_convention_is_found():
    fit = tascs_ref.fit(X, Y)
    for cause, overrides in {
        "transposed": {"coef": fit.coef.T},
        "n - 1": {"precision": fit.precision * 0.99},
        "`intercept` is not": {"intercept": Y.mean(axis=0)},
        "lost precision": {"coef": fit.coef.astype(np.float32)},
    }.items():
        (actual,) = oracle.judge(X, Y, extract_answer(fit, **overrides)).causes
        assert cause in actual


@pytest.mark.parametrize(
    "overrides",
    [
        {"supports": [range(200)] * 12},
        {"supports": [[]] * 12},
        {"precision": np.diag([np.inf] * 12)},
        {"edges": [(j, k) for j in range(12) for k in range(j + 1, 12)]},
        {"coef": None},
    ],
)
def test_unexplained_failure_has_no_cause(overrides):
    verdict = oracle.judge(X, Y, extract_answer(tascs_ref.fit(X, Y), **overrides))
    assert (verdict.status, verdict.causes) == ("fail", ())


@pytest.mark.parametrize(
    ("noise", "dtype", "name"), [(1e-7, np.float32, "float32"), (1e-3, np.float16, "bfloat16")]
)
def test_low_precision_scoring_is_recognised(noise, dtype, name):
    blocks = np.repeat(X[:, :10], 40, axis=1) + noise * X

    def select_in_low_precision(X, targets, options):
        return select_covariates(X.astype(dtype).astype(float), targets, options)

    responses = Y / 2 + 3 * blocks[:, ::35]
    fit = tascs_ref.fit(blocks, responses, feature_selector=select_in_low_precision)
    verdict = oracle.judge(blocks, responses, extract_answer(fit))
    (cause,) = verdict.causes
    assert "low precision" in cause
    assert cause.endswith(name)
    assert f"affects {len(verdict.affected_responses)} of 12 responses" in verdict.message
