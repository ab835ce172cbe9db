"""The output directories of the commands `simulate` and `study`."""

from pathlib import Path

import pandas as pd

from tascs_ref.files.as_csv import encode_matrix_csv
from tascs_ref.files.as_json import create_header, encode_json
from tascs_ref.files.writing import check_output_paths
from tascs_ref.runtime.console import show_spinner
from tascs_ref.runtime.parallel import Workers
from tascs_ref.simulation.design import Sample
from tascs_ref.simulation.named import get_parameters
from tascs_ref.simulation.outputs import LONG_TABLE_FILES, STUDY_FILES
from tascs_ref.simulation.plan import Plan
from tascs_ref.simulation.records import Record
from tascs_ref.simulation.study import Study

CHECKPOINT_FILE = "checkpoint.jsonl"


def encode_sample_files(sample: Sample, seed: int, replication: int) -> dict[str, bytes]:
    """Return the data and true parameters of `design.draw(seed, replication)`, by file name."""
    x_names = [f"x{i}" for i in range(sample.design.p)]
    y_names = [f"y{j}" for j in range(sample.design.q)]
    truth = create_header("truth") | {
        "design": get_parameters(sample.design),
        "seed": seed,
        "replication": replication,
        "supports": sample.supports,
        "edges": sample.edges,
    }
    return {
        "X.csv": encode_matrix_csv(sample.X, x_names),
        "Y.csv": encode_matrix_csv(sample.Y, y_names),
        "true_coef.csv": encode_matrix_csv(sample.coef, y_names, x_names, "covariate"),
        "true_precision.csv": encode_matrix_csv(sample.precision, y_names, y_names, "response"),
        "truth.json": encode_json(truth),
    }


def run_study_in_directory(
    output_directory: Path, plan: Plan, baseline: str | None, workers: Workers, force: bool
) -> Study:
    """Run or resume `plan` with a checkpoint in `output_directory`, and write `STUDY_FILES`.

    Without `force`, existing files are replaced only by a study that has all of their results.
    """

    def check_files(reused: list[Record]) -> None:
        check_output_paths(
            output_directory, STUDY_FILES, force or _is_continued(output_directory, reused)
        )

    checkpoint = output_directory / CHECKPOINT_FILE
    check_output_paths(output_directory, STUDY_FILES, force or checkpoint.exists())
    study = Study(plan.seed, plan.run(workers, checkpoint, True, check_files), plan.reused_count)
    with show_spinner("Writing"):
        study.save(output_directory, baseline, force=True)
    return study


def _is_continued(output_directory: Path, reused: list[Record]) -> bool:
    """Return True if a study wrote the existing files, and `reused` has all of its results."""
    existing = tuple(name for name in STUDY_FILES if (output_directory / name).is_file())
    if existing not in (STUDY_FILES, LONG_TABLE_FILES):  # Release 0.2.0 wrote the latter.
        return False
    columns = ["replication", "seconds", "error"]
    try:
        path = output_directory / "replications.csv"
        previous = pd.read_csv(path, usecols=columns, converters={"seconds": float})
    except ValueError:
        return False
    # A duration is measured to the nanosecond, so it identifies a run in both files.
    results = previous[previous["error"].isna()]
    runs = set(zip(results["replication"], results["seconds"], strict=True))
    return runs <= {(record.replication, record.seconds) for record in reused}
