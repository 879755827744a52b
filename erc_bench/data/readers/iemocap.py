"""IEMOCAP: USC's own layout, and the names that its copies give to speakers and labels."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from erc_bench.data.readers.rows import Row
from erc_bench.data.readers.source import read_text
from erc_bench.errors import UserError

# By USC's code. Copies that number the labels do so in this order.
EMOTIONS = {
    "hap": "happy",
    "sad": "sad",
    "neu": "neutral",
    "ang": "angry",
    "exc": "excited",
    "fru": "frustrated",
}
_LABELS = EMOTIONS | {str(number): name for number, name in enumerate(EMOTIONS.values())}
# The actors are anonymous, and prompts need names: one for each session's woman and man.
ACTORS = {
    "1": {"F": "MARY", "M": "JAMES"},
    "2": {"F": "PATRICIA", "M": "JOHN"},
    "3": {"F": "JENNIFER", "M": "ROBERT"},
    "4": {"F": "LINDA", "M": "MICHAEL"},
    "5": {"F": "ELIZABETH", "M": "WILLIAM"},
}
DEV_DIALOGUES = 20

# The letter after the session says who wore the motion markers, not who speaks.
_SPEAKER = re.compile(r"(?P<dialogue>Ses0(?P<session>[1-5])[FM]_\w+)_(?P<sex>[FM])")
_SPOKEN = re.compile(
    r"(?P<turn>\w+_(?P<sex>[FM])[X\d]+)\s*\[(?P<start>\d+\.?\d*)\s*-[\s\d.]+\]:(?P<text>.*)"
)
_RATED = re.compile(r"^\[[\d\s.-]+\]\s+(\w+)\s+(\w+)", re.MULTILINE)

log = logging.getLogger(__name__)


def with_usual_names(rows: Iterable[Row]) -> Iterator[Row]:
    """Give IEMOCAP's turns the same ids, speakers and labels in every layout. Others pass as is."""
    for row in rows:
        name = f"{row.dialogue}_{row.speaker}" if row.speaker in ("F", "M") else row.speaker
        if name and (speaker := _SPEAKER.fullmatch(name)):
            row = row._replace(
                dialogue=speaker["dialogue"],
                speaker=ACTORS[speaker["session"]][speaker["sex"]],
                label=row.label and _LABELS.get(row.label, row.label),
            )
        yield row


def is_release(folder: Path) -> bool:
    return bool(_transcripts(folder))


def release_rows(folder: Path, split: str | None) -> Iterator[Row]:
    """One split of USC's release as DialogXL's authors divided it, or all of it."""
    transcripts = _transcripts(folder)
    rest = [path for path in transcripts if not path.name.startswith("Ses05")]
    chosen = {
        None: transcripts,
        "train": rest[:-DEV_DIALOGUES],
        "dev": rest[-DEV_DIALOGUES:],
        "test": [path for path in transcripts if path not in rest],
    }[split]
    if not chosen:
        raise UserError(f"{folder} has no dialogues for {split}. It needs Session1 to Session5.")
    untimed: list[str] = []
    for transcript in chosen:
        yield from _dialogue_rows(transcript, untimed)
    if untimed:
        log.warning(
            f"{folder}: {len(untimed)} transcript lines have no turn id and time, and are left "
            f"out. The first is {untimed[0]}."
        )


def _transcripts(folder: Path) -> list[Path]:
    found = folder.glob("Session[1-5]/dialog/transcriptions/Ses0*.txt")
    return sorted(found, key=lambda path: path.stem)


def _dialogue_rows(transcript: Path, untimed: list[str]) -> list[Row]:
    ratings = transcript.parent.with_name("EmoEvaluation") / transcript.name
    codes = dict(_RATED.findall(read_text(ratings)))
    if not codes:
        raise UserError(f"{ratings} rates no turn: it is empty or damaged.")
    timed = []
    for number, line in enumerate(read_text(transcript).split("\n"), 1):
        where = f"{transcript.name}, line {number}"
        if spoken := _SPOKEN.match(line.strip()):
            text = " ".join(spoken["text"].split())  # as in DialogXL's copy
            label = EMOTIONS.get(codes.pop(spoken["turn"], ""))
            row = Row(where, transcript.stem, None, spoken["sex"], text, label)
            timed.append((float(spoken["start"]), row))
        elif line.strip():
            untimed.append(where)
    if codes:
        raise UserError(f"{transcript} has no line for {min(codes)}, which {ratings} rates.")
    return [row for _, row in sorted(timed, key=lambda pair: pair[0])]
