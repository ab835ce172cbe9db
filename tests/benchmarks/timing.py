"""Measuring, and printing Markdown."""

import statistics
import time
import tracemalloc

from tascs_ref.simulation import Design


def draw_data(n, p, q, seed=0):
    """Type I, with 8 true covariates a response, h = 0.8 and AR(0.5) errors."""
    sample = Design("I", n, p, q, p0=8).draw(seed)
    return sample.X, sample.Y


def measure_seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def measure_median_seconds(*jobs, rounds=5):
    """Run the jobs in turn, so that other load affects all equally, after one round to warm up."""
    times = [[measure_seconds(job) for job in jobs] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def measure_peak_bytes(job):
    """Return the most that the job has allocated at once, through Python or NumPy."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def print_table(column_names, rows):
    print(f"\n| {' | '.join(column_names)} |\n|{'---|' * len(column_names)}")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def format_shape(*lengths):
    return " × ".join(f"{length:,}" for length in lengths)
