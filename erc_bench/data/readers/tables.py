"""A row per turn: delimited text and spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from erc_bench.data.readers.cells import joined_id
from erc_bench.data.readers.columns import Columns
from erc_bench.data.readers.rows import MAX_TURN_CHARACTERS, Row
from erc_bench.errors import UserError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # rows

Line = tuple[int, Sequence[str]]  # a row's number in its file, and its cells


def delimited_rows(text: str, source: str, columns: Columns) -> Iterator[Row]:
    lines = io.StringIO(text)
    opening = list(islice(lines, HEADER_WITHIN))
    # The header says which delimiter is in use: under no other does it name a text column.
    headers = [
        (number, -len(columns.find(cells)), delimiter)
        for delimiter in DELIMITERS
        for number, cells in _each_alone(opening, delimiter)
        if "text" in columns.find(cells)
    ]
    if not headers:
        raise _no_header(
            (line for d in DELIMITERS for line in _each_alone(opening, d)), source, columns
        )
    start, _, delimiter = min(headers, key=lambda header: header[:2])
    lines.seek(0)
    body = islice(lines, start - 1, None)
    return _rows(_parsed(body, delimiter, start, source), source, "line", columns)


def workbook_rows(content: bytes, source: str, columns: Columns) -> Iterator[Row]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name).to_python(False, preserve_errors=True)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise UserError(f"{source} cannot be read as a workbook: {error}.") from None
    openings = {name: list(_spelled(cells[:HEADER_WITHIN])) for name, cells in sheets.items()}
    starts = {
        name: number
        for name, opening in openings.items()
        for number, cells in reversed(opening)
        if "text" in columns.find(cells)
    }
    if not starts:
        raise _no_header((line for lines in openings.values() for line in lines), source, columns)
    if len(starts) > 1:
        raise UserError(
            f"{source} has turns on several sheets ({', '.join(starts)}). "
            "Save each as a file of its own."
        )
    ((name, start),) = starts.items()
    _refuse_errors(sheets[name], start, source, columns)
    return _rows(islice(_spelled(sheets[name]), start - 1, None), source, "row", columns)


def _rows(lines: Iterator[Line], source: str, unit: str, columns: Columns) -> Iterator[Row]:
    """The rows below the header, which is the first of `lines`."""
    number, header = next(lines)
    found = columns.require(header, f"{source}, {unit} {number}")
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    dialogue = found.get("dialogue")
    turn, speaker, label = (found.get(role, [None])[0] for role in ("turn", "speaker", "label"))
    (text,) = found["text"]
    for number, cells in lines:
        # Files that were joined end to end repeat their header.
        if not "".join(cells).strip() or cells == header:
            continue
        if len(cells) < width or "".join(cells[len(header) :]).strip():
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


def _refuse_errors(
    sheet: Sequence[Sequence[Any]], start: int, source: str, columns: Columns
) -> None:
    """A spreadsheet takes a turn that starts with = or - for a formula, and loses its text."""
    found = columns.find([str(name) for name in sheet[start - 1]])
    used = [index for indices in found.values() for index in indices]
    for number, cells in enumerate(sheet[start:], start + 1):
        for index in used:
            if isinstance(cell := cells[index], CellError):
                raise UserError(f"{source}, row {number}: a cell holds the error {cell.value}.")


def _no_header(lines: Iterable[Line], source: str, columns: Columns) -> UserError:
    filled = [line for line in lines if "".join(line[1]).strip()]
    if not filled:
        return UserError(f"{source} is empty.")
    # Show the row that looks most like a header.
    number, cells = max(
        filled, key=lambda line: (len(columns.find(line[1])), -line[0], len(line[1]))
    )
    return UserError(f"{source}, line {number}: {columns.lacks('text', cells)}")
