"""JSON and JSON Lines: an object per turn, a list per dialogue, or parallel lists."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any

from erc_bench.data.readers.cells import clean_id, joined_id
from erc_bench.data.readers.columns import Columns, plain
from erc_bench.data.readers.rows import Row
from erc_bench.errors import UserError

# The fields under which a dialogue lists its turns.
TURN_LISTS = "turns messages utterances sentences texts dialogue dialog conversation conversations"
_VALUE_START = re.compile(r"\S")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")

Fields = dict[str, Any]

log = logging.getLogger(__name__)


def json_rows(text: str, source: str, columns: Columns) -> Iterator[Row]:
    search = _TurnSearch(source, columns)
    for where, value in _top_level(text, source):
        search.visit(value, where)
    if not search.turns:
        return
    # Fields are chosen once for the whole file. Otherwise a turn that lacks `emotion` would be
    # labelled with its `sentiment`.
    names = list(dict.fromkeys(name for _, _, fields in search.turns for name in fields))
    elsewhere = ["dialogue"] if search.found_ids else []
    found = columns.require(names, f"{source}, {search.turns[0][0]}", elsewhere)
    keys = {role: [names[index] for index in indices] for role, indices in found.items()}
    for where, dialogue, fields in search.turns:
        try:
            yield _row(where, dialogue, fields, keys)
        except ValueError as error:
            raise UserError(f"{source}, {where}: {error}.") from None


def _top_level(text: str, source: str) -> Iterator[tuple[str, Any]]:
    """The values of JSON Lines, or the items of a file that is one list, each with its place."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None)
    line, start, end = 1, 0, 0
    while opening := _VALUE_START.search(text, end):
        is_first = end == 0
        line += text.count("\n", start, opening.start())
        start = opening.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UserError(f"{source}, line {error.lineno}: invalid JSON: {error.msg}.") from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"{source}, from line {line}: {error}.") from None
        if is_first and isinstance(value, list) and not _VALUE_START.search(text, end):
            yield from ((f"at [{index}]", item) for index, item in enumerate(value))
        else:
            yield f"line {line}", value


def _object(pairs: list[tuple[str, Any]]) -> Fields:
    fields = {sys.intern(name): value for name, value in pairs}
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise ValueError(f"an object has the key {name!r} twice")
            seen.add(name)
    return fields


