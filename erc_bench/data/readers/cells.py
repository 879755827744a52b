"""The one spelling of each text, id and label, whichever program saved it."""

import re
import unicodedata

# Windows-1252 punctuation that was once read as Latin-1 survives as control characters.
_REPAIRS = {
    code: bytes([code]).decode("cp1252", errors="ignore") or chr(code) for code in range(0x80, 0xA0)
} | {0xA0: " "}
_NEEDS_REPAIR = re.compile("[\x80-\xa0]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_DIGITS = re.compile(r"([0-9]+)")


def clean_text(text: str) -> str:
    if _NEEDS_REPAIR.search(text):
        text = text.translate(_REPAIRS)
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def clean_id(text: str) -> str:
    """Spreadsheets and data frames write the id 1 as 1.0."""
    text = clean_text(text)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def joined_id(parts: list[str]) -> str:
    """One id from several columns, such as season, episode and scene."""
    return parts[0] if len(parts) == 1 else "-".join(map(clean_id, parts))


def clean_label(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", clean_id(text)).lower().split())


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sorts the numbers inside names by value: u2 comes before u10."""
    parts = _DIGITS.split(name)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part)
        for index, part in enumerate(parts)
    ]


def id_order(name: str) -> tuple[list[tuple[int, str]], str]:
    """The order of dialogues, in which a split is hashed and its predictions are compared."""
    return natural_key(name), name


def without_numbers(name: str) -> str:
    return _DIGITS.sub("#", name)
