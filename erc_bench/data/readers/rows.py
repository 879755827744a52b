"""From a file's rows, in any order and spelling, to dialogues."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from erc_bench.data.readers.cells import (
    clean_id,
    clean_label,
    clean_text,
    natural_key,
    without_numbers,
)
from erc_bench.data.readers.columns import NONE, how_to_name
from erc_bench.dialogue import Dialogue, Turn
from erc_bench.errors import UserError

MAX_TURN_CHARACTERS = 100_000
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")

log = logging.getLogger(__name__)


class Row(NamedTuple):
    """A turn as its file has it. None stands for a column that the file lacks."""

    where: str  # in the file, for messages
    dialogue: str | None
    turn: str | None
    speaker: str | None
    text: str
    label: str | None


@dataclass(frozen=True)
class SplitRules:
    """What a dataset asks of its files, beyond being readable."""

    labels: Collection[str] | None = None  # any, if None
    aliases: Mapping[str, str | None] = field(default_factory=dict)


def assemble(rows: Iterable[Row], source: str, rules: SplitRules | None) -> list[Dialogue]:
    """Dialogues in the order that they first appear in, each with its turns in spoken order."""
    groups: dict[str | None, list[Row]] = defaultdict(list)
    for row in _cleaned(rows, source, rules or SplitRules()):
        groups[row.dialogue].append(row)
    if not groups:
        raise UserError(f"{source} is empty: it has no turns.")
    if None in groups:
        _accept_as_one_dialogue(groups, source, is_split=rules is not None)
    _sort_turns(list(groups.values()), source)
    return [Dialogue(name or "0", _turns(group, source)) for name, group in groups.items()]


def _cleaned(rows: Iterable[Row], source: str, rules: SplitRules) -> Iterable[Row]:
    # Ids and labels repeat, so each spelling is cleaned, and stored, once.
    name = cache(lambda cell: cell and clean_id(cell))

    @cache
    def label_of(cell: str | None) -> str | None:
        label = clean_label(cell or "")
        return rules.aliases.get(label, label) or None

    for where, dialogue, turn, speaker, text, cell in rows:
        label = label_of(cell)
        if label and rules.labels is not None and label not in rules.labels:
            raise UserError(
                f"{source}, {where}: the label {label!r} is not one of the training labels "
                f"({', '.join(rules.labels)}). Correct it, or map it with data.aliases."
            )
        if len(text) > MAX_TURN_CHARACTERS:
            raise UserError(
                f"{source}, {where}: the turn is over the limit of "
                f"{MAX_TURN_CHARACTERS:,} characters."
            )
        if name(dialogue) == "":
            raise UserError(f"{source}, {where}: the dialogue id is empty. Every turn needs one.")
        yield Row(where, name(dialogue), name(turn), name(speaker), clean_text(text), label)


def _accept_as_one_dialogue(
    groups: Mapping[str | None, list[Row]], source: str, is_split: bool
) -> None:
    """Turns without dialogue ids are one conversation: fine to label, but no split to train on."""
    if is_split or len(groups) > 1:
        raise UserError(
            f"{source}, {groups[None][0].where}: no dialogue id column says which dialogue this "
            f"turn is in. {how_to_name('dialogue')}"
        )
    log.warning(f"{source} has no dialogue id column, so it is read as one dialogue.")


def _sort_turns(groups: list[list[Row]], source: str) -> None:
    positioned = [group for group in groups if any(row.turn is not None for row in group)]
    key = _position_key(positioned, source)
    for group in positioned:
        seen: dict[Any, Row] = {}
        for row in group:
            if not row.turn:
                raise UserError(f"{source}, {row.where}: the turn's position is empty.")
            first = seen.setdefault(key(row.turn) if key else row.turn, row)
            if first is not row:
                raise UserError(
                    f"{source}, {row.where}: dialogue {row.dialogue or 0} has two turns at "
                    f"position {row.turn}; the other is at {first.where}. If the turns are "
                    f"distinct and in spoken order, ignore that column: {how_to_name('turn', NONE)}"
                )
        if key:
            group[:] = [seen[position] for position in sorted(seen)]


def _position_key(groups: list[list[Row]], source: str) -> Callable[[str], Any] | None:
    """How turn ids sort: as numbers, as numbered names (u1, u2), or not at all (UUIDs)."""
    rows = [row for group in groups for row in group if row.turn]
    is_number = cache(lambda turn: _NUMBER.fullmatch(turn) is not None)
    words = [row for row in rows if not is_number(row.turn)]
    if not words:
        return cache(Decimal)
    if len(words) <= len(rows) / 2:
        raise UserError(
            f"{source}, {words[0].where}: the position {words[0].turn!r} is not a number, "
            "as the others are."
        )
    if all(len({without_numbers(row.turn or "") for row in group}) == 1 for group in groups):
        return lambda turn: tuple(natural_key(turn))
    log.warning(f"The turn ids in {source} give no order, so turns keep the order of the file.")
    return None


def _turns(rows: list[Row], source: str) -> tuple[Turn, ...]:
    nameless = [row for row in rows if row.speaker is None]
    if 0 < len(nameless) < len(rows):
        raise UserError(f"{source}, {nameless[0].where}: the turn has no speaker, as others do.")
    spellings: dict[str, str] = {}  # Ann and ANN are one speaker
    turns = []
    for index, row in enumerate(rows):
        speaker = "AB"[index % 2] if row.speaker is None else row.speaker  # two who alternate
        turns.append(Turn(spellings.setdefault(speaker.casefold(), speaker), row.text, row.label))
    return tuple(turns)
