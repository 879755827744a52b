"""Who holds a dialogue's memory between its chunks."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch.distributed
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from erc_bench.data.module import Batch
from erc_bench.data.stream import Chunk

# All that a method needs to go on with a dialogue. It is empty at the dialogue's start, and a
# method returns a new one rather than change the one it was given.
Memory = dict[str, Tensor]


def detached(memory: Memory) -> Memory:
    return {name: value.detach() for name, value in memory.items()}


def from_every_rank(value: Any) -> list[Any]:
    if not torch.distributed.is_initialized():
        return [value]
    values = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(values, value)
    return values


class MemoryStore:
    """The memory of each dialogue that has begun and not ended."""

    def __init__(self) -> None:
        self.open: dict[int, Memory] = {}
        self.ended = 0
        self.ended_bytes = 0

    def recall(self, chunks: Sequence[Chunk]) -> list[Memory]:
        return [self.open.pop(chunk.dialogue) if chunk.start else {} for chunk in chunks]

    def keep(
        self, chunks: Sequence[Chunk], memory: Sequence[Memory], lengths: Sequence[int]
    ) -> None:
        for chunk, state in zip(chunks, memory, strict=True):
            if chunk.stop < lengths[chunk.dialogue]:
                self.open[chunk.dialogue] = detached(state)
            else:
                self.ended += 1
                self.ended_bytes += sum(value.nbytes for value in state.values())


class DialogueMemory(Callback):
    """Owns dialogue state while Lightning runs, and keeps training's apart from scoring's."""

    def __init__(self) -> None:
        self.training = MemoryStore()
        self.scoring = MemoryStore()

    def on_train_batch_start(self, trainer: Trainer, _: Any, batch: Batch, *__: Any) -> None:
        batch.memory = self.training

    def on_train_epoch_end(self, trainer: Trainer, _: LightningModule) -> None:
        self.training = MemoryStore()  # an epoch that was cut short leaves dialogues open

    def on_validation_start(self, trainer: Trainer, _: LightningModule) -> None:
        self.scoring = MemoryStore()

    def on_validation_batch_start(self, trainer: Trainer, _: Any, batch: Batch, *__: Any) -> None:
        batch.memory = self.scoring

    on_test_start = on_validation_start
    on_test_batch_start = on_validation_batch_start

    def setup(self, trainer: Trainer, _: LightningModule, stage: str) -> None:
        self._rank = trainer.global_rank

    def state_dict(self) -> dict[str, Any]:
        on_host = {
            dialogue: {name: value.cpu() for name, value in memory.items()}
            for dialogue, memory in self.training.open.items()
        }
        return {"ranks": from_every_rank(on_host)}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.training.open = state_dict["ranks"][self._rank]
