"""Selection and prediction against the peers, on shared draws and on real data."""

import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tascs_ref
from tascs_ref import competitors
from tascs_ref.analysis.resampling import prediction_error
from tascs_ref.datasets import NUTRIMOUSE_DIRECTORY
from tascs_ref.runtime.parallel import run_jobs
from tascs_ref.simulation import Design, Study, grid, run_study
from tascs_ref.variants import fit_pooled_stepwise
from tests.benchmarks import peers
from tests.benchmarks.timing import format_shape, print_table

DESIGNS = grid(type=["I", "II", "III", "IV"], rho=[0.3, 0.9], n=150, p=300, q=20, p0=6, h=0.7)
SEED = 2029
"""Held out: the variant's settings are not tuned on this seed."""

METHODS = {
    "Stage 1": partial(tascs_ref.fit, stages=1),
    "TASCs": tascs_ref.fit,
    "GLS refit": partial(tascs_ref.fit, refit="gls"),
    "Variant": fit_pooled_stepwise,
    "abess": competitors.fit_abess,
    "Lasso": competitors.fit_lasso_and_graphical_lasso,
    "Multi-task": peers.fit_multi_task_lasso,
}
FORMATS = {
    "wrong": ".1f",
    "pdr": ".2f",
    "fdr": ".2f",
    "prediction_error": ".2f",
    "graph_wrong": ".1f",
}


def run_accuracy_benchmark(replications=20, checkpoint=None):
    methods = METHODS | {"True supports": peers.fit_true_supports}
    run = partial(run_study, seed=SEED, workers=-1, checkpoint=checkpoint)
    lassos = {name: methods[name] for name in ("Lasso", "Multi-task")}
    studies = [
        run(DESIGNS, {name: m for name, m in methods.items() if name not in lassos}, replications),
        run([d for d in DESIGNS if d.type != "IV"], lassos, replications),
        run([d for d in DESIGNS if d.type == "IV"], lassos, 3),  # About a minute per fit.
    ]
    print_metric_tables(Study(SEED, tuple(r for part in studies for r in part.records)), methods)


def run_competitor_benchmark(replications=5):
    """Compare with MRCE, DML and aMCR, on smaller designs: their fits take seconds."""
    designs = grid(type=["I", "II", "III", "IV"], rho=[0.3, 0.9], n=100, p=200, q=10, p0=4, h=0.7)
    seconds = defaultdict(list)

    def fit_and_time(name, X, Y):
        start = time.process_time()
        estimate = methods[name](X, Y)
        seconds[name].append(time.process_time() - start)
        return estimate

    methods = {name: METHODS[name] for name in ("TASCs", "GLS refit", "abess")}
    methods |= {"MRCE": competitors.mrce, "DML": competitors.dml, "aMCR": competitors.amcr}
    timed_methods = {name: partial(fit_and_time, name) for name in methods}
    print_metric_tables(run_study(designs, timed_methods, replications, seed=SEED), methods)
    print_table(
        ["CPU seconds for a fit", "Median", "Mean", "Maximum"],
        [(name, np.median(s), np.mean(s), max(s)) for name, s in seconds.items()],
    )


def run_variant_speed_benchmark(replications=3):
    """Compare the CPU time of `fit_pooled_stepwise` with that of a default `fit`."""

    def measure_cpu_seconds(method, sample):
        start = time.process_time()
        method(sample.X, sample.Y)
        return time.process_time() - start

    def compute_row(design):
        samples = [design.draw(SEED, replication) for replication in range(replications)]
        tascs, variant = (
            np.mean([min(measure_cpu_seconds(method, s) for _ in range(2)) for s in samples])
            for method in (tascs_ref.fit, fit_pooled_stepwise)
        )
        shape = format_shape(design.n, design.p, design.q)
        return design.type, shape, tascs, variant, f"{variant / tascs:.0f}×"

    sizes = [(100, 200, 10, 4), (200, 400, 20, 8), (200, 20_000, 20, 8)]
    designs = [Design(covariate_type, *size) for covariate_type in ("I", "IV") for size in sizes]
    print_table(["Type", "n × p × q", "`fit`, s", "Variant, s", "Ratio"], map(compute_row, designs))


def print_metric_tables(study, methods):
    results = study.table()
    for metric, number_format in FORMATS.items():
        rows = results[results["metric"] == metric]
        cells = [
            f"{m:{number_format}} ± {e:{number_format}}"
            for m, e in zip(rows.estimate, rows.mc_error, strict=True)
        ]
        pivoted = rows.assign(cell=cells).pivot(
            index=["type", "rho"], columns="method", values="cell"
        )
        pivoted = pivoted[[name for name in methods if name in pivoted]].reset_index()
        print_table(
            [f"`{metric}`: type", "ρ", *pivoted.columns[2:]], pivoted.itertuples(index=False)
        )
    print("\nFailed replications:", sum(record.error is not None for record in study.records))


def run_uneven_benchmark(replications=20):
    """Vary the number and size of the effects, which are nearly equal in the paper's designs."""
    methods = {name: METHODS[name] for name in ("TASCs", "GLS refit", "Variant", "abess")}

    def count_wrong_entries(job):
        design, replication = job
        sample, rng = design.draw(SEED, replication), np.random.default_rng([SEED, replication])
        is_kept = rng.random(sample.coef.shape) < rng.random(design.q)
        B = sample.coef * is_kept * rng.lognormal(0, 0.5, is_kept.shape)
        Y = sample.Y + sample.X @ (B - sample.coef)
        return [((method(sample.X, Y).coef != 0) != (B != 0)).sum() for method in methods.values()]

    def compute_row(design):
        draws = [(design, replication) for replication in range(replications)]
        counts = pd.DataFrame(run_jobs(count_wrong_entries, draws, workers=-1))
        return (
            design.type,
            design.rho,
            *(f"{c.mean():.1f} ± {c.sem():.1f}" for _, c in counts.items()),
        )

    print_table(["Type", "ρ", *methods], map(compute_row, DESIGNS))


def run_real_data_benchmark(data_directories=(), splits=10):
    """Responses are scaled to variance 1 first, so that all have equal weight."""

    def compute_row(data_directory):
        X, Y = (pd.read_csv(data_directory / f"{name}.csv") for name in "XY")
        cells = []
        for method in (METHODS | {"Lasso": peers.fit_lasso}).values():
            result = prediction_error(X, Y / Y.std(), splits, method=method, seed=SEED, workers=-1)
            means = result.responses.mean(numeric_only=True)
            failed = f", {result.failed} refused" if result.failed else ""
            cells.append(f"{means.mse / means.baseline_mse:.2f} ({means.covariates:.1f}{failed})")
        return data_directory.name, *cells

    print_table(
        ["Data", *METHODS], map(compute_row, [NUTRIMOUSE_DIRECTORY, *map(Path, data_directories)])
    )
