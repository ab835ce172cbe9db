"""Step 6: the generalised least-squares refit. It is this project's, not the paper's."""

from collections.abc import Sequence

import numpy as np

from tascs_ref.arrays import Matrix, Support, Vector
from tascs_ref.kernels.least_squares import solve_generalised_least_squares


def refit_gls(
    X: Matrix,
    Y: Matrix,
    supports: Sequence[Support],
    betas: Sequence[Vector],
    precision: Matrix,
) -> list[Vector]:
    """Return the β_j on the same supports that minimise tr((Y - XB)Ω̂(Y - XB)').

    A response with no edge, such as an exact one, is a separate term of the trace. So it keeps
    its least-squares coefficients, which are in `betas`.
    """
    responses = np.flatnonzero(np.count_nonzero(precision, axis=1) > 1).tolist()
    solution = solve_generalised_least_squares(
        designs=[X[:, supports[j]] for j in responses],
        Y=Y[:, responses],
        weights=precision[np.ix_(responses, responses)],
    )
    refitted = dict(zip(responses, solution, strict=True))
    return [refitted.get(j, beta) for j, beta in enumerate(betas)]
