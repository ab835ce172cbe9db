"""A whole default fit against the peers, and at scale."""

from functools import partial

import numpy as np
from sklearn.linear_model import orthogonal_mp

import tascs_ref
from tascs_ref import competitors
from tascs_ref.simulation import Design
from tests.benchmarks import peers
from tests.benchmarks.timing import (
    draw_data,
    format_shape,
    measure_median_seconds,
    measure_peak_bytes,
    measure_seconds,
    print_table,
)


def create_omp_job(X, Y):
    """Standardising, in the layout that suits it best, is not timed."""
    A, centred = np.asfortranarray(peers.standardise_columns(X)), Y - Y.mean(axis=0)
    return partial(orthogonal_mp, A, centred, n_nonzero_coefs=9, precompute=False)


def create_product_job(X, fit):
    """Return a job that makes the fit's float32 products X'R, and nothing else."""
    lengths = [np.array([len(path.steps) for path in stage.paths]) for stage in fit.stages]
    widths = [int((steps > k).sum()) for steps in lengths for k in range(steps.max())]
    R = np.random.default_rng(0).standard_normal((len(fit.paths), len(X)), dtype=np.float32)
    A = X.astype(np.float32, order="F")
    return lambda: [(R[:width] @ A).shape for width in widths]


def run_speed_benchmark():
    def measure_row(shape, name, peer, goal, rounds=7):
        X, Y = draw_data(*shape)
        fit_job = partial(tascs_ref.fit, X, Y)
        peer_job = create_omp_job(X, Y) if peer is create_omp_job else partial(peer, X, Y)
        fit, product_seconds, peer_seconds = measure_median_seconds(
            fit_job, create_product_job(X, fit_job()), peer_job, rounds=rounds
        )
        return (
            format_shape(*shape),
            fit,
            f"{product_seconds / fit:.0%}",
            name,
            peer_seconds,
            f"{peer_seconds / fit:.1f}×",
            goal,
        )

    comparisons = [
        ((200, 20_000, 50), "`orthogonal_mp`", create_omp_job, "4×"),
        ((500, 5000, 200), "`orthogonal_mp`", create_omp_job, "4×"),
        ((100, 200, 50), "abess", competitors.fit_abess, "4×"),
        (
            (200, 400, 20),
            "`LassoCV`, `GraphicalLassoCV`",
            competitors.fit_lasso_and_graphical_lasso,
            "100×",
            3,
        ),
        ((350, 12_000, 80), "`orthogonal_mp`", create_omp_job, "none"),
        ((150, 120, 12), "abess", competitors.fit_abess, "none"),
    ]
    column_names = "n × p × q", "Fit, s", "In X'R", "Peer", "Peer, s", "Speed-up", "Goal"
    print_table(column_names, (measure_row(*comparison) for comparison in comparisons))


def run_factor_benchmark():
    """Errors with four latent factors give a graph with many cycles, and a chain gives none."""
    sample, rng = Design("I", 900, 40, 800, p0=3).draw(0), np.random.default_rng(0)
    mean = sample.X @ sample.coef
    errors = rng.normal(size=(900, 4)) @ rng.normal(size=(4, 800)) + rng.normal(size=(900, 800))
    jobs = [partial(tascs_ref.fit, sample.X, Y) for Y in (sample.Y, mean + errors)]
    times = measure_median_seconds(*jobs, rounds=3)
    rows = [
        (name, f"{len(job().edges):,}", seconds, f"{seconds / times[0]:.1f}×")
        for name, job, seconds in zip(("AR(0.5) chain", "4 factors"), jobs, times, strict=True)
    ]
    print_table(("Errors", "Edges", "Fit, s", "Ratio"), rows)


def run_scale_benchmark():
    def measure_row(shape, refit="ols"):
        X, Y = draw_data(*shape)
        job = partial(tascs_ref.fit, X, Y, refit=refit)
        fit, peak = job(), measure_peak_bytes(job)
        selected = f"{np.count_nonzero(fit.coef):,}, {len(fit.edges):,}"
        return (
            format_shape(*shape),
            refit,
            selected,
            measure_seconds(job),
            peak / 1e6,
            X.nbytes / 1e6,
        )

    shapes = [(200, 1000, 20), (2000, 1000, 20), (20_000, 1000, 20), (200, 10_000, 20)]
    shapes += [(200, 100_000, 20), (200, 1000, 200), (200, 1000, 2000), (500, 100_000, 100)]
    jobs = [*((shape,) for shape in shapes), *(((300, 1000, 1000), r) for r in ("ols", "gls"))]
    column_names = "n × p × q", "Refit", "Effects, edges", "Seconds", "Peak, MB", "X, MB"
    print_table(column_names, (measure_row(*job) for job in jobs))
