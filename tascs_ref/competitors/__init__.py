"""The methods that TASCs is compared with. ``docs/competitors.md`` defines them.

`joint` has MRCE and DML, which minimise the objective in `likelihood` at the penalties that
`tuning` selects. `conditional` has aMCR, and `baselines` the methods of other libraries.
`solver` is plain arithmetic. Importing this package imports no optional dependency.
"""

from collections.abc import Callable, Mapping

from tascs_ref.competitors.baselines import fit_abess, fit_lasso_and_graphical_lasso
from tascs_ref.competitors.conditional import amcr
from tascs_ref.competitors.data import Estimate
from tascs_ref.competitors.extras import check_installed
from tascs_ref.competitors.joint import dml, mrce

METHODS: Mapping[str, Callable[..., Estimate]] = {
    "mrce": mrce,
    "dml": dml,
    "amcr": amcr,
    "lasso": fit_lasso_and_graphical_lasso,
    "abess": fit_abess,
}
"""The function `method(X, Y)` for each name that `tascs-ref study --method` accepts."""

__all__ = [
    "METHODS",
    "Estimate",
    "amcr",
    "check_installed",
    "dml",
    "fit_abess",
    "fit_lasso_and_graphical_lasso",
    "mrce",
]
