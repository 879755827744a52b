"""Conversations and their label sets, as plain data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Headline = Literal["weighted_f1", "macro_f1", "micro_f1", "accuracy"]


class Turn(NamedTuple):
    speaker: str
    text: str
    label: str | None = None  # an unlabelled turn is context: never trained on, never scored


class Dialogue(NamedTuple):
    id: str
    turns: tuple[Turn, ...]  # in spoken order; a turn's number is its index here


@dataclass(frozen=True)
class LabelSet:
    """A dataset's emotions and how it is scored. A label is always identified by name."""

    names: tuple[str, ...]
    headline: Headline = "weighted_f1"
    background: str | None = None  # the class that micro-F1 gives no credit for


def data_title(name: str, edition: str | None, standard: bool) -> str:
    """A dataset's name for display, with what keeps its scores from being compared."""
    remarks = [f"{edition} edition"] * bool(edition) + ["non-standard"] * (not standard)
    return f"{name} ({', '.join(remarks)})" if remarks else name
