"""Data and answers that the judge's tests share."""

from functools import partial

import numpy as np
from scipy.linalg import hadamard

import tascs_ref
from tascs_ref.oracle import Case
from tascs_ref.oracle.judging.answers import REQUIRED_FIELDS

_, A, B, C, D, E, *_ = hadamard(16).astype(float)
"""Centred, orthogonal columns with x'x = 16, whose products are exact."""


def create_case(x_columns, y_columns, **options):
    return Case.of("", "", "fit", np.column_stack(x_columns), np.column_stack(y_columns), **options)


def extract_answer(fit, **overrides):
    """Return the required fields of `fit`, without `stages`."""
    return {name: getattr(fit, name) for name in REQUIRED_FIELDS} | overrides


def create_answer(case, supports, /, **overrides):
    """Return an answer with `supports`, and the correct edges and estimates for them."""
    fit = case.call(partial(tascs_ref.fit, feature_selector=lambda *_: supports))
    return extract_answer(fit, **overrides)
