"""A row per turn: delimited text and spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, CellError

from erc_bench.data.readers.cells import joined_id
from erc_bench.data.readers.columns import Columns
from erc_bench.data.readers.rows import MAX_TURN_CHARACTERS, Row
from erc_bench.errors import UserError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # rows

Line = tuple[int, Sequence[str]]  # a row's number in its file, and its cells


class Header(NamedTuple):
    """A row that may be the header. Of several, the greatest is."""

    roles: int  # how many columns it names, so that a title such as "Transcript" loses
    names_text: bool
    nearness: int  # minus its number: the earlier, the greater
    width: int

    @property
    def number(self) -> int:
        return -self.nearness


def delimited_rows(text: str, source: str, columns: Columns) -> Iterator[Row]:
    lines = io.StringIO(text)
    opening = list(islice(lines, HEADER_WITHIN))
    # The header says which delimiter is in use: under no other does it name as many columns.
    headers = {mark: _header(_each_alone(opening, mark), columns) for mark in DELIMITERS}
    delimiter = max(headers, key=headers.__getitem__)
    start = headers[delimiter].number
    lines.seek(0)
    body = islice(lines, start - 1, None)
    return _rows(_parsed(body, delimiter, start, source), source, "line", columns)


def workbook_rows(content: bytes, source: str, columns: Columns) -> Iterator[Row]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: _unmerged(book, name) for name in book.sheet_names}
    except CalamineError as error:
        raise UserError(f"{source} cannot be read as a workbook: {error}.") from None
    headers = {name: _header(_spelled(cells), columns) for name, cells in sheets.items()}
    name = max(headers, key=headers.__getitem__)
    # A sheet of notes may mention a column. One with a header like this one's holds turns too.
    enough = min(2, headers[name].roles)
    tables = [sheet for sheet, head in headers.items() if head.names_text and head.roles >= enough]
    if len(tables) > 1:
        raise UserError(
            f"{source} has turns on several sheets ({', '.join(tables)}). "
            "Save each as a file of its own."
        )
    start = headers[name].number
    _refuse_errors(sheets[name][start - 1 :], start, source, columns)
    return _rows(islice(_spelled(sheets[name]), start - 1, None), source, "row", columns)


def _header(lines: Iterable[Line], columns: Columns) -> Header:
    best = Header(-1, False, -1, 0)
    for number, cells in islice(lines, HEADER_WITHIN):
        if _is_filled(cells):
            found = columns.find(cells)
            best = max(best, Header(len(found), "text" in found, -number, len(cells)))
    return best


def _is_filled(cells: Sequence[str]) -> bool:
    return bool("".join(cells).strip())


def _rows(lines: Iterator[Line], source: str, unit: str, columns: Columns) -> Iterator[Row]:
    """The rows below the header, which is the first of `lines`."""
    number, header = next(lines, (1, []))
    if not _is_filled(header):
        raise UserError(f"{source} is empty: it has no header.")
    found = columns.require(header, f"{source}, {unit} {number}")
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    dialogue = found.get("dialogue")
    turn, speaker, label = (found.get(role, [None])[0] for role in ("turn", "speaker", "label"))
    (text,) = found["text"]
    for number, cells in lines:
        # Files that were joined end to end repeat their header.
        if not _is_filled(cells) or cells == header:
            continue
        if len(cells) < width or _is_filled(cells[len(header) :]):
            raise UserError(
                f"{source}, {unit} {number}: the row has {len(cells)} cells and the header "
                f"{width}. Fill in every column, and quote a text that holds the delimiter."
            )
        yield Row(
            f"{unit} {number}",
            None if dialogue is None else joined_id([cells[index] for index in dialogue]),
            None if turn is None else cells[turn],
            None if speaker is None else cells[speaker],
            cells[text],
            None if label is None else cells[label],
        )


def _each_alone(lines: list[str], delimiter: str) -> Iterator[Line]:
    """Parse each line by itself, so that a stray quote in a title cannot swallow the header."""
    for number, line in enumerate(lines, 1):
        reader = csv.reader(
            [line[:MAX_TURN_CHARACTERS]], delimiter=delimiter, skipinitialspace=True
        )
        yield number, next(reader)


def _parsed(lines: Iterable[str], delimiter: str, start: int, source: str) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num
    except csv.Error as error:
        cause = (
            f"a cell is over the limit of {MAX_TURN_CHARACTERS:,} characters, or a quote is open"
            if "field limit" in str(error)
            else "a cell opens with a quote but does not end with one. Put the whole text in "
            "quotes, and double the quotes inside it"
        )
        raise UserError(f"{source}, line {number}: {cause}.") from None


def _spelled(sheet: Sequence[Sequence[Any]]) -> Iterator[Line]:
    """A workbook holds every number as a float: spell 7 as it was typed, not as 7.0."""
    for number, cells in enumerate(sheet, 1):
        yield number, [str(c).removesuffix(".0") if type(c) is float else str(c) for c in cells]


def _unmerged(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A sheet's cells. One that is merged down several rows counts for each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for cells in rows[top + 1 : bottom + 1]:
            cells[left : left + 1] = rows[top][left : left + 1]
    return rows


def _refuse_errors(table: list[list[Any]], start: int, source: str, columns: Columns) -> None:
    """A spreadsheet takes a turn that starts with = or - for a formula, and loses its text."""
    found = columns.find([str(name) for header in table[:1] for name in header])
    used = [index for indices in found.values() for index in indices]
    for number, cells in enumerate(table, start):
        for index in used:
            if isinstance(cell := cells[index], CellError):
                raise UserError(f"{source}, row {number}: a cell holds the error {cell.value}.")
