"""Splitting delimited text or a workbook into rows of cells. The suffix selects the parser."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import NamedTuple

import clevercsv
from python_calamine import CalamineError, CalamineWorkbook, CellError

from tascs_ref.core.errors import InvalidData
from tascs_ref.files.layouts import MARKERS
from tascs_ref.files.limits import check_size

MAX_LINE_LENGTH = 2**28
"""The maximum characters in one read, which bounds memory for a file with no line breaks."""

DELIMITER_SAMPLE_LENGTH = 2**14
DELIMITER_SAMPLE_LINES = 60

WORKBOOK_SOURCE = re.compile(r"(?is)(?P<path>.*?\.xls[xm])(#(?P<sheet>.*))?")


class Row(NamedTuple):
    """A row with at least one nonempty cell, and its 1-based number in the file."""

    number: int
    cells: list[str]

    def get_cell(self, column: int) -> str:
        """Return a cell without surrounding whitespace, or "" if the row is shorter."""
        return self.cells[column].strip() if column < len(self.cells) else ""

    def list_values(self) -> list[str]:
        """Return the nonempty cells, without surrounding whitespace."""
        return [cell for cell in map(str.strip, self.cells) if cell]


@contextmanager
def open_rows(
    source: str, decimal: str | None, excluded: list[str]
) -> Iterator[tuple[Iterator[Row], str]]:
    """Yield the rows and the delimiter ("" for a workbook). Marker lines go to `excluded`."""

    def is_marker(line: str) -> bool:
        excluded.extend(names := [name for name, marker in MARKERS.items() if marker.match(line)])
        return bool(names)

    workbook = WORKBOOK_SOURCE.fullmatch(source)
    path = Path(workbook["path"] if workbook else source)
    try:
        check_size(source, path.stat().st_size)
        if workbook:
            rows = _skip_blank_rows(enumerate(_read_sheet(path, workbook["sheet"]), 1))
            yield (row for row in rows if not is_marker(row.cells[0])), ""
            return
        open_file = gzip.open if path.suffix.lower() == ".gz" else open
        with open_file(path, "rt", encoding="utf-8-sig", newline="") as file:
            lines = iter(partial(file.readline, MAX_LINE_LENGTH), "")
            yield _split_lines(("\n" if is_marker(line) else line for line in lines), decimal)
    except UnicodeDecodeError as error:
        raise InvalidData(
            f"{source} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx; a gzipped file's "
            "name must end in .gz."
        ) from error
    except (OSError, EOFError, csv.Error, zlib.error, zipfile.BadZipFile, CalamineError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InvalidData(f"cannot read {source}: {reason}") from error


def _split_lines(lines: Iterator[str], decimal: str | None) -> tuple[Iterator[Row], str]:
    lines, first_lines = tee(lines)
    sample = list(islice(filter(str.strip, first_lines), DELIMITER_SAMPLE_LINES))
    delimiter = _detect_delimiter([line for line in sample if line[0] != "#"] or sample, decimal)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return _skip_blank_rows((reader.line_num, cells) for cells in reader), delimiter


def _detect_delimiter(lines: list[str], decimal: str | None) -> str:
    """Return a tab if the data lines have one, as text may hold the other delimiters."""
    lines = [line.replace("\0", "") for line in lines[len(lines) // 2 :]]
    # --decimal applies to both X and Y, so ignore it for a file that has decimal points.
    has_commas = decimal != "," or re.search(r"(?m)(^|,)-?\d+\.\d+(,|\r?$)", "".join(lines))
    delimiters = [
        delimiter
        for delimiter in ("\t,;| " if has_commas else "\t;| ")
        if 2 * sum(delimiter in line.strip(" \r\n") for line in lines) > len(lines)
    ]
    if len(delimiters) > 1 and "\t" not in delimiters:
        sample = "".join(lines[: 1 + DELIMITER_SAMPLE_LENGTH // len(lines[-1])])
        dialect = clevercsv.Sniffer().sniff(sample[: 2 * DELIMITER_SAMPLE_LENGTH], delimiters)
        return (dialect and dialect.delimiter) or delimiters[0]
    return [*delimiters, "," if has_commas else "\t"][0]


def _read_sheet(path: Path, sheet_name: str | None) -> Iterator[list[str]]:
    """Return the rows of the sheet `sheet_name`, or by default of the only nonempty sheet."""
    with zipfile.ZipFile(path) as archive:
        check_size(str(path), sum(member.file_size for member in archive.infolist()))
    with CalamineWorkbook.from_path(path) as workbook:
        names = [sheet_name] if sheet_name in workbook.sheet_names else workbook.sheet_names
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        nonempty_sheets = [sheet for sheet in sheets if sheet.height]
        if sheet_name not in workbook.sheet_names and (sheet_name or len(nonempty_sheets) > 1):
            raise InvalidData(
                f"{path} has the nonempty sheets {[sheet.name for sheet in nonempty_sheets]}; "
                f"select one with '{path}#NAME'"
            )
        rows = [
            row for sheet in nonempty_sheets for row in sheet.to_python(False, preserve_errors=True)
        ]
    return ([_format_workbook_cell(cell) for cell in row] for row in rows)


def _format_workbook_cell(cell: object) -> str:
    """Return `cell` as a string. An integer-valued float may be an id, so it has no ".0"."""
    if isinstance(cell, CellError):
        return cell.value
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _skip_blank_rows(rows: Iterator[tuple[int, list[str]]]) -> Iterator[Row]:
    return (Row(number, cells) for number, cells in rows if any(map(str.strip, cells)))
