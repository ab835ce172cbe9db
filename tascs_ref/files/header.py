"""Detection of title rows, the header row and the first data row."""

from itertools import pairwise
from statistics import multimode

from tascs_ref.core.errors import InvalidData
from tascs_ref.files.cells import are_labels, is_number, is_range_index, is_text
from tascs_ref.files.columns import ID_COLUMN_NAME
from tascs_ref.files.layouts import find_columns, find_layouts
from tascs_ref.files.rows import Row


def find_header(source: str, rows: list[Row], has_header: bool | None) -> tuple[Row | None, int]:
    """Return the header, or None, and the index of the first data row. `has_header` is --header."""
    if len(rows) == 1 and not has_header and all(map(is_number, rows[0].list_values())):
        return None, 0
    if len(rows) < 2:
        raise InvalidData(f"{source} has no data rows")
    data_rows = [row for row in rows if not row.get_cell(0).startswith("#")] or rows
    data_rows = data_rows[len(data_rows) // 2 :]
    width = max(multimode(len(row.list_values()) for row in data_rows))
    text_count = max(multimode(map(_count_text_cells, data_rows)))

    def is_comment(row: Row) -> bool:
        return row.get_cell(0)[:2] in ("#", "# ", "##")

    def is_title(row: Row, next_row: Row) -> bool:
        # R's write.table writes a header of width - 1 cells, so that width is not enough.
        count, extra_text = len(row.list_values()), _count_text_cells(next_row) - text_count
        return (
            count < width - 1
            or (count < max(width, 2) and extra_text > (width - text_count) / 2)
            or (is_comment(row) and (extra_text > 0 or is_comment(next_row)))
            or (count < width and not next_row.get_cell(0))
        )

    start = next((i for i, pair in enumerate(pairwise(rows)) if not is_title(*pair)), len(rows) - 2)
    if _is_header(source, rows[start], rows[start + 1 :], text_count, has_header):
        return rows[start], start + 1
    while _follows_data(rows, start):
        start -= 1
    return None, start


def _count_text_cells(row: Row) -> int:
    return sum(map(is_text, row.list_values()))


def _follows_data(rows: list[Row], index: int) -> bool:
    """Return whether the preceding row is no title, but data with missing values: `s0,0.1,,`."""
    previous, row = rows[index - 1], rows[index]
    return (
        index > 0
        and any(map(is_number, previous.list_values()))
        and _count_text_cells(previous) <= _count_text_cells(row)
        and (len(previous.cells) >= len(row.cells) or not _count_text_cells(previous))
    )


def _is_header(
    source: str, row: Row, body: list[Row], text_count: int, has_header: bool | None
) -> bool:
    """Return whether `row` is a header, or raise if it is ambiguous."""
    values, first_cell = row.list_values(), row.get_cell(0)
    has_text_above_number = any(
        is_text(row.get_cell(c)) and not is_text(body[0].get_cell(c)) for c in range(len(row.cells))
    )
    if has_header is False and not has_text_above_number:
        return False
    first_column = [other.get_cell(0) for other in body]
    has_ids = len(set(first_column)) == len(body) and all(map(str.isdecimal, first_column))
    if (
        has_header
        or not any(map(is_number, values))
        or _count_text_cells(row) > text_count + len(values) / 2
        or find_layouts(row.cells)
        or find_columns(ID_COLUMN_NAME, [first_cell])
        or (not first_cell and (has_ids or are_labels(first_column)))
    ):
        return True
    if has_text_above_number or _could_be_numeric_names(row, body):
        raise InvalidData(
            f"{source}, row {row.number}: {', '.join(row.cells[:4])}, ... could be "
            "column names or data; pass --header or --no-header"
        )
    return False


def _could_be_numeric_names(row: Row, body: list[Row]) -> bool:
    """Return whether `row` has distinct integers, or is the only increasing row (wavelengths)."""

    def is_increasing(row: Row) -> bool:
        values = [float(cell.replace(",", ".")) for cell in row.list_values() if is_number(cell)]
        return len(values) > 5 and all(a < b for a, b in pairwise(values))

    numbers = list(filter(is_number, row.list_values()))
    if all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers):
        cells = {cell for other in body for cell in other.list_values() if is_number(cell)}
        if len(numbers) == 1:
            return not any(map(str.isdecimal, cells))
        return is_range_index(numbers) or not cells.issuperset(numbers)  # Genotypes recur.
    return is_increasing(row) and not any(map(is_increasing, body))
