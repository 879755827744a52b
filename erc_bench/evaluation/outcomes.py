"""A cell's predictions, turn by turn, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError
from erc_bench.evaluation.metrics import INVALID, Array, confusion_matrix, scores
from erc_bench.evaluation.records import PREDICTIONS, RESULT, ScoredTurn
from erc_bench.evaluation.runs import Run

Numbers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Turns are in spoken order, dialogue by dialogue. Names have become numbers."""

    labels: LabelSet
    dialogue: Numbers  # [turns]
    turn: Numbers  # [turns]
    speaker: Numbers  # [turns]
    gold: Numbers  # [turns]
    predicted: Numbers  # [seeds, turns]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> Self:
        """Read the predictions of runs that differ only in their seed."""
        seeds = [cls._read(run) for run in runs]
        for run, seed in zip(runs, seeds, strict=True):
            if not seed.has_turns_of(seeds[0]):
                raise UserError(f"{run.folder} and {runs[0].folder} scored different turns.")
        return replace(seeds[0], predicted=np.concatenate([seed.predicted for seed in seeds]))

    @classmethod
    def _read(cls, run: Run) -> Self:
        turns = run.predictions()
        labels = run.record.dataset.labels
        damaged = UserError(
            f"{run.folder / PREDICTIONS} is damaged: it does not give the scores in {RESULT}. "
            "Restore it, or remove it to report on the run without it."
        )
        try:
            gold, predicted = numbered(turns, labels)
        except KeyError:
            raise damaged from None
        confusion = confusion_matrix(gold, predicted, len(labels.names))
        if confusion.tolist() != run.metrics("test").confusion:
            raise damaged
        return cls(
            labels,
            dialogue=_by_first_appearance(turn.dialogue for turn in turns),
            turn=np.array([turn.turn for turn in turns]),
            speaker=_by_first_appearance(turn.speaker for turn in turns),
            gold=gold,
            predicted=predicted[None],
        )

    @property
    def dialogues(self) -> int:
        return int(self.dialogue.max(initial=-1)) + 1

    def has_turns_of(self, other: Self) -> bool:
        mine, theirs = ((each.dialogue, each.turn, each.gold) for each in (self, other))
        return np.array_equal(mine, theirs)

    def confusions(self, group: Numbers, groups: int) -> Array:
        """`[seeds, groups, labels, labels + 1]`, where `group` says in which each turn counts."""
        seeds, classes = len(self.predicted), len(self.labels.names)
        confusions = np.zeros((seeds, groups, classes, classes + 1))
        np.add.at(confusions, (np.arange(seeds)[:, None], group, self.gold, self.predicted), 1)
        return confusions

    def score(self, confusions: Array, metric: str) -> Array:
        return scores(confusions, self.labels)[metric]


def numbered(turns: Sequence[ScoredTurn], labels: LabelSet) -> tuple[Numbers, Numbers]:
    """The gold and the predicted labels, by their numbers."""
    number: dict[str | None, int] = {name: index for index, name in enumerate(labels.names)}
    number[None] = INVALID
    return (
        np.array([number[turn.gold] for turn in turns], dtype=np.int64),
        np.array([number[turn.predicted] for turn in turns], dtype=np.int64),
    )


def _by_first_appearance(names: Iterable[str]) -> Numbers:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.int64)
