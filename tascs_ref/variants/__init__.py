"""Research variants. They are not part of the paper, and no theorem or oracle covers them."""

from tascs_ref.variants.criteria import (
    Model,
    compute_hbic,
    compute_nodewise_ebic,
    fit_with_criteria,
)
from tascs_ref.variants.pooled import fit_pooled_stepwise, pooled_stepwise

__all__ = [
    "Model",
    "compute_hbic",
    "compute_nodewise_ebic",
    "fit_pooled_stepwise",
    "fit_with_criteria",
    "pooled_stepwise",
]
