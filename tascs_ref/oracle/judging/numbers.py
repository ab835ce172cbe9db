"""The comparison of an answer's arrays with their error bounds."""

from collections.abc import Mapping

import numpy as np

from tascs_ref.arrays import Matrix
from tascs_ref.oracle.judging.comparisons import MAX_RELATIVE_ERROR
from tascs_ref.oracle.verdict import Status, Verdict
from tascs_ref.rounding.arrays import BoundedArray


def compare_arrays(arrays: Mapping[str, tuple[str, BoundedArray, Matrix]]) -> Verdict:
    """Judge `{name: (rule, expected, actual)}` in order. A pass reports the largest error ratio."""
    max_ratio, max_ratio_name, undecided_name = 0.0, "", ""
    for name, (rule, expected, actual) in arrays.items():
        is_different = actual != expected.value  # Most entries of a large array are equal zeros.
        entries, actual_entries = expected.select_entries(is_different), actual[is_different]
        ratios, relative_errors = entries.compute_errors(actual_entries)
        is_first_order = entries.error <= MAX_RELATIVE_ERROR * entries.scale
        if not np.all(is_first_order | (relative_errors <= MAX_RELATIVE_ERROR)):
            undecided_name = name
        ratios = np.where(is_first_order, ratios, 0)
        ratio = float(ratios.max(initial=0))
        max_ratio, max_ratio_name = max((max_ratio, max_ratio_name), (ratio, name))
        if ratio > 1:
            indices, worst = np.argwhere(is_different), ratios.argmax()
            entry = f"{name}{indices[worst].tolist()}" if actual.ndim else name
            expected_text = repr(float(entries.value[worst]))
            actual_text, tolerance = repr(float(actual_entries[worst])), float(entries.error[worst])
            message = (
                f"`{entry}` (rule {rule}): the method gives {expected_text} ± {tolerance:.1g}, "
                f"but the answer has {actual_text}."
            )
            verdict = Verdict(
                Status.FAIL, message, rule, expected_text, actual_text, None, tolerance, ratio
            )
            if not actual.ndim:
                return verdict
            responses = np.unique(indices[ratios > 1, -1])  # The last axis of every array.
            return verdict.add_extent(responses.tolist(), actual.shape[-1])
    if undecided_name:
        message = (
            f"`{undecided_name}` has a relative error above {MAX_RELATIVE_ERROR:.0%}, "
            "but so has its rounding error bound on these data."
        )
        return Verdict(Status.UNDECIDED, message, ratio=max_ratio)
    message = f"The largest error, in `{max_ratio_name}`, is {max_ratio:.2g} of its tolerance."
    return Verdict(Status.PASS, message, ratio=max_ratio)
