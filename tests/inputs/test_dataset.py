"""Matching samples between files, and selecting responses, variables and complete samples."""

import itertools
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tascs_ref import InvalidData, InvalidOption
from tascs_ref.inputs.dataset import select_top_columns

IDS = [f"s{i}" for i in range(30)]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)).round(3), IDS, list("abcd"))
Y = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 2)).round(3), IDS, list("uv"))
ORDER = np.random.default_rng(2).permutation(30)
SEX = ["F", "M", "M"] * 10


@pytest.fixture
def load_frames(load_dataset):
    """Write X and Y, with the index unless it is a `RangeIndex` named "none", and load them."""

    def load_frames(x, y, *options):
        for name, frame in {"X.csv": x, "Y.csv": y}.items():
            frame.to_csv(name, index=frame.index.name != "none")
        return load_dataset("X.csv", "Y.csv", *options)

    return load_frames


def relabel_rows(frame, labels=range(30), name=None):
    return frame.set_axis(pd.Index(labels, name=name))


def drop_ids(frame):
    return relabel_rows(frame, range(len(frame)), "none")


def assert_paired(dataset, ids=IDS):
    rows = np.argsort(dataset.x["a"].to_numpy())
    expected = X.join(Y).loc[ids].sort_values("a")
    assert_array_equal(np.hstack([dataset.x, dataset.y])[rows], expected)


NUMBERED_Y = relabel_rows(Y, range(1, 31), "sample_id")
PAIRS = {
    "ids": (X, Y.iloc[ORDER]),
    "no ids": (X, drop_ids(Y)),
    "row numbers": (relabel_rows(X), Y),
    "row numbers of pandas and R": (relabel_rows(X), relabel_rows(Y, range(1, 31))),
    "row numbers and other numbers": (relabel_rows(X), relabel_rows(Y, range(100, 130), "id")),
    "two shuffled indices": (relabel_rows(X)[::-1], relabel_rows(Y).iloc[ORDER]),
    "ids beside row numbers": (
        relabel_rows(X).assign(id=IDS),
        relabel_rows(Y.assign(id=IDS).iloc[ORDER]),
    ),
    "second id column": (
        relabel_rows(X, range(1, 31), "id").assign(name=IDS).iloc[ORDER],
        NUMBERED_Y,
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_rows_are_paired(load_frames, name):
    assert_paired(load_frames(*PAIRS[name]))


def test_row_numbers_in_another_order_need_the_match_option(load_frames):
    shuffled = relabel_rows(Y).iloc[ORDER]
    with pytest.raises(InvalidData, match="--match id or --match position"):
        load_frames(relabel_rows(X), shuffled)
    assert_paired(load_frames(relabel_rows(X), shuffled, "--match", "id"))
    assert_paired(load_frames(relabel_rows(X.iloc[ORDER]), shuffled, "--match", "position"))


def test_second_id_columns_do_not_override_first_ones(load_frames):
    x, y = relabel_rows(X, range(100, 130)), relabel_rows(Y, range(100, 130))
    with pytest.raises(InvalidData, match="no id is in both files"):
        load_frames(x.assign(sample=IDS), y.assign(sample=list(map(str.upper, IDS))))


def test_integer_ids_among_counts_need_the_id_option(load_frames):
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.integers(10**5, size=(30, 3))).add_prefix(name) for name in "xy")
    x, y = drop_ids(x), drop_ids(y.assign(y0=x["x0"]).iloc[ORDER])
    for options in [], ["--id-column", "x0"]:
        with pytest.raises(InvalidData, match="pass --id-column x0 --id-column y0"):
            load_frames(x, y, *options)
    dataset = load_frames(x, y, "--id-column", "x0", "--id-column", "y0")
    assert_array_equal(dataset.y.iloc[ORDER], y[["y1", "y2"]])
    assert load_frames(x, y, "--id-column", "none").x.shape == (30, 3)


def test_blank_rows_at_different_indices_raise(load_frames):
    def blank_out_row(frame, label):
        return drop_ids(frame.drop(label).reindex(IDS))

    with pytest.raises(InvalidData, match=r"Y.csv, row 4: this row is blank"):
        load_frames(blank_out_row(X, "s27"), blank_out_row(Y, "s2"))
    for y in blank_out_row(Y, "s2"), drop_ids(Y.drop("s2")):
        assert_paired(load_frames(blank_out_row(X, "s2"), y), X.index.drop("s2"))