class _TurnSearch:
    """Walks down to the turns, noting where each is and which dialogue it is listed in."""

    def __init__(self, source: str, columns: Columns) -> None:
        self.source = source
        self.columns = columns
        self.turns: list[tuple[str, str | None, Fields]] = []
        self.found_ids = False
        self._dialogues: dict[str, str] = {}  # id -> where
        self._find = cache(columns.find)
        self._turn_lists = cache(
            lambda names: [name for name in names if plain(name) in TURN_LISTS.split()]
        )

    def visit(self, value: Any, where: str, name: str | None = None) -> None:
        if isinstance(value, list):
            self._visit_list(value, where, name)
        elif not isinstance(value, dict):
            raise self._fault(where, f"expected a turn or a dialogue, not {json.dumps(value)[:40]}")
        elif self._is_turn(value):
            self.turns.append((where, None, value))
        else:
            self._visit_object(value, where, self._id(value) or name)

    def _visit_list(self, items: list[Any], where: str, name: str | None) -> None:
        if items and not any(isinstance(item, dict) and self._is_turn(item) for item in items):
            for index, item in enumerate(items):
                self.visit(item, f"{where}[{index}]")
            return
        name = str(len(self._dialogues)) if name is None else clean_id(name)
        if self._dialogues.setdefault(name, where) != where:
            raise self._fault(where, f"the id {name} is also that of {self._dialogues[name]}")
        if not items:
            log.warning(f"{self.source}, {where}: the dialogue has no turns, and is left out.")
        for index, item in enumerate(items):
            if not isinstance(item, dict):
                raise self._fault(f"{where}[{index}]", "a turn must be an object with a text")
            self.turns.append((f"{where}[{index}]", name, item))

    def _visit_object(self, fields: Fields, where: str, name: str | None) -> None:
        objects = [key for key, value in fields.items() if isinstance(value, dict)]
        lists = [key for key, value in fields.items() if _is_list_of(list | dict, value)]
        inner = lists or objects
        if key := self._turn_list(fields):
            self._visit_list(self._zipped(fields, key, where), f"{where} {key}", name)
        elif inner and len(inner) == len(fields):  # dialogues by their ids
            for key in inner:
                self.visit(fields[key], f"{where} {key}", key)
        elif len(inner) == 1:  # a wrapper, such as an episode around its scenes
            self.visit(fields[inner[0]], f"{where} {inner[0]}", name)
        else:
            raise self._fault(where, self.columns.lacks("text", list(fields)).rstrip("."))

    def _is_turn(self, fields: Fields) -> bool:
        return "text" in self._find(tuple(fields)) and not self._turn_list(fields)

    def _turn_list(self, fields: Fields) -> str | None:
        """The field that lists this object's turns, if it is a dialogue."""
        names = tuple(fields)
        for key in self._turn_lists(names):
            if isinstance(fields[key], list):
                return key
        for index in self._find(names).get("text", []):
            if _is_list_of(str, fields[names[index]]):
                return names[index]
        return None

    def _zipped(self, fields: Fields, key: str, where: str) -> list[Any]:
        """The turns under `key`, joined with any lists of speakers and labels beside them."""
        text = self.columns.text or "text"
        turns = [{text: turn} if isinstance(turn, str) else turn for turn in fields[key]]
        beside = tuple(name for name in fields if name != key and isinstance(fields[name], list))
        for role, (index, *_) in self._find(beside).items():
            name, values = beside[index], fields[beside[index]]
            # Beside turns that name their own speakers, a list of speakers is only the cast.
            if role in ("text", "dialogue") or not _is_list_of(dict, turns):
                continue
            if role in self._find(tuple(turns[0])):
                continue
            if len(values) != len(turns):
                raise self._fault(where, f"{len(turns)} turns but {len(values)} in {name!r}")
            for turn, value in zip(turns, values, strict=True):
                turn[name] = value
        return turns

    def _id(self, fields: Fields) -> str | None:
        names = tuple(
            name for name, value in fields.items() if isinstance(value, str | int | float)
        )
        keys = [names[index] for index in self._find(names).get("dialogue", [])]
        if not keys and self.columns.dialogue is None:
            keys = [name for name in names if plain(name) == "id"]
        self.found_ids |= bool(keys)
        return joined_id([str(fields[key]) for key in keys]) if keys else None

    def _fault(self, where: str, cause: str) -> UserError:
        return UserError(f"{self.source}, {where}: {cause}.")


def _row(where: str, dialogue: str | None, fields: Fields, keys: dict[str, list[str]]) -> Row:
    if "dialogue" in keys:
        dialogue = joined_id([_cell(fields, key) or "" for key in keys["dialogue"]])
    turn, speaker, label = (
        _cell(fields, keys[role][0], several=role == "speaker") if role in keys else None
        for role in ("turn", "speaker", "label")
    )
    return Row(where, dialogue, turn, speaker, _text(fields, keys["text"][0]), label)


def _cell(fields: Fields, key: str, several: bool = False) -> str | None:
    """A field as a table would hold it. `several` lets people speak in unison."""
    if key not in fields:
        return None
    value = fields[key]
    if isinstance(value, str):
        return _whole(value, key)
    if isinstance(value, list) and (several or len(value) <= 1):
        return _whole(" ".join(map(str, value)), key)
    if isinstance(value, (list, dict)):
        raise ValueError(f"{key!r} must be one value, not {json.dumps(value)[:40]}")
    return "" if value is None else str(value)


def _text(fields: Fields, key: str) -> str:
    if key not in fields:
        raise ValueError(f"the turn has no {key!r}")
    value = fields[key]
    # Chat APIs give a message as a list of parts.
    if _is_list_of(dict, value) and all(isinstance(part.get("text"), str) for part in value):
        value = "\n".join(part["text"] for part in value)
    if not isinstance(value, str):
        raise ValueError(f"{key!r} must be a string, not {json.dumps(value)[:40]}")
    return _whole(value, key)


def _whole(text: str, key: str) -> str:
    if not text.isascii() and _HALF_A_CHARACTER.search(text):
        raise ValueError(f"{key!r} holds half a character, as when an emoji is cut in two")
    return text


def _is_list_of(kind: type | UnionType, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)
