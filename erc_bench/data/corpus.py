"""A dataset as it was read: its splits, its labels, and whether it is the published one."""

import hashlib
import json
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from erc_bench.data.catalogue import SPLITS, DataSettings
from erc_bench.data.locating import locate
from erc_bench.data.readers.cells import id_order
from erc_bench.data.readers.columns import how_to_name
from erc_bench.data.readers.rows import SplitRules
from erc_bench.data.reading import read_dialogues
from erc_bench.dialogue import Dialogue, LabelSet, data_title
from erc_bench.errors import UserError


@dataclass(frozen=True)
class Corpus:
    name: str
    title: str  # for display: it says which edition this is, and if it is non-standard
    edition: str | None
    standard: bool  # every split that was read is the published one
    labels: LabelSet
    splits: dict[str, list[Dialogue]]
    hashes: dict[str, str]


def load_corpus(settings: DataSettings, splits: Sequence[str] = SPLITS) -> Corpus:
    """Read `splits`. The file of any other split is neither opened nor downloaded."""
    read: dict[str, list[Dialogue]] = {}
    names = settings.labels
    if any(split in ("train", *settings.held_out) for split in splits):
        read = _divide(_read(settings, "train", names), settings)
        names = names or _labels_in(read["train"])
    read |= {split: _read(settings, split, names) for split in splits if split not in read}
    read = {split: read[split] for split in splits}
    names = names or _labels_in(dialogue for split in read.values() for dialogue in split)
    hashes = {split: content_hash(dialogues) for split, dialogues in read.items()}
    standard = all(is_published(settings, split, hashes[split]) for split in splits)
    labels = _label_set(names, settings)
    title = data_title(settings.title or settings.name, settings.edition, standard)
    return Corpus(settings.name, title, settings.edition, standard, labels, read, hashes)


def content_hash(dialogues: Iterable[Dialogue]) -> str:
    """A hash of speakers, texts and labels. Ids are left out: some layouts have none."""
    digest = hashlib.sha256()
    for dialogue in dialogues:
        digest.update(json.dumps(dialogue.turns).encode())
    return digest.hexdigest()


def is_published(settings: DataSettings, split: str, content: str) -> bool:
    return settings.release is not None and settings.release.splits[split].content == content


def _read(settings: DataSettings, split: str, labels: Sequence[str] | None) -> list[Dialogue]:
    path = locate(settings, split)
    rules = SplitRules(labels, settings.aliases or {})
    dialogues = read_dialogues(path, settings.columns, rules, split)
    if not _labels_in(dialogues):
        raise UserError(
            f"{path} has no labelled turn for {split}: its label column (emotion or label) is "
            f"missing or empty. {how_to_name('label')}"
        )
    return _by_id(dialogues)


def _divide(dialogues: list[Dialogue], settings: DataSettings) -> dict[str, list[Dialogue]]:
    """Draw the splits that have no file from train's dialogues."""
    shuffled = random.Random(settings.split_seed).sample(dialogues, len(dialogues))
    # The first dialogue with each label stays in train, as does any with nothing to score.
    seen: set[str] = set()
    spare = []
    for dialogue in shuffled:
        labels = set(_labels_in([dialogue]))
        if labels and labels <= seen:
            spare.append(dialogue)
        seen |= labels
    size = max(1, round(settings.holdout * len(dialogues)))
    if len(spare) < size * len(settings.held_out):
        raise UserError(
            f"{settings.train} has too few labelled dialogues to draw "
            f"{' and '.join(settings.held_out)} from and keep every label in train."
        )
    splits = {split: _by_id(spare.pop() for _ in range(size)) for split in settings.held_out}
    drawn = {dialogue.id for split in splits.values() for dialogue in split}
    return splits | {"train": [dialogue for dialogue in dialogues if dialogue.id not in drawn]}


def _by_id(dialogues: Iterable[Dialogue]) -> list[Dialogue]:
    """So that the order of a file's rows changes neither its hash nor a run on it."""
    return sorted(dialogues, key=lambda dialogue: id_order(dialogue.id))


def _labels_in(dialogues: Iterable[Dialogue]) -> tuple[str, ...]:
    labels = {turn.label for dialogue in dialogues for turn in dialogue.turns if turn.label}
    return tuple(sorted(labels))


def _label_set(names: tuple[str, ...], settings: DataSettings) -> LabelSet:
    if len(names) < 2:
        raise UserError(f"data={settings.name} has one label, {names[0]!r}. It needs two or more.")
    if settings.background not in (None, *names):
        raise UserError(f"data.background={settings.background} is not one of {', '.join(names)}.")
    return LabelSet(names, settings.headline, settings.background)