def test_non_numeric_columns_are_listed_in_one_error(load_frames):
    x, y = X.assign(sex=SEX, note=IDS[::-1]), Y.assign(**{"diet, week 1": SEX})
    with pytest.raises(InvalidData, match=r"sex, note in X.csv; diet, week 1 in Y.csv") as error:
        load_frames(x, y)
    assert_paired(load_frames(x, y, "--exclude", str(error.value).split("'")[-2]))


@pytest.mark.parametrize("marker", ["", "NA", "#N/A", "n.d.", -99])
def test_incomplete_samples_raise_or_are_dropped(load_frames, marker):
    y = Y.astype(object)
    y.loc["s0", "v"] = y.loc["s7"] = marker
    with pytest.raises(InvalidData, match=r"Y.csv, row 2: the value of 'v' is missing.* s0, s7"):
        load_frames(X, y, "--na-values=n.d.,-99")
    dataset = load_frames(X, y, "--na-values=n.d.,-99", "--missing", "drop")
    assert_paired(dataset, X.index.drop(["s0", "s7"]))
    assert dataset.notes[-1].endswith("s0, s7.")


def test_workbook_errors_are_not_blank_cells(load_dataset):
    workbook = openpyxl.Workbook()
    for row in [["u", "v"], *Y.to_numpy().tolist(), ["#DIV/0!", "#DIV/0!"]]:
        workbook.active.append(row)
    workbook.save("Y.xlsx")
    with pytest.raises(InvalidData, match=r"row 32, column 1 \('u'\): '#DIV/0!' is not a finite"):
        load_dataset("Y.xlsx")


def test_samples_are_excluded_by_id_or_location(load_frames):
    assert_paired(load_frames(X, Y, "--exclude", "s0"), IDS[1:])
    assert_paired(load_frames(drop_ids(X), drop_ids(Y), "--exclude", "row 2"), IDS[1:])
    with pytest.raises(InvalidOption, match="--exclude: no file has the column 's99'"):
        load_frames(X, Y, "--exclude", "s99")


def test_adjustment_columns_come_from_either_file(load_frames):
    x, y = X.assign(sex=SEX, batch=[1, 2] * 15), Y.assign(age=np.arange(30.5, 60)).iloc[ORDER]
    dataset = load_frames(x, y, "--adjust", "sex,age,batch", "--categorical", "batch")
    assert_paired(dataset)
    assert dataset.adjust.to_dict("list") == {
        "sex": SEX,
        "age": np.arange(30.5, 60).tolist(),
        "batch": ["1", "2"] * 15,
    }


def test_adjustment_file_is_matched_by_id(load_frames):
    sheet = pd.DataFrame({"sex": SEX, "age": np.arange(30.5, 60)}, IDS)
    sheet.reindex([*sheet.index[ORDER], "unused"]).to_csv("W.csv")
    assert load_frames(X, Y, "--adjust", "W.csv").adjust.equals(sheet)
    assert load_frames(X, Y, "--adjust", "W.csv,age").adjust.equals(sheet[["age"]])
    sheet[["age"]].iloc[ORDER].T.to_csv("W.csv")
    assert load_frames(drop_ids(X), Y, "--adjust", "W.csv").adjust.equals(sheet[["age"]])
    sheet[1:].to_csv("W.csv")
    with pytest.raises(InvalidData, match=r"only X.csv has s0"):
        load_frames(X, Y, "--adjust", "W.csv")
    assert_paired(load_frames(X, Y, "--adjust", "W.csv", "--match", "shared"), IDS[1:])


