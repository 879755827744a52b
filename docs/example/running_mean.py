"""A method from outside the package: each turn's vector, plus a fading mean of the earlier ones."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from erc_bench.dialogue import LabelSet
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Chunks
from erc_bench.methods.dialogxl.recurrent import TurnClassifier, TurnSettings
from erc_bench.methods.memory import Memory


class RunningMeanSettings(TurnSettings):
    decay: Annotated[float, Field(ge=0, lt=1)]


class RunningMean(TurnClassifier):
    settings_groups: ClassVar = {"model": RunningMeanSettings}
    backbone_kinds = ("encoder", "xlnet")

    def __init__(self, backbone: Backbone, labels: LabelSet, settings: RunningMeanSettings) -> None:
        super().__init__(backbone, labels, settings)
        self.decay = settings.decay

    def features(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Tensor, list[Memory]]:
        alone, _ = super().features(chunks, [{} for _ in chunks])  # every turn, in one pass
        rows, after = [], []
        for vectors, state in zip(alone.split([*map(len, chunks)]), memory, strict=True):
            mean = state.get("mean", torch.zeros(1)).to(alone)
            for vector in vectors:
                rows.append(vector + mean)
                mean = self.decay * mean + (1 - self.decay) * vector
            after.append({"mean": mean})
        return torch.stack(rows), after
