"""The built-in simulation design, and a sample with its true parameters."""

import math
import zlib
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from tascs_ref.arrays import Edge, Matrix, Support, Vector
from tascs_ref.core.errors import InvalidOption
from tascs_ref.kernels.columns import compute_column_norms
from tascs_ref.runtime.seeds import create_generator
from tascs_ref.simulation.covariates import DISTRIBUTIONS, CovariateDistribution, GivenRows
from tascs_ref.simulation.given import (
    GivenMatrix,
    convert_parameter,
    validate_covariates,
    validate_precision,
)
from tascs_ref.simulation.precisions import PrecisionPattern, draw_precision
from tascs_ref.validation.fields import is_integer_at_least, validate_field, validate_literal
from tascs_ref.validation.limits import check_entry_count, check_response_count

CovariateType = Literal["I", "II", "III", "IV"]
ErrorDistribution = Literal["normal", "t", "skewed"]
EffectPattern = Literal["even", "uneven", "none"]

EXTENSION_FIELDS = ("errors", "df", "effects", "X")
"""The fields that the supplement's designs do not have. They do not enter the random stream."""

NEGATIVE_PROBABILITY = 0.4
"""The probability that a coefficient is negative."""

PERTURBATION_SD = 0.1 / NormalDist().inv_cdf(0.875)
"""The sd of z, for which P(|z| ≥ 0.1) = 0.25."""

UNEVEN_LOG_SD = 0.5
"""The sd of the logarithm of the factor on each uneven effect."""


class _DefaultSize(int):
    """A default of n, p or q, which the shape of a given matrix replaces."""


