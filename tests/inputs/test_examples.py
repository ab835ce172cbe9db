"""Each directory of tests/data/inputs gives the right fit, or an error that names its fault."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

import tascs_ref

INPUTS = Path(__file__).parents[1] / "data/inputs"

USUAL = 24, {"a": {"g1": 1.99}, "b": {"g3": -1}}
THREE = 40, {"a": {"g1": 2.03}, "b": {"g3": -0.92}, "c": {"g5": 1.51}}
PLINK = 40, {"a": {"g1_A": 2.13}, "b": {"g3_A": -0.91}, "c": {"g5_A": 1.35, "g2_A": 0.21}}
DROP = "--na-values=-9 --missing drop"

# Arguments, then the sample count and the effects, then part of the notes.
FITS = [
    ("bed-coordinates --transpose --responses a,b", USUAL, "#chr, start, end"),
    ("barcode-ids", (60, {f"r{j}": {f"g{j}": 2} for j in range(3)}), "matched by id"),
    ("gene-length-column --transpose --responses a,b,c", THREE, "counts.tsv: Length"),
    ("plink-raw-quantitative", PLINK, "PAT, MAT, SEX, PHENOTYPE, FID"),
    ("plink-raw-families", PLINK, "matched by id"),
    ("make-names-counter --transpose-x", THREE, "matched by id"),
    ("space-separated", USUAL, "matched by id"),
    ("gct --transpose", USUAL, "X.gct: Description"),
    ("gene-named-nan --transpose", (24, {"a": {"nan": 1.99}, "b": {"NA": -1}}), ""),
    ("ids-like-numbers", USUAL, "reordered"),
    ("geo-series-matrix --transpose-x", THREE, "marker lines of GEO"),
    ("shifted-ids --match shared", (29, {"u": {"a": 3.02}, "v": {"b": 2.02}}), "Y.csv has 30"),
    (
        "outlier-sample --exclude s11",
        (39, {"a": {"g1": 2.042}, "b": {"g3": -0.9}, "c": {"g5": 1.52}}),
        "Excluded from Y.csv: s11",
    ),
    (
        f"missing-code-response {DROP}",
        (37, {"a": {"g1": 2.1305}, "b": {"g3": -0.8824}, "c": {"g5": 1.3549, "g2": 0.216}}),
        "s04, s17, s29",
    ),
    (
        f"missing-code-genotype {DROP}",
        (37, {"a": {"g1": 2.1495}, "b": {"g3": -0.9}, "c": {"g5": 1.31, "g2": 0.23}}),
        "s01, s03, s06",
    ),
    (
        "biom-taxonomy --transpose-x",
        (40, {"a": {"g1": 0.051}, "b": {"g3": -0.023}, "c": {"g5": 0.038}}),
        "X.tsv: taxonomy",
    ),
    (
        "excel-serial-names --transpose-x",
        (40, {"a": {"44806": 2.03}, "b": {"44621": -0.92}, "c": {"44896": 1.51}}),
        "",
    ),
]

# Arguments, then the exit code, then parts of the output.
OUTPUTS = [
    ("numeric-header", 2, ["--header or --no-header"]),
    ("different-ids", 2, ["no id is in both files"]),
    ("shifted-ids", 2, ["only X.csv has 0; only Y.csv has 30", "--match shared"]),
    ("summary-row --responses r*", 2, ["'Std. Dev.' is the standard deviation"]),
    ("error-cells", 2, ["X.xlsx, row 2", "is missing"]),
    ("proportions", 2, ["sum to a constant", "Leave one out"]),
    ("rounded-proportions", 2, ["u, v, w sum to a constant"]),
    ("missing-code-response", 2, ["-9 looks like", "s04, s17, s29", DROP]),
    ("missing-code-genotype", 2, ["-9 looks like", "s01, s03, s06", DROP]),
    ("outlier-sample", 2, ["s11 in Y", "--allow extreme"]),
    ("duplicated-samples", 2, ["s00_r0 = s00_r1"]),
    ("correlation-matrix --responses a,b,c", 2, ["symmetric"]),
    ("category", 2, ["--adjust sex"]),
    ("rare-taxa", 2, ["almost no nonzero", "rare0 and rare1, rare2 and rare3, rare4 and rare5"]),
    ("second-table --responses a,b", 2, ["second table", "starts at row 27"]),
    ("transpose-hint", 2, ["pass --transpose;"]),
    ("outlier-sample --allow extreme", 0, ["40 samples"]),
    ("otu-delimiter --transpose-y --top-y 10", 0, ["24 samples (S01 to S24), 10 columns"]),
    (
        "sample-subset --match shared",
        0,
        ["20 samples", "S21, S22, S23, S24", "g1 (+2.0", "g3 (-0.9"],
    ),
    ("category --adjust sex", 0, ["sex (2 levels)", "g1 (+", "g3 (-"]),
    ("network-only", 0, ["X: none", "+0.504"]),
]


def list_arguments(example, monkeypatch):
    directory, *options = shlex.split(example)
    monkeypatch.chdir(INPUTS / directory)
    return [*sorted(path.name for path in Path().iterdir()), *options]


@pytest.mark.parametrize(("example", "expected", "note"), FITS, ids=[row[0] for row in FITS])
def test_example_gives_the_expected_fit(load_dataset, monkeypatch, example, expected, note):
    dataset = load_dataset(*list_arguments(example, monkeypatch))
    fit = tascs_ref.fit(dataset.x, dataset.y)
    effects = {
        response: {dataset.x.columns[i]: fit.coef[i, j] for i in fit.supports[j]}
        for j, response in enumerate(dataset.y)
    }
    assert (fit.n, fit.edges) == (expected[0], ())
    assert effects == {name: pytest.approx(row, abs=0.01) for name, row in expected[1].items()}
    assert note in " ".join(dataset.notes)


@pytest.mark.parametrize(("example", "code", "parts"), OUTPUTS, ids=[row[0] for row in OUTPUTS])
def test_example_gives_the_expected_output(run, monkeypatch, example, code, parts):
    result = run("fit", *list_arguments(example, monkeypatch), "--resamples", 0)
    assert (result.code, [part for part in parts if part not in result.text]) == (code, [])


@pytest.mark.slow
def test_replicates_stay_together_in_subsamples(run, monkeypatch, tmp_path):
    example = "replicates-in-resampling --id-column sample --id-column subject --workers 1"
    run("stability", *list_arguments(example, monkeypatch), "--repeats", 10, "--out", tmp_path)
    errors = pd.read_csv(tmp_path / "prediction_error.csv")
    assert (errors["mse"] > 0.5 * errors["baseline_mse"]).all()  # The responses are noise.
