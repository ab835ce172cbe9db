"""Every supported format of a table parses to the same values. Invalid files raise an error."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tascs_ref import InvalidData, TooLarge
from tascs_ref.files.options import ReadOptions
from tascs_ref.files.tables import read_table
from tascs_ref.validation import limits

VALUES = np.random.default_rng(0).normal(size=(30, 4)).round(4) * [1, 100, 1e-6, 1]
NAMES = ["a", "b, c", "é", "=1+1"]
IDS = [f"s{i}" for i in range(30)]
UNLABELLED, LABELLED = pd.DataFrame(VALUES, columns=NAMES), pd.DataFrame(VALUES, IDS, NAMES)


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(str(tmp_path / name), ReadOptions(**options))

    return read_content


def format_csv(frame=UNLABELLED, **options):
    return frame.to_csv(**{"index": frame is not UNLABELLED, "float_format": "%.17g"} | options)


FORMATS = {
    "comma": format_csv(),
    "tab": format_csv(sep="\t"),
    "spaces": format_csv(sep=" "),
    "comments": "# made by a, b, c and d\n" * 25 + format_csv(),
    "semicolon": format_csv(sep=";"),
    "decimal commas": format_csv(sep=";", decimal=","),
    "tabs and decimal commas": format_csv(sep="\t", decimal=","),
    "BOM and CRLF": "\ufeff" + format_csv(lineterminator="\r\n"),
    "CR": format_csv(lineterminator="\r"),
    "all quoted": format_csv(quoting=csv.QUOTE_ALL),
    "title": "Expression, batch 2\n\n" + format_csv() + "\n\n",
    "padded title": "Results;;;\n;;;\n" + format_csv(sep=";", decimal=",") + ";;;\n",
    "blank rows": format_csv().replace("\n", "\n\n"),
    "trailing delimiter": format_csv().replace("\n", ",\n"),
    "pandas index": format_csv(index=True),
    "pandas index, saved twice": format_csv(UNLABELLED.reset_index(names="Unnamed: 0")),
    "write.csv": format_csv(
        UNLABELLED.set_axis(map(str, range(1, 31))), quoting=csv.QUOTE_NONNUMERIC
    ),
    "write.table": format_csv(LABELLED, sep="\t", index_label=False),
    "row names": format_csv(LABELLED),
    "id column": format_csv(LABELLED, index_label="mouse"),
    "numeric id column": format_csv(UNLABELLED.set_axis(range(100, 130)), index_label="sample_id"),
    "float ids": format_csv(
        UNLABELLED.set_axis(np.arange(100.0, 130)), index_label="id", float_format=None
    ),
    "symbols and gene ids": format_csv(LABELLED.assign(Entrez_Gene_Id=range(500, 530))),
    "decimal ids": format_csv(
        UNLABELLED.set_axis([f"{i}.1" for i in range(30)]), index_label="sample"
    ),
    "ids like keywords": format_csv(UNLABELLED.set_axis([*IDS[:27], "IID", "5.8S", "#3"])),
    "id column last": format_csv(UNLABELLED.assign(ID=IDS), index=False),
}


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("is_gzipped", [False, True])
def test_every_format_parses_to_the_same_table(read_content, format_name, is_gzipped):
    content = FORMATS[format_name].encode()
    table = (
        read_content(gzip.compress(content), "t.csv.gz") if is_gzipped else read_content(content)
    )
    assert_array_equal(table.data, VALUES)
    assert list(table.names) == NAMES
    assert bool(table.primary_ids) == any(
        keyword in format_name for keyword in ("id", "index", "write", "row n")
    )


@pytest.mark.parametrize("options", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
def test_file_without_header_has_no_column_names(read_content, options):
    for frame in UNLABELLED, LABELLED:
        table = read_content(format_csv(frame, header=False, **options))
        assert_array_equal(table.data, VALUES)
        assert not table.has_names
    assert_array_equal(
        read_content("Experiment,2024\n" + format_csv(LABELLED, header=False)).data, VALUES
    )


@pytest.mark.parametrize(
    ("column_name", "ids"),
    [
        ("mouse", np.arange(30) * 37 % 101),
        ("X", range(1, 31)),
        (None, range(30)),
    ],
)
def test_ambiguous_integer_column_requires_id_column_option(read_content, column_name, ids):
    content, name = (
        format_csv(UNLABELLED.set_axis(ids), index_label=column_name, header=bool(column_name)),
        column_name or "1",
    )
    with pytest.raises(InvalidData, match=f"pass --id-column {name}; if data, --id-column none"):
        read_content(content)
    assert read_content(content, id_column=("none",)).data.shape == (30, 5)
    assert_array_equal(read_content(content, id_column=(name,)).data, VALUES)


@pytest.mark.parametrize("upper_bound", [3, 10**6])
def test_genotypes_and_counts_are_parsed_as_data(read_content, upper_bound):
    counts = pd.DataFrame(
        np.random.default_rng(0).integers(upper_bound, size=(30, 4)), columns=NAMES
    )
    assert_array_equal(read_content(format_csv(counts, index=False)).data, counts)
    content = format_csv(counts, index=False, header=False)
    assert_array_equal(
        read_content(content, header=None if upper_bound == 3 else False).data, counts
    )


def test_single_column_with_decimal_commas_requires_decimal_option(read_content):
    column = UNLABELLED[["a"]]
    assert read_content(format_csv(column, index=False)).data.shape == (30, 1)
    with_decimal_commas = format_csv(column, index=False, sep=";", decimal=",")
    with pytest.raises(InvalidData, match="one number or two"):
        read_content(with_decimal_commas)
    assert_array_equal(read_content(with_decimal_commas, decimal=",").data, column)
    assert_array_equal(read_content(format_csv(), decimal=",").data, VALUES)


def test_workbooks_and_npy_files_are_parsed(tmp_path):
    named = LABELLED.rename(columns={"=1+1": "d"})
    named.to_excel(workbook := tmp_path / "t.xlsx", startrow=2, startcol=1)
    table = read_table(str(workbook), ReadOptions())
    assert_allclose(table.data, VALUES, 1e-15)
    assert table.primary_ids == IDS
    with pd.ExcelWriter(workbook) as writer:
        named.to_excel(writer, sheet_name="X")
        named[["a"]].to_excel(writer, sheet_name="Y")
    with pytest.raises(InvalidData, match="select one"):
        read_table(str(workbook), ReadOptions())
    for source in f"{workbook}#Y", f"{tmp_path}/./t.xlsx#Y":
        assert read_table(source, ReadOptions()).data.shape == (30, 1)

    np.save(array := tmp_path / "t.npy", np.asfortranarray(VALUES))
    assert_array_equal(read_table(str(array), ReadOptions()).data, VALUES)
    np.save(array, np.array([{}], dtype=object))
    with pytest.raises(InvalidData, match="as a numeric array"):
        read_table(str(array), ReadOptions())


DATA_ROWS = "1.5,2.5\n" * 25


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"a,b\n{DATA_ROWS}1.5,²\n", r"t.csv, row 27, column 2 \('b'\): '²' is not a finite"),
        (f"a,b\n{DATA_ROWS}a,b\n{DATA_ROWS}", "a second table or a note starts at row 27"),
        (f"a,b\n{DATA_ROWS}Source: ours\n", "a second table or a note starts at row 27"),
        ("id,a\n" + "".join(f"{i // 2},1.5\n" for i in range(20)), "pass --groups 'id'"),
        (f"a,b\nlow,2.5\n{DATA_ROWS}", "row 2, column 1.*'low' is not a finite number"),
        (f"a,b\n{DATA_ROWS}inf,1\n", "'inf' is not a finite"),
        (f"a,b\n{DATA_ROWS}1,2,3\n", "row 27, column 3: '3' is outside the table"),
        (f"a,a\n{DATA_ROWS}", "column 2: the name 'a' is also at column 1"),
        ("id,a\nx,1.5\ny,2.5\nx,3.5\n", "row 4.*the id 'x' is also at row 2"),
        (f"0,1\n{DATA_ROWS}", "--header or --no-header"),
        ("a;b\n1.234;5.678\n2.345;7\n", "or a thousands separator"),
        ("a;b\n1,5;2,25\n1.234,5;3\n", "row 3, column 1"),
        ("a,b\n1.5,2.5%\n2.5,3.5%\n", "'2.5%' is not a finite number"),
        (",b\n1.5,2.5\n2.5,3.5\n", "column 1: the name is missing"),
        ("a,b\n", "no data rows"),
        ("", "no data rows"),
        ("a,é\n1,2\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_invalid_file_error_includes_location(read_content, content, message):
    with pytest.raises(InvalidData, match=message):
        read_content(content)


def test_entry_limit_is_enforced_during_parsing(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 40)
    with pytest.raises(TooLarge, match="11 × 4"):
        read_content(format_csv())


def test_single_row_without_header_is_data(read_content):
    assert read_content("1.5,2.5,3.5\n").data.to_numpy().tolist() == [[1.5, 2.5, 3.5]]


def test_incomplete_first_row_is_not_a_title(read_content):
    table = read_content("s0,0.1,,,\n" + "".join(f"t{i},1.5,2.5,3.5,4.5\n" for i in range(9)))
    assert_array_equal(table.data.iloc[0], [0.1, np.nan, np.nan, np.nan])


def test_numeric_symbols_are_names(read_content):
    assert read_content("①,②,③\n" + "1.5,2.5,3.5\n" * 9).names == ["①", "②", "③"]
