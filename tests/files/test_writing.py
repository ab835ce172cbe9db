import csv
from pathlib import Path

import pytest

from tascs_ref import InvalidOption, __version__
from tascs_ref.files.as_csv import encode_csv
from tascs_ref.files.as_json import create_header, encode_json, has_format
from tascs_ref.files.writing import write_files


def test_existing_file_is_overwritten_only_with_force(tmp_path):
    (tmp_path / "b").write_text("existing")
    with pytest.raises(InvalidOption, match="already exists"):
        write_files(tmp_path, {"a": b"new", "b": b"new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "existing"}
    with pytest.raises(InvalidOption, match="not a directory"):
        write_files(tmp_path / "b", {"a": b"new"}, force=True)
    write_files(tmp_path, {"b": b"new"}, force=True)
    assert (tmp_path / "b").read_text() == "new"


def test_write_error_leaves_existing_files_unchanged(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    write_bytes = Path.write_bytes

    def fail_on_second_file(path, content):
        write_bytes(path, content[:2])
        if content == b"second":
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail_on_second_file)
    with pytest.raises(OSError, match="No space"):
        write_files(tmp_path, {"a": b"first", "b": b"second"}, force=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_csv_escapes_formulas_but_not_negative_numbers():
    names = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "'=a"]
    header, row = csv.reader(encode_csv([*names, "a-b"], [[-0.1, 1e-300]]).decode().splitlines())
    assert header == [*(f"'{name}" for name in names), "a-b"]
    assert row == ["-0.1", "1e-300"]


def test_json_header_has_stable_bytes():
    assert encode_json(create_header("study")) == b'{"format":"tascs-ref study","version":1}\n'
    header = create_header("fit", include_release=True)
    assert header["written_by"] == __version__
    assert (has_format(header, "fit"), has_format(header, "case")) == (True, False)
