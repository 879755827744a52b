"""DailyDialog's layout: a dialogue per line, and its labels on that line of a second file."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from erc_bench.data.readers.rows import MAX_TURN_CHARACTERS, Row
from erc_bench.data.readers.source import decode, read_text
from erc_bench.errors import UserError

END_OF_TURN = "__eou__"
EMOTIONS = ("neutral", "anger", "disgust", "fear", "happiness", "sadness", "surprise")
_BY_DIGIT = {str(digit): name for digit, name in enumerate(EMOTIONS)}
_TEXT_FILE = re.compile(r"(.*/)?dialogues_(train|validation|test)\.txt")


def is_dailydialog(text: str) -> bool:
    return END_OF_TURN in text[:MAX_TURN_CHARACTERS].lstrip().partition("\n")[0]


def file_rows(text: str, path: Path, source: str) -> Iterator[Row]:
    labels = path.with_name(_labels_name(path.name))
    return _rows(text, read_text(labels) if labels != path and labels.exists() else None, source)


def archive_rows(archive: zipfile.ZipFile, source: str) -> Iterator[Row] | None:
    """The rows of one of the authors' archives, or None for any other archive."""
    names = archive.namelist()
    texts = [name for name in names if _TEXT_FILE.fullmatch(name) and _labels_name(name) in names]
    if len(texts) != 1:
        return None
    text, labels = (decode(archive.read(name), source) for name in (*texts, _labels_name(*texts)))
    return _rows(text, labels, source)


def _labels_name(name: str) -> str:
    return "dialogues_emotion_".join(name.rsplit("dialogues_", 1))


def _rows(text: str, labels: str | None, source: str) -> Iterator[Row]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    digits = [line.split() for line in (labels or "").split("\n") if line.strip()]
    if labels is not None and len(digits) != len(lines):
        raise UserError(f"{source} has {len(lines)} dialogues but {len(digits)} lines of labels.")
    for index, (number, line) in enumerate(lines):
        where = f"line {number}"
        *turns, rest = line.split(END_OF_TURN)
        if rest.strip():
            raise UserError(f"{source}, {where}: the line does not end in {END_OF_TURN}.")
        own = digits[index] if digits else [""] * len(turns)
        if len(own) != len(turns):
            raise UserError(f"{source}, {where}: {len(turns)} turns but {len(own)} labels.")
        for turn, digit in zip(turns, own, strict=True):
            yield Row(where, str(index), None, None, turn, _BY_DIGIT.get(digit, digit))
