"""The dialogues to time: real ones where they are at hand, else generated ones of like lengths."""

import random
import string
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.dialogue import Dialogue, LabelSet, Turn
from erc_bench.errors import UserError


class Lengths(NamedTuple):
    dialogues: int
    turns: tuple[int, int, int]  # the least, the most and the commonest number in a dialogue
    words: float  # the mean in a turn
    speakers: int


_LIKE = {"meld": Lengths(1038, (1, 24, 4), 11, 3), "iemocap": Lengths(100, (25, 120, 50), 15, 2)}


class Source(NamedTuple):
    dialogues: list[Dialogue]
    labels: LabelSet
    real: bool


def training_split(name: str) -> Source:
    settings = named(name, url=None)  # with no address, nothing is downloaded
    try:
        corpus = load_corpus(settings, ["train"])
    except UserError:
        labels = LabelSet(settings.labels or ())
        return Source(_generate(_LIKE[name], labels), labels, real=False)
    return Source(corpus.splits["train"], corpus.labels, real=True)


def whole_batches(
    dialogues: Sequence[Dialogue], size: int, count: int, seed: int
) -> list[Dialogue]:
    """`count` batches from evenly along the order of length. The seed orders equal lengths.

    Dialogues drawn singly would make ragged batches, and so slow the baselines unfairly.
    """
    ordered = sorted(random.Random(seed).sample(dialogues, len(dialogues)), key=lambda d: len(d[1]))
    starts = (int((number + 0.5) / count * (len(ordered) - size)) for number in range(count))
    return [dialogue for start in starts for dialogue in ordered[start : start + size]]


def _generate(like: Lengths, labels: LabelSet) -> list[Dialogue]:
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=4)) for _ in range(1000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def turn() -> Turn:
        length = 1 + int(draw.gammavariate(1.6, (like.words - 0.5) / 1.6))
        text = " ".join(draw.choices(words, cum_weights=zipf, k=length))
        return Turn(draw.choice("ABC"[: like.speakers]), text, draw.choice(labels.names))

    return [
        Dialogue(str(number), tuple(turn() for _ in range(round(draw.triangular(*like.turns)))))
        for number in range(like.dialogues)
    ]