@dataclass(frozen=True)
class Design:
    """The distribution of one data set. The defaults are section 2.1 of the supplement.

    Attributes:
        type: The type of the covariates and supports.
        n: The number of samples.
        p: The number of covariates.
        q: The number of responses.
        p0: The number of true covariates for each response. Under Type IV, at most this many.
        h: The fraction of each response's variance that the covariates explain.
        precision: The pattern of Ω, or Ω itself, which sets q.
        rho: The strength of a pattern's dependence, in [0, 1).
        errors: "normal", multivariate "t", or "skewed" (from χ²). The covariance is always Ω⁻¹.
        df: The degrees of freedom of "t" and "skewed" errors.
        effects: "even", "uneven" in number and size, or "none".
        X: Covariates to use in every draw, which set n and p. They are standardised, and `type`
            then determines only the supports.

    Examples:
        >>> sample = Design("II", n=100, p=200, q=5, p0=4).draw(seed=1)
        >>> sample.X.shape, len(sample.supports[0]), sample.edges
        ((100, 200), 4, ((0, 1), (1, 2), (2, 3), (3, 4)))
    """

    type: CovariateType = "I"
    n: int = _DefaultSize(100)
    p: int = _DefaultSize(200)
    q: int = _DefaultSize(10)
    p0: int = 4
    h: float = 0.8
    precision: PrecisionPattern | ArrayLike = "ar1"
    rho: float = 0.5
    _: KW_ONLY
    errors: ErrorDistribution = "normal"
    df: float = 5.0
    effects: EffectPattern = "even"
    X: ArrayLike | None = None

    def __post_init__(self) -> None:
        validate_literal(self, "type", CovariateType)
        validate_literal(self, "errors", ErrorDistribution)
        validate_literal(self, "effects", EffectPattern)
        if np.isscalar(self.precision) or self.precision is None:
            validate_literal(self, "precision", PrecisionPattern)
        else:
            self._set_matrix("precision", validate_precision(self.precision), sizes=("q",))
        if self.X is not None:
            self._set_matrix("X", validate_covariates(self.X), sizes=("n", "p"))
        minima = {"n": 4, "p": 1, "q": 1, "p0": 2 if self.type == "IV" else 1}
        for name, minimum in minima.items():
            is_valid = is_integer_at_least(getattr(self, name), minimum)
            validate_field(self, name, is_valid, f"an integer >= {minimum}", int)
        validate_field(self, "p0", self.p0 <= self.p, f"at most p = {self.p}", int)
        is_valid = isinstance(self.h, Real) and 0 < self.h < 1
        validate_field(self, "h", is_valid, "between 0 and 1", float)
        is_valid = isinstance(self.rho, Real) and 0 <= self.rho < 1
        validate_field(self, "rho", is_valid, "in [0, 1)", float)
        if self.errors != "normal" or type(self) is Design:  # A subclass may have its own `df`.
            min_df = 2 if self.errors == "t" else 0  # Otherwise t has no variance.
            is_valid = isinstance(self.df, Real) and min_df < self.df < math.inf
            validate_field(self, "df", is_valid, f"finite and greater than {min_df}", float)
        check_response_count(self.q)
        check_entry_count("X", self.n, self.p)
        check_entry_count("Y", self.n, self.q)
        check_entry_count("B", self.p, self.q)

    @property
    def covariates(self) -> CovariateDistribution:
        """The distribution of X and of the supports."""
        distribution = DISTRIBUTIONS[self.type](self.p, self.p0)
        if self.X is None:
            return distribution
        return GivenRows(self.p, self.p0, np.asarray(self.X), distribution)

    @property
    def error_variances(self) -> Vector:
        """(q,) the diagonal of Ω⁻¹."""
        if isinstance(self.precision, str):
            return np.ones(self.q)
        return np.linalg.inv(np.asarray(self.precision, dtype=np.float64)).diagonal()

    def draw(self, seed: int = 0, replication: int = 0) -> Sample:
        """Draw B, Ω, X and Y. The same arguments give the sample that a study would use."""
        key = tuple(get_stream_fields(self).values())
        return self(create_draw_generator(seed, key, replication))

    def __call__(self, rng: np.random.Generator) -> Sample:
        """Draw a sample with `rng`, as a design function does."""
        coef = self._draw_coefficients(rng)
        if isinstance(self.precision, str):
            precision = draw_precision(self.precision, self.q, self.rho, rng)  # type: ignore[arg-type]
        else:
            precision = np.array(self.precision)
        X = self.covariates.transform_normals(rng.standard_normal((self.n, self.p)))
        noise = self._draw_noise(rng)
        E = scipy.linalg.solve_triangular(scipy.linalg.cholesky(precision), noise).T
        if self.effects == "uneven":
            is_kept = rng.random(coef.shape) < rng.random(self.q)
            coef *= is_kept * rng.lognormal(0, UNEVEN_LOG_SD, coef.shape)
        elif self.effects == "none":
            coef[:] = 0
        return Sample(self, X, X @ coef + E, coef, precision)

    def _draw_coefficients(self, rng: np.random.Generator) -> Matrix:
        """Draw ±(4n^-0.15 + |z|), and scale so that β'Σβ/(β'Σβ + σ²) = h."""
        B = np.zeros((self.p, self.q))
        for beta in B.T:
            support = self.covariates.draw_support(rng)
            magnitudes = 4 * self.n**-0.15 + np.abs(rng.normal(0, PERTURBATION_SD, len(support)))
            beta[support] = np.where(
                rng.random(len(support)) < NEGATIVE_PROBABILITY, -magnitudes, magnitudes
            )
        signal_sds = compute_column_norms(self.covariates.compute_loadings(B))
        return B * math.sqrt(self.h / (1 - self.h)) / signal_sds * np.sqrt(self.error_variances)

    def _draw_noise(self, rng: np.random.Generator) -> Matrix:
        """Return (q, n) uncorrelated values of mean 0 and variance 1."""
        noise, df = rng.standard_normal((self.q, self.n)), self.df
        if self.errors == "t":
            return noise * np.sqrt((df - 2) / rng.chisquare(df, self.n))
        if self.errors == "skewed":
            return (rng.chisquare(df, noise.shape) - df) / math.sqrt(2 * df)
        return noise

    def _set_matrix(self, name: str, matrix: GivenMatrix, sizes: tuple[str, ...]) -> None:
        """Store `matrix` in the field `name`, and its shape in the fields `sizes`."""
        object.__setattr__(self, name, matrix)
        for size_name, size in zip(sizes, matrix.values.shape, strict=False):
            if isinstance(getattr(self, size_name), _DefaultSize):
                object.__setattr__(self, size_name, size)
            is_valid = getattr(self, size_name) == size
            validate_field(self, size_name, is_valid, f"{size} for the given {name}", int)


def get_stream_fields(design: Design) -> dict[str, Any]:
    """Return the fields that select the random stream: the supplement's, and a subclass's own."""
    extensions = [Design.__dataclass_fields__[name] for name in EXTENSION_FIELDS]
    names = [field.name for field in fields(design) if field not in extensions]
    return {name: convert_parameter(getattr(design, name)) for name in names}


@dataclass(frozen=True, eq=False)
class Sample:
    """Data and their true parameters: Y = X·coef + E, where a row of E has covariance Ω⁻¹.

    `precision` is Ω. `X_test`, which a design function may give, holds new rows of X.
    """

    design: Any
    X: Matrix
    Y: Matrix
    coef: Matrix
    precision: Matrix
    X_test: Matrix | None = None

    @property
    def supports(self) -> tuple[Support, ...]:
        """Each response's true covariates, in ascending order."""
        return tuple(tuple(np.flatnonzero(beta).tolist()) for beta in self.coef.T)

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The true pairs (j, k), j < k, in ascending order."""
        return tuple((j, k) for j, k in np.argwhere(np.triu(self.precision, 1)).tolist())

    def __repr__(self) -> str:
        return f"<Sample of {self.design}>"


def create_draw_generator(seed: int, key: object, replication: int) -> np.random.Generator:
    """Return the generator of one replication of the design that `repr(key)` identifies."""
    if not is_integer_at_least(replication, 0):
        raise InvalidOption(f"replication must be an integer >= 0, not {replication!r}")
    return create_generator(seed, zlib.crc32(repr(key).encode()), replication)