def test_replicates_are_grouped_by_option_or_by_a_second_id_column(load_frames):
    subjects = [str(i // 3) for i in range(30)]
    for name, options in {"subject": [], "cage": ["--groups", "cage"]}.items():
        dataset = load_frames(X, Y.assign(**{name: subjects}).iloc[ORDER], *options)
        assert_paired(dataset)
        assert_array_equal(pd.factorize(np.array(dataset.groups))[0], np.arange(30) // 3)
    assert load_frames(X.assign(sex=SEX), Y, "--id-column", "sex").groups is None


def test_groups_that_differ_between_files_without_ids_raise(load_frames):
    for cages in [f"c{i // 3}" for i in range(30)], np.arange(30) // 3:
        x, y = X.assign(cage=cages), Y.assign(cage=cages).iloc[ORDER]
        with pytest.raises(InvalidData, match="'cage' differs"):
            load_frames(drop_ids(x), drop_ids(y), "--groups", "cage")


def test_responses_are_selected_by_name_and_glob(load_dataset):
    X.assign(**{"u1": Y["u"], "v, w": Y["v"]}).to_csv("all.csv")
    assert list(load_dataset("all.csv", "--responses", "u*, a").y) == ["u1", "a"]
    assert list(load_dataset("all.csv", "--responses", "v, w").x) == [*"abcd", "u1"]
    with pytest.raises(InvalidData, match="no column 's1'; it is a sample's id"):
        load_dataset("all.csv", "--responses", "s1")


def test_top_columns_are_ranked_by_median_absolute_deviation_and_then_variance():
    frame = pd.DataFrame(
        {"rare": [0] * 9 + [1], "common": [0] * 6 + [2] * 4, "narrow": np.arange(10) / 9}
    )
    assert list(select_top_columns(frame, 1)) == ["narrow"]
    assert list(select_top_columns(frame, 2)) == ["common", "narrow"]


GENOTYPES = np.random.default_rng(0).integers(3, size=(30, 4))


def format_rows(header, format_annotations, samples=IDS, delimiter="\t"):
    """Return a table with the columns of `GENOTYPES` as rows, after their annotations."""
    rows = [[*header.split(), *samples]]
    rows += [[*format_annotations(j).split(), *map(str, GENOTYPES[:, j])] for j in range(4)]
    return "".join(delimiter.join(row).replace("~", " ") + "\n" for row in rows)


TRANSPOSED_LAYOUTS = {
    "QTLtools": format_rows("#Chr start end pid gid strand", lambda j: f"chr1 {j}0 {j}9 g{j} G +"),
    "UCSC": "track name=a\n"
    + format_rows("chrom chromStart chromEnd name score strand", lambda j: f"X {j} 9 g{j} 0 -"),
    "GCT 1.2": "#1.2\n4\t30\n" + format_rows("NAME Description", lambda j: f"g{j} na"),
    "GCT 1.3": "#1.3\n4\t30\t0\t0\n" + format_rows("id", lambda j: f"g{j}"),
    "featureCounts": '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "a.gtf"\n'
    + format_rows(
        "Geneid Chr Start End Strand Length",
        lambda j: f"g{j} 1;1 {j}0;{j}5 {j}4;{j}9 +;+ 1{j}00",
        [f"bam/{name}.sorted.bam" for name in IDS],
    ),
    "HTSeq": format_rows("gene", lambda j: f"g{j}") + "__no_feature" + "\t7" * 30 + "\n",
    ".traw": format_rows(
        "CHR SNP (C)M POS COUNTED ALT", lambda j: f"1 g{j} 0.5 {j}00 A G", [f"0_{s}" for s in IDS]
    ),
    "QIIME": "# Constructed from biom file\n"
    + format_rows("#OTU~ID Consensus~Lineage", lambda j: f"g{j} k__A;~p__B,~C;~c__"),
    "write.table": format_rows("", lambda j: f'"g{j}"', delimiter=" "),
}


@pytest.mark.parametrize("name", TRANSPOSED_LAYOUTS)
def test_known_layout_keeps_only_the_data(load_dataset, name):
    Path("X.txt").write_text(TRANSPOSED_LAYOUTS[name])
    Y.iloc[ORDER].to_csv("Y.csv")
    dataset = load_dataset("X.txt", "Y.csv", "--transpose-x")
    assert (list(dataset.x), dataset.x.shape) == (["g0", "g1", "g2", "g3"], (30, 4))
    assert_array_equal(np.hstack([dataset.x, dataset.y]), np.hstack([GENOTYPES, Y]))


def test_plink_samples_are_matched_by_family_and_individual(load_dataset):
    ids = pd.MultiIndex.from_tuples(itertools.product(range(10), [1, 2, 3]), names=["FID", "IID"])
    fam = pd.DataFrame({"PAT": 0, "MAT": 0, "SEX": [1, 2] * 15, "PHENOTYPE": Y["u"].array}, ids)
    fam.join(pd.DataFrame(GENOTYPES, ids).add_prefix("rs")).to_csv("X.raw", sep=" ")
    Y.set_axis(ids.set_names("#FID", level=0)).iloc[ORDER].to_csv("Y.txt", sep="\t")
    dataset = load_dataset("X.raw", "Y.txt")
    assert_array_equal(np.hstack([dataset.x, dataset.y]), np.hstack([GENOTYPES, Y]))
    dataset = load_dataset("X.raw", "--responses", "PHENOTYPE", "--adjust", "SEX")
    assert_array_equal(dataset.y.join(dataset.adjust), fam[["PHENOTYPE", "SEX"]])


def test_total_row_of_a_transposed_table_raises(load_dataset):
    X.assign(Total=X.sum(axis=1)).T.to_csv("X.csv")
    with pytest.raises(InvalidData, match="the row 'Total' is a summary"):
        load_dataset("X.csv", "--transpose", "--responses", "a")
