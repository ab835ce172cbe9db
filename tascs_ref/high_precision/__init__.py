"""A second implementation of the method, in 50-digit arithmetic, directly from the definition.

It shares no code with the core, on purpose: not a constant, not an exception. Nothing is
updated or batched; every residual is projected afresh. It is about a thousand times slower.
"""

from tascs_ref.high_precision.cost import estimate_cost
from tascs_ref.high_precision.method import HighPrecisionFit, HighPrecisionStage, fit
from tascs_ref.high_precision.selection import Refused

__all__ = ["HighPrecisionFit", "HighPrecisionStage", "Refused", "estimate_cost", "fit"]
