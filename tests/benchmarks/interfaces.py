"""Timings of the commands, the oracle, verification and studies."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import tascs_ref
from tascs_ref import oracle
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.tables import read_table
from tascs_ref.simulation import Design, run_study
from tests.benchmarks.timing import (
    draw_data,
    format_shape,
    measure_median_seconds,
    measure_seconds,
    print_table,
)

SHAPES = [(60, 90, 7), (300, 3000, 60), (200, 20_000, 20), (150, 400, 400)]


def create_command_job(*arguments):
    return partial(
        subprocess.run,
        [sys.executable, "-m", "tascs_ref", *arguments],
        check=True,
        capture_output=True,
    )


def time_interfaces(shape):
    X, Y = draw_data(*shape, seed=1)
    fit = tascs_ref.fit(X, Y)
    answer = {
        name: getattr(fit, name) for name in ("supports", "edges", "coef", "intercept", "precision")
    }
    with tempfile.TemporaryDirectory() as output_directory:
        files = f"{output_directory}/X.csv", f"{output_directory}/Y.csv"
        for path, A in zip(files, (X, Y), strict=True):
            np.savetxt(path, A, "%.15g", ",")
        jobs = [
            partial(tascs_ref.fit, X, Y),
            partial(oracle.judge, X, Y, answer),
            partial(tascs_ref.verify, X, Y, witness_limit=0),
            partial(read_table, files[0], ReadOptions()),
            create_command_job("fit", *files),
            create_command_job("fit", *files, "--out", output_directory, "--force"),
        ]
        return format_shape(*shape), *measure_median_seconds(*jobs, rounds=1)


def run_interface_benchmark():
    column_names = "n × p × q", "`fit`", "`judge`", "`verify`, no mpmath", "Reading X"
    print_table((*column_names, "`tascs-ref fit`", "With `--out`"), map(time_interfaces, SHAPES))

    study = partial(run_study, Design(), {"TASCs": tascs_ref.fit}, 1000, progress=False)
    jobs = {
        "`tascs-ref --help`": create_command_job("--help"),
        "`tascs-ref demo`": create_command_job("demo"),
        "`oracle.check(tascs_ref.fit)`": partial(oracle.check, tascs_ref.fit),
        "`tascs-ref check --python tascs_ref:fit`": create_command_job(
            "check", "--python", "tascs_ref:fit"
        ),
        "The same, all six functions": create_command_job("check", "--python", "tascs_ref"),
        "The same, `--suite full`": create_command_job(
            "check", "--python", "tascs_ref", "--suite", "full"
        ),
        f"A study of 1,000 draws at {format_shape(100, 200, 10)}": study,
        "The same, 2 workers": partial(study, workers=2),
    }
    print_table(("Job", "Seconds"), ((name, measure_seconds(job)) for name, job in jobs.items()))
