"""What `erc-bench data` says of a list of dialogues."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from erc_bench.dialogue import Dialogue

_NOT_A_WORD = re.compile(r"[\W_]+")


def summarise(dialogues: Sequence[Dialogue], labels: Sequence[str] = ()) -> dict[str, Any]:
    """Counts and lengths. `labels` are listed even if no turn has them."""
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    counts = Counter(turn.label for turn in turns if turn.label)
    return {
        "dialogues": len(dialogues),
        "turns": len(turns),
        "labelled": counts.total(),
        "labels": {label: counts[label] for label in labels or sorted(counts)},
        "speakers": len({turn.speaker for turn in turns}),
        "turns_per_dialogue": _spread([len(dialogue.turns) for dialogue in dialogues]),
        "words_per_turn": _spread([len(turn.text.split()) for turn in turns]),
        "emotion_shifts": _shifts(dialogues),
    }


def copies(dialogues: Sequence[Dialogue], others: Sequence[Dialogue]) -> dict[str, int]:
    """How many of `dialogues` have the same text as one of `others`."""
    counts = {}
    for name, text in (("exact", _texts), ("ignoring_case_and_punctuation", _letters)):
        known = set(map(text, others))
        counts[name] = sum(text(dialogue) in known for dialogue in dialogues)
    return counts


def _texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.text for turn in dialogue.turns)


def _letters(dialogue: Dialogue) -> str:
    return _NOT_A_WORD.sub("", "".join(_texts(dialogue)).casefold())


def _spread(values: list[int]) -> dict[str, float]:
    return {
        "mean": round(statistics.fmean(values), 1),
        "median": statistics.median(values),
        "max": max(values),
    }


def _shifts(dialogues: Sequence[Dialogue]) -> dict[str, int]:
    """Among pairs of a speaker's consecutive turns, both labelled, those whose labels differ."""
    shifts = pairs = 0
    for dialogue in dialogues:
        last: dict[str, str | None] = {}
        for speaker, _, label in dialogue.turns:
            if label and last.get(speaker):
                pairs += 1
                shifts += label != last[speaker]
            last[speaker] = label
    return {"shifts": shifts, "pairs": pairs}
