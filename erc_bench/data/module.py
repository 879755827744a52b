"""The Lightning DataModule: dialogues encoded once by a method, then served as batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from erc_bench.data.stream import (
    Batching,
    Chunk,
    Step,
    fill_passes,
    plan_epoch,
    scoring_passes,
    spans,
)
from erc_bench.dialogue import Dialogue, LabelSet, Turn

UNLABELLED = -100


class TurnEncoder(Protocol):
    """What the data asks of a method."""

    labels: LabelSet
    gradient_span: int | None

    def encode(self, turns: Sequence[Turn]) -> Sequence[Any]: ...

    def token_costs(self, dialogue: Sequence[Any]) -> list[int]: ...


def encode_dialogues(method: TurnEncoder, dialogues: Sequence[Dialogue]) -> list[list[Any]]:
    """Encode all turns in one call. The method is not shown their labels."""
    turns = [Turn(turn.speaker, turn.text) for dialogue in dialogues for turn in dialogue.turns]
    encoded = iter(method.encode(turns) if turns else ())
    return [list(islice(encoded, len(dialogue.turns))) for dialogue in dialogues]


class Split:
    """Dialogues with each turn's encoding, cost in tokens and gold class."""

    def __init__(self, method: TurnEncoder, dialogues: Sequence[Dialogue]) -> None:
        classes = {name: index for index, name in enumerate(method.labels.names)}
        self.dialogues = dialogues
        self.encoded = encode_dialogues(method, dialogues)
        self.costs = [method.token_costs(turns) for turns in self.encoded]
        self.lengths = [len(turns) for turns in self.encoded]
        self._gold = [
            [UNLABELLED if turn.label is None else classes[turn.label] for turn in dialogue.turns]
            for dialogue in dialogues
        ]

    def turns(self, chunks: Sequence[Chunk]) -> list[list[Any]]:
        return [self.encoded[dialogue][start:stop] for dialogue, start, stop in chunks]

    def gold(self, chunks: Sequence[Chunk]) -> list[int]:
        return [label for index, start, stop in chunks for label in self._gold[index][start:stop]]

    def cost(self, chunk: Chunk) -> int:
        return sum(self.costs[chunk.dialogue][chunk.start : chunk.stop])


@dataclass
class Batch:
    split: Split
    passes: list[list[Chunk]]  # this rank's share, in order; may be empty
    labelled: int = 0  # in a training step, over all ranks
    memory: Any = None  # the store that the memory callback hands over

    @property
    def chunks(self) -> list[Chunk]:
        return [chunk for chunks in self.passes for chunk in chunks]


class Epoch:
    """One epoch's batches. Its position goes into checkpoints, so a run resumes mid-epoch."""

    def __init__(self, data: "DialogueData", number: int) -> None:
        self._data, self._number = data, number
        self._steps = data.plan(number)
        self._position = 0

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[Batch]:
        while self._position < len(self._steps):
            self._position += 1
            yield self._data.batch(self._steps[self._position - 1], self._number)

    def state_dict(self) -> dict[str, int]:
        return {"epoch": self._number, "position": self._position}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        if state["epoch"] == self._number:
            self._position = state["position"]


class DialogueData(LightningDataModule):
    def __init__(
        self,
        method: TurnEncoder,
        splits: Mapping[str, Sequence[Dialogue]],
        batching: Batching,
        *,
        training_budget: int,
        scoring_budget: int,
        seed: int,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        super().__init__()
        self.splits = {name: Split(method, dialogues) for name, dialogues in splits.items()}
        self._batching, self._span = batching, method.gradient_span
        self._training_budget, self._scoring_budget = training_budget, scoring_budget
        self._seed, self._rank, self._ranks = seed, rank, ranks

    def plan(self, epoch: int) -> list[Step]:
        return plan_epoch(
            self.splits["train"].lengths,
            self._batching,
            span=self._span or 1,
            seed=self._seed,
            epoch=epoch,
            ranks=self._ranks,
        )

    def batch(self, step: Step, epoch: int) -> Batch:
        split = self.splits["train"]
        pieces = [chunk for lane in step[self._rank :: self._ranks] for chunk in lane]
        if self._span:  # no gradient crosses the start of a span, so a pass may end there
            pieces = [piece for chunk in pieces for piece in spans(chunk, self._span, epoch)]
        passes = fill_passes(
            ((piece, split.cost(piece)) for piece in pieces), self._training_budget
        )
        labelled = sum(label != UNLABELLED for lane in step for label in split.gold(lane))
        return Batch(split, list(passes), labelled)

    def train_dataloader(self) -> Epoch:
        assert self.trainer is not None
        return Epoch(self, self.trainer.current_epoch)

    def val_dataloader(self) -> DataLoader:
        return self.scoring("dev")

    def test_dataloader(self) -> DataLoader:
        return self.scoring("test")

    def scoring(self, name: str) -> DataLoader:
        """Each dialogue goes whole to one rank, so each turn is scored exactly once."""
        split = self.splits[name]
        share = list(enumerate(split.costs))[self._rank :: self._ranks]
        passes = scoring_passes(share, self._scoring_budget)
        # A rank with no batch would skip the loop and leave the others waiting for it.
        batches: Any = [Batch(split, [chunks]) for chunks in passes] or [Batch(split, [])]
        return DataLoader(batches, batch_size=None)

    def transfer_batch_to_device(self, batch: Batch, device: Any, dataloader_idx: int) -> Batch:
        return batch  # token ids stay on the host until a method lays them out
