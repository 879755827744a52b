"""Getting at a user's file: its bytes, its text, and the limit on its size."""

import io
import logging
import math
import sys
import zipfile
from pathlib import Path

from charset_normalizer import from_bytes

from erc_bench.errors import UserError

STANDARD_INPUT = Path("-")
MAX_FILE_BYTES = 2**30
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: nearly any bytes are valid in the last

log = logging.getLogger(__name__)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_bytes(path: Path) -> bytes:
    try:
        if path == STANDARD_INPUT:
            content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
            _check_size(len(content), name_of(path))
            return content
        _check_size(path.stat().st_size, name_of(path))
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {name_of(path)}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), name_of(path))


def open_archive(content: bytes, source: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_size(sum(member.file_size for member in archive.infolist()), f"{source}, unpacked,")
    return archive


def decode(content: bytes, source: str) -> str:
    """The text of a file, with every kind of line end as a line feed."""
    # No threshold on oddness: chat is full of emoji and punctuation, and is still valid UTF-8.
    matches = from_bytes(
        content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise UserError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if match.encoding == "cp1252":
        log.warning(f"{source} is not UTF-8, so it is read as Windows-1252.")
    text = str(match).replace("\r\n", "\n").replace("\r", "\n")
    _check_is_data(text[:1000].lstrip().lower(), source)
    return text


def _check_size(size: int, source: str) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(f"{source} is over the limit of {MAX_FILE_BYTES / 2**30:g} GiB a file.")


def _check_is_data(opening: str, source: str) -> None:
    if opening.startswith("version https://git-lfs"):
        raise UserError(
            f"{source}, line 1: this is a Git LFS pointer, not the data. Run `git lfs pull`."
        )
    if opening.startswith(("<!doctype html", "<html")):
        raise UserError(
            f"{source}, line 1: this is an HTML page, not the data. Download the raw file."
        )
