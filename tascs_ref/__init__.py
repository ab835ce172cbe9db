"""The reference implementation of TASCs, for sparse multivariate regression."""

from tascs_ref.analysis.assessment import fit_with_evidence
from tascs_ref.analysis.result import Fit, fit, load
from tascs_ref.core.errors import DependentResponses, InvalidData, InvalidOption, Refusal, TooLarge
from tascs_ref.core.results import Stage
from tascs_ref.core.trace import Stop
from tascs_ref.steps import (
    conditional_targets,
    ebic,
    estimate_precision,
    select_features,
    select_graph,
)
from tascs_ref.validation.options import Options
from tascs_ref.verification import verify
from tascs_ref.version import __version__ as __version__

__all__ = [
    "DependentResponses",
    "Fit",
    "InvalidData",
    "InvalidOption",
    "Options",
    "Refusal",
    "Stage",
    "Stop",
    "TooLarge",
    "conditional_targets",
    "ebic",
    "estimate_precision",
    "fit",
    "fit_with_evidence",
    "load",
    "select_features",
    "select_graph",
    "verify",
]
