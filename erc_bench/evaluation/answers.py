"""Reading anyone's predictions, and matching them to a dataset's turns."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from erc_bench.data.readers.cells import clean_id, clean_label, joined_id
from erc_bench.data.readers.columns import NONE, Columns
from erc_bench.data.readers.rows import Row
from erc_bench.data.readers.source import name_of, read_bytes, read_text
from erc_bench.data.readers.tables import delimited_rows, workbook_rows
from erc_bench.dialogue import Dialogue, LabelSet
from erc_bench.errors import UserError
from erc_bench.evaluation.records import ScoredTurn
from erc_bench.evaluation.rows import grouped

MOST_TURNS_NAMED = 5

Place = tuple[str, int]  # a dialogue's id and a turn's number in it


class _AnswerColumns(Columns):
    """The readers of conversations, with the predicted label where they expect the text."""

    def lacks(self, role: str, header: Sequence[str]) -> str:
        present = ", ".join(repr(name[:40]) for name in header[:20])
        return (
            f"there is no column {self.text!r} among {present}. "
            "Name the one that holds the predicted labels with --column."
        )


def scored_turns(
    path: Path, dialogues: Sequence[Dialogue], labels: LabelSet, column: str = "predicted"
) -> list[ScoredTurn]:
    """Each labelled turn with its one prediction. Those for unlabelled turns are passed over."""
    source = name_of(path)
    answers = _by_place(_rows(path, _AnswerColumns(text=column, speaker=NONE, label=NONE)), source)
    turns = {(each.id, number) for each in dialogues for number in range(len(each.turns))}
    labelled = {
        (dialogue.id, number): dialogue
        for dialogue in dialogues
        for number, turn in enumerate(dialogue.turns)
        if turn.label
    }
    faults = {
        "missing": [place for place in labelled if place not in answers],
        "extra": [place for place in answers if place not in turns],
        "repeated": [place for place, rows in answers.items() if len(rows) > 1],
    }
    if any(faults.values()):
        listed = "".join(_listed(fault, places) for fault, places in faults.items() if places)
        raise UserError(
            f"{source} must predict each labelled turn once.\n{listed}"
            "A turn's number is its position in its dialogue, from 0, counting unlabelled turns."
        )
    return [
        ScoredTurn.of(dialogue, number, _label(answers[name, number][0], labels, source))
        for (name, number), dialogue in labelled.items()
    ]


def _rows(path: Path, columns: Columns) -> Iterable[Row]:
    source = name_of(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        return workbook_rows(read_bytes(path), source, columns)
    text = read_text(path)
    if path.suffix.lower() in (".json", ".jsonl") or text.lstrip().startswith("{"):
        return _json_rows(text, source, columns)
    return delimited_rows(text, source, columns)


def _json_rows(text: str, source: str, columns: Columns) -> Iterator[Row]:
    """Unlike a turn's text, a prediction may be null, so conversations' JSON reader will not do."""
    for where, fields in _json_values(text, source):
        if not isinstance(fields, dict):
            raise UserError(f"{source}, {where}: expected an object for one turn.")
        cells = ["" if value is None else str(value) for value in fields.values()]
        found = columns.require(list(fields), f"{source}, {where}")
        cell = {role: joined_id([cells[index] for index in found[role]]) for role in found}
        yield Row(where, cell.get("dialogue"), cell.get("turn"), None, cell["text"], None)


def _json_values(text: str, source: str) -> Iterator[tuple[str, Any]]:
    """The items of a file that is one list, or else the lines of JSON Lines."""
    is_list = text.lstrip().startswith("[")
    for number, part in enumerate([text] if is_list else text.split("\n"), start=1):
        if not part.strip():
            continue
        try:
            value = json.loads(part)
        except json.JSONDecodeError as error:
            line = number + error.lineno - 1
            raise UserError(f"{source}, line {line}: invalid JSON: {error.msg}.") from None
        if is_list:
            yield from ((f"at [{index}]", item) for index, item in enumerate(value))
        else:
            yield f"line {number}", value


def _by_place(rows: Iterable[Row], source: str) -> dict[Place, list[Row]]:
    def place(row: Row) -> Place:
        if not row.dialogue or not row.turn:
            raise UserError(f"{source}, {row.where}: a prediction needs a dialogue and a turn.")
        try:
            return clean_id(row.dialogue), int(clean_id(row.turn))
        except ValueError:
            fault = f"the turn {row.turn[:40]!r} is not a whole number"
            raise UserError(f"{source}, {row.where}: {fault}.") from None

    return grouped(rows, place)


def _label(row: Row, labels: LabelSet, source: str) -> str | None:
    label = clean_label(row.text)
    if label and label not in labels.names:
        raise UserError(
            f"{source}, {row.where}: {row.text[:40]!r} is not one of {', '.join(labels.names)}. "
            "Give labels by name, and leave an invalid generation empty or null."
        )
    return label or None


def _listed(fault: str, places: Sequence[Place]) -> str:
    names = [f"dialogue {dialogue} turn {turn}" for dialogue, turn in places[:MOST_TURNS_NAMED]]
    more = ", ..." if len(places) > len(names) else ""
    return f"  {len(places)} {fault}: {', '.join(names)}{more}\n"
