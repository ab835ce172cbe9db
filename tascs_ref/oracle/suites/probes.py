"""Problems of any size in which each response tests one shortcut of optimised code.

Random data hide most shortcuts, because no decision is close. A *probe* is a response, with its
covariates, that is constructed so that one decision is close or one covariate is easily missed.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tascs_ref.arrays import IndexArray, Matrix, Vector
from tascs_ref.core.criterion import Criterion
from tascs_ref.core.thresholds import PERFECT_FIT_RTOL
from tascs_ref.oracle.judging import ARITHMETICS, Dtype
from tascs_ref.problems import Units, correlate_columns
from tascs_ref.validation.options import Options

type Design = Literal["gaussian", "blocks", "binary", "genotypes", "dosages", "counts", "sparse"]

MIN_SCORE_GAP = 4e-9
"""The relative lead of a near-tie's winner: 40 times the tie threshold, and below float32's eps."""

ERROR_MULTIPLE = 64
"""A close decision is this many times ε from its boundary, so that the judge can decide it."""

MAX_EBIC_MARGIN = 2.0
"""The noise of a close stop is raised until its margin in EBIC is at most this."""


def order_indices(size: int, rng: np.random.RandomState) -> IndexArray:
    """Return 0 to `size` - 1: the last, the first, those beside a tile boundary, then the rest."""
    tile_sizes = [*(2**k for k in range(size.bit_length(), 1, -1)), 10_000, 1000, 100]
    starts = [start for tile in tile_sizes for start in (size // tile * tile, tile)]
    boundaries = [size - 1, 0, *(index for start in starts for index in (start, start - 1))]
    boundaries = list(dict.fromkeys(index for index in boundaries if 0 <= index < size))
    others = rng.permutation(size)
    return np.concatenate([boundaries, others[~np.isin(others, boundaries)]])


def draw_design(rng: np.random.RandomState, n: int, p: int, design: Design) -> Matrix:
    """Return an X of one of the kinds for which optimised code has a separate path."""
    if design in ("binary", "genotypes", "dosages"):
        frequencies, allele_count = rng.uniform(0.1, 0.9, p), 1 if design == "binary" else 2
        alleles = [rng.random_sample((n, p)) < frequencies for _ in range(allele_count)]
        return np.asarray(np.sum(alleles, axis=0, dtype=float))
    if design == "sparse":
        X = np.zeros((n, p))
        is_nonzero = rng.random_sample((n, p)) < 0.03
        X[is_nonzero] = rng.uniform(1, 3, is_nonzero.sum())
        return X
    X = rng.standard_normal((n, p))
    if design == "counts":  # Column means from 3 to 160,000 cross the range of each integer type.
        return np.round(np.exp(X / 2 + rng.uniform(1, 12, p)))
    if design == "blocks":  # Blocks of 50 columns, correlated at 0.999.
        X *= math.sqrt(0.001)
        for start in range(0, p, 50):
            X[:, start : start + 50] += math.sqrt(0.999) * rng.standard_normal((n, 1))
    return X


class ProbeBuilder:
    """Draws an X, and adds responses to it. Probes take covariates in `order_indices` order.

    Args:
        n: The number of samples.
        p: The number of covariates.
        dtype: The candidate's floating-point type, which sets how close a decision can be.
        design: The kind of X. Probes preserve it.
        units: "wild" rescales columns by powers of two, and "offset" shifts them.
        lead_count: The number of covariates with large effects that precede a late decision.
        **options: The options of the fit.
    """

    def __init__(
        self,
        n: int,
        p: int,
        dtype: Dtype,
        design: Design = "gaussian",
        units: Units = "plain",
        lead_count: int = 2,
        **options: Any,
    ) -> None:
        self.n, self.design, self.units, self.options = n, design, units, Options(**options)
        self.rng = np.random.RandomState([n, p])
        self.X = draw_design(self.rng, n, p, design)
        self.responses: list[Vector] = []
        self.ebic = Criterion.from_options(n, p, self.options)

        arithmetic = ARITHMETICS[dtype]
        self.offset = arithmetic.roundoff ** (-1 / 3) if units == "offset" else 0.0
        self.max_exponent = 200 if dtype == "float64" else 8
        growth = (1 + self.offset) * max(1, math.sqrt(lead_count) / 2)
        self.error = ERROR_MULTIPLE * arithmetic.compute_relative_error(n) * growth

        self.order = order_indices(p, self.rng)
        self.is_free, self.is_clustered = np.ones(p, dtype=bool), np.zeros(p, dtype=bool)
        self.leads = self._take_columns(lead_count, is_decisive=False)

    def add_near_ties(self, cluster_size: int, response_count: int, is_late: bool = False) -> None:
        """Add responses for which a cluster of covariates ties, but for one winner each.

        If `is_late`, the tie follows the leads, when the residual is a small part of the response.
        """
        winners = self._take_columns(response_count)
        cluster = np.append(winners, self._take_columns(cluster_size - response_count, False))
        if self.design not in ("gaussian", "blocks"):
            self._add_discrete_ties(cluster, winners)
            return
        leads = self.X[:, self.leads[: len(self.leads) * is_late]]
        u, *errors = self._draw_orthogonal(1 + response_count, *leads.T)
        signals = [3 * self._combine_leads(leads) for _ in errors]
        self._create_cluster(cluster, u, errors, [*leads.T], math.hypot(1, np.std(signals)))
        self.responses += [signal + u + e for signal, e in zip(signals, errors, strict=True)]

    def add_close_stops(self, noise: float, response_count: int) -> None:
        """Add responses whose last covariate changes EBIC by ± a margin, after the leads.

        `noise` is ‖r‖/‖y‖ at that step. The margin is the smallest that rounding cannot reverse.
        """
        leads, k = self.X[:, self.leads], len(self.leads)
        noise = min(1, max(noise, self.n * self.error / MAX_EBIC_MARGIN))
        margin = min(MAX_EBIC_MARGIN, self.n * self.error / noise)
        penalty = self.ebic.compute_penalty(k + 1) - self.ebic.compute_penalty(k)
        for index, column in enumerate(self._take_columns(response_count)):
            x = self._normalise_columns(self.X[:, column], *leads.T)
            (e,) = self._draw_orthogonal(1, x, *leads.T)
            effect = math.sqrt(math.expm1((penalty + (-1) ** index * margin) / self.n))
            signal = self._normalise_columns(self._combine_leads(leads))
            self.responses.append(signal + noise * (effect * x + e))

    def add_suppressor(self) -> None:
        """Add a response with a covariate that is uncorrelated with it, and enters second."""
        a, b = self._create_correlated_pair()
        (e,) = self._draw_orthogonal(1, a)
        self.responses.append(4 * self._normalise_columns(b, a) + e)

    def add_rivals(self) -> None:
        """Add two responses for which two covariates nearly tie, and only the winner enters.

        Unlike a cluster's, these covariates differ in mean and variance, so their scaling decides.
        """
        a, b = self._create_correlated_pair()
        rho = a @ b / self.n
        effect = math.sqrt(0.8 * math.expm1(self.ebic.compute_penalty(1) / self.n) / (1 - rho**2))
        gap = min(0.01, max(MIN_SCORE_GAP, self.error / effect) * (1 + rho) / (1 - rho))
        for winner, e in zip((a, b), self._draw_orthogonal(2, a, b), strict=True):
            self.responses.append(effect * (a + b + gap * winner) + e)

    def add_second_stage_pair(self, cluster_size: int) -> None:
        """Add two responses with a covariate that enters only once each conditions on the other.

        In a continuous design, that covariate wins a near-tie in a cluster of `cluster_size`.
        """
        winner = self._take_columns(1)
        u = self._normalise_columns(self.X[:, winner[0]])
        shared, e = self._draw_orthogonal(2, u)
        effect = min(1, max(0.2 / math.sqrt(self.n), self.n * self.error))
        if self.design in ("gaussian", "blocks"):
            cluster = np.append(winner, self._take_columns(cluster_size - 1, is_decisive=False))
            self._create_cluster(cluster, u, [e], [shared], 1 / effect)
        self.responses += [shared, shared + effect * (u + e)]

    def add_single_row_covariates(self, row_count: int) -> None:
        """Add a response whose covariates are each zero in all rows but one, at a tile boundary."""
        rows, columns = order_indices(self.n, self.rng)[:row_count], self._take_columns(row_count)
        self.X[:, columns] = 0
        self.X[rows, columns] = 1
        if self.design == "dosages":  # The only value of X that is not an integer.
            self.X[rows[0], columns[0]] = 0.37
        y = self.rng.standard_normal(self.n)
        y[rows] += math.sqrt(self.n) * 2.0 ** np.arange(row_count)
        self.responses.append(y)

    def add_degenerate_columns(self) -> None:
        """Make a covariate constant. Add a constant response, and an exact one if decidable."""
        self.X[:, self._take_columns(1, is_decisive=False)] = 0
        self.responses.append(np.zeros(self.n))
        if self.error < PERFECT_FIT_RTOL:
            self.responses.append(self._combine_leads(self.X[:, self.leads]))

    def add_ordinary_responses(self, count: int, effect_count: int, rho: float = 0.6) -> None:
        """Add responses, in chains of 7, with up to `effect_count` effects that cycle through X."""
        columns = self.order[~self.is_clustered[self.order]]
        E, start = self.rng.standard_normal((self.n, count)), 0
        for j in range(count):
            if j % 7 == 0:
                E[:, j : j + 7] = correlate_columns(E[:, j : j + 7], rho)
            size = max(1, effect_count - j % 3)
            support = columns.take(range(start, start := start + size), mode="wrap")
            self.responses.append(self._combine_leads(self.X[:, support]) + E[:, j])

    def build(self) -> tuple[Matrix, Matrix]:
        """Return X and Y, with the responses placed in `order_indices` order."""
        X, Y = self.X, np.empty((self.n, len(self.responses)))
        Y[:, order_indices(Y.shape[1], self.rng)] = np.transpose(self.responses)
        for A in X, Y:
            if self.units == "wild":
                A *= 2.0 ** self.rng.randint(-self.max_exponent, self.max_exponent, A.shape[1])
            if self.units == "offset":
                A += self.offset * A.std(axis=0)
        return X, Y

    def _take_columns(self, count: int, is_decisive: bool = True) -> IndexArray:
        """Reserve `count` covariates: at tile boundaries if `is_decisive`, and otherwise not."""
        free = self.order[self.is_free[self.order]]
        if count > len(free):
            raise ValueError(f"a probe needs {count} covariates, but {len(free)} are free")
        columns: IndexArray = free[:: 1 if is_decisive else -1][:count]
        self.is_free[columns] = False
        return columns

    def _normalise_columns(self, A: Matrix, *others: Vector) -> Matrix:
        """Return A, or its columns, orthogonal to `others` and any intercept, with x'x = n."""
        if columns := [np.ones(self.n)] * self.options.intercept + list(others):
            Q = np.linalg.qr(np.transpose(columns)).Q
            A = A - Q @ (Q.T @ A)
        normalised: Matrix = A / np.sqrt(np.mean(A**2, axis=0))
        return normalised

    def _draw_orthogonal(self, count: int, *others: Vector) -> list[Vector]:
        """Draw `count` normalised vectors that are orthogonal to each other and to `others`."""
        vectors = self._normalise_columns(self.rng.standard_normal((self.n, count)), *others)
        return list((vectors @ np.linalg.inv(np.linalg.cholesky(vectors.T @ vectors / self.n)).T).T)

    def _combine_leads(self, A: Matrix) -> Vector:
        """Return a sum of A's columns with geometric effects. Equal ones would mask each other."""
        k = A.shape[1]
        effects = np.geomspace(1, min(1.5**k, 3000), k) * self.rng.choice([-1, 1], k)
        scales = A.std(axis=0)
        signal: Vector = A @ (self.rng.permutation(effects) / np.where(scales > 0, scales, 1))
        return signal

    def _create_correlated_pair(self) -> tuple[Vector, Vector]:
        """Make two covariates equal in two rows of three, and return them normalised."""
        a, b = self._take_columns(2)
        self.X[:, a] = np.where(np.arange(self.n) % 3 > 0, self.X[:, b], self.X[:, a])
        return self._normalise_columns(self.X[:, a]), self._normalise_columns(self.X[:, b])

    def _create_cluster(
        self,
        cluster: IndexArray,
        u: Vector,
        errors: Sequence[Vector],
        others: Sequence[Vector],
        amplification: float,
    ) -> None:
        """Give `cluster` equal scores on the span of u, `errors` and `others`, but for the winners.

        Column i leads on u + errors[i]. The columns differ by 3%, so that they round independently.
        `amplification` is ‖y‖/‖r‖ at the tie, by which the scores' rounding errors are multiplied.
        """
        differences = self._normalise_columns(
            self.rng.standard_normal((self.n, len(cluster))), u, *errors, *others
        )
        gap = min(0.01, max(MIN_SCORE_GAP, self.error * amplification))
        self.X[:, cluster] = u[:, None] + 0.03 * differences
        self.X[:, cluster[: len(errors)]] += gap * np.transpose(errors)
        self.X[:, cluster] += self.options.intercept * self.rng.uniform(-1, 1, len(cluster))
        self.X[:, cluster] *= self.rng.uniform(0.5, 2, len(cluster))
        self.is_clustered[cluster] = True

    def _add_discrete_ties(self, cluster: IndexArray, winners: IndexArray) -> None:
        """Tie columns without new values: they differ by swaps of rows in which y is equal."""
        pair_count = 24
        first, second = order_indices(self.n, self.rng)[: 2 * pair_count].reshape(2, -1)
        base = self.X[:, winners[0]].copy()
        step = max(1, round(base.std()))
        base[first] = base[second] = base.min()
        is_swapped = self.rng.random_sample((pair_count, len(cluster))) < 0.5
        self.X[:, cluster] = base[:, None]
        self.X[np.ix_(first, cluster)] += step * is_swapped
        self.X[np.ix_(second, cluster)] += step * ~is_swapped
        self.is_clustered[cluster] = True
        for winner in winners:
            x = self._normalise_columns(self.X[:, winner])
            y = x + self.rng.standard_normal(self.n)
            y[first] = y[second] = (y[first] + y[second]) / 2
            swap_loss = (x[first[0]] - x[second[0]]) ** 2 / self.n  # Of x'x, for each swap.
            gap = min(0.01, max(MIN_SCORE_GAP / pair_count, self.error) / swap_loss)
            self.responses.append(y + gap * x)
