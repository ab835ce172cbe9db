"""Simulated data with known parameters, and studies of methods on them."""

from tascs_ref.simulation.assumptions import Conditions, conditions
from tascs_ref.simulation.design import Design, Sample
from tascs_ref.simulation.metrics import score
from tascs_ref.simulation.named import grid
from tascs_ref.simulation.study import Study, run_study
from tascs_ref.simulation.tables import Table

__all__ = [
    "Conditions",
    "Design",
    "Sample",
    "Study",
    "Table",
    "conditions",
    "grid",
    "run_study",
    "score",
]
