"""The third term of (18) has the wrong sign.

Claim: γ̂ is the sum of four terms, of which the third is +x'(I - H)Z(B̂)(ξ̂ - ξ)/n.
Design: Hypothesis draws two responses, and the package makes the conditional target. The display
    before (18) has the correct sign, and the proof bounds only the term's size, so nothing changes.
Rule: the printed identity fails.
Control: with a minus sign it holds on every instance.
"""

from functools import partial

import numpy as np

import tascs_ref
from theory_checks.context import CheckContext
from theory_checks.instances import INSTANCES, Instance, N, is_close

XI = 0.7


def holds_decomposition(instance: Instance, sign: int) -> bool:
    support, neighbour_error, epsilon = tuple(range(instance.p0)), instance.e[::-1], instance.e
    Y = np.column_stack(
        [instance.mu + XI * neighbour_error + epsilon, instance.X[:, -1] + neighbour_error]
    )
    Z = np.column_stack(
        [instance.compute_residual(support, Y[:, 0]), instance.compute_residual((-1,), Y[:, 1])]
    )
    target = tascs_ref.conditional_targets(Y, Z, [(0, 1)])[:, 0]

    xi_hat = Z[:, 0] @ Z[:, 1] / (Z[:, 1] @ Z[:, 1])
    terms = [instance.mu, epsilon, sign * Z[:, 1] * (xi_hat - XI), (neighbour_error - Z[:, 1]) * XI]
    x = instance.X[:, instance.p0]
    return is_close(
        instance.compute_delta(instance.s, x, target) / N,
        sum(instance.compute_delta(instance.s, x, term) / N for term in terms),
    )


def run_check(context: CheckContext) -> None:
    context.check_counterexample(
        "(18) as printed", partial(holds_decomposition, sign=1), Instance()
    )
    context.check_property(
        "(18) with a minus sign", partial(holds_decomposition, sign=-1), INSTANCES
    )
