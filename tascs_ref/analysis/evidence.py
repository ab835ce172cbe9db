"""The records of the evidence about a fit. `assessment` computes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tascs_ref.arrays import Edge
from tascs_ref.preprocessing.results import PreprocessedFit


class Diagnostic(NamedTuple):
    """A condition that makes a fit misleading: its fixed `name`, and a `message` with a remedy."""

    name: str
    message: str


@dataclass(frozen=True)
class Evidence:
    """What resampling and the diagnostics say about a fit. What was not computed is empty.

    Attributes:
        diagnostics: The conditions that were detected.
        permuted_counts: The number of effects after each permutation of X's rows.
        effect_frequencies: For each selected (response index, covariate index), the fraction of
            the subsamples that select it.
        edge_frequencies: The same for each edge.
        r2: Each response's R² on held-out rows, against its training mean or `adjust` alone.
        subsample_count: The number of subsamples that were fitted.
        failed_count: The number of other subsamples, which had dependent responses.
        group_count: The number of groups, or None if the rows were resampled one by one.
        seed: The random seed.
    """

    diagnostics: tuple[Diagnostic, ...] = ()
    permuted_counts: tuple[int, ...] = ()
    effect_frequencies: Mapping[tuple[int, int], float] = field(default_factory=dict)
    edge_frequencies: Mapping[Edge, float] = field(default_factory=dict)
    r2: tuple[float, ...] = ()
    subsample_count: int = 0
    failed_count: int = 0
    group_count: int | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class AssessedFit(PreprocessedFit):
    """A fit with its evidence, which the tables, plots and report show.

    Attributes:
        evidence: Empty, unless the fit is from `fit_with_evidence`. `save` does not store it.
    """

    evidence: Evidence = field(default_factory=Evidence)

    @property
    def has_covariates(self) -> bool:
        """Whether any covariate was eligible. If none was, the fit is only a network."""
        return bool(self.x_sd.any())
