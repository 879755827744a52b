"""`model=xlnet`: XLNet's own segment recurrence, in which padding goes into memory too."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt
from torch import Tensor

from erc_bench.dialogue import LabelSet
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Chunks
from erc_bench.methods.dialogxl.layout import Unit
from erc_bench.methods.dialogxl.recurrent import TurnClassifier, TurnSettings
from erc_bench.methods.memory import Memory


class SegmentSettings(TurnSettings):
    segment_tokens: PositiveInt
    mem_len: PositiveInt


class SegmentRecurrence(TurnClassifier):
    """A turn is padded on the left to whole segments and ends in <cls>, as XLNet's inputs do.

    Masked padding changes nothing but distances and the room in memory, so it is never computed.
    """

    settings_groups: ClassVar = {"model": SegmentSettings}
    backbone_kinds = ("xlnet",)

    def __init__(self, backbone: Backbone, labels: LabelSet, settings: SegmentSettings) -> None:
        super().__init__(backbone, labels, settings)
        self.segment_tokens = settings.segment_tokens
        self.reach = self.reach._replace(mem_len=settings.mem_len)

    def features(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Tensor, list[Memory]]:
        return self.run(
            [[s for turn in chunk for s in self._segments(turn)] for chunk in chunks], memory
        )

    def diagnostics(self, dialogues: Chunks) -> dict[str, float]:
        """The share of the memory that turns read which is padding, in percent."""
        padding = slots = 0
        for dialogue in dialogues:
            is_padding = np.zeros(0, dtype=bool)
            for turn in dialogue:
                padding, slots = padding + int(is_padding.sum()), slots + len(is_padding)
                added = np.repeat([True, False], [self._padding(turn), len(turn.ids)])
                is_padding = np.concatenate([is_padding, added])[-self.reach.mem_len :]
        return {"memory_wasted": 100 * padding / max(slots, 1)}

    def _padding(self, turn: Unit) -> int:
        return -len(turn.ids) % self.segment_tokens

    def _segments(self, turn: Unit) -> list[Unit]:
        cls, *text = turn.ids
        ids = [*text, cls]
        segments = []
        for start in range(-self._padding(turn), len(ids), self.segment_tokens):
            stop = start + self.segment_tokens
            piece = ids[max(start, 0) : stop]
            offsets = range(len(piece))
            read = offsets[-1:] if stop == len(ids) else range(0)
            segments.append(Unit(piece, read, kept=offsets, padding=max(-start, 0)))
        return segments
