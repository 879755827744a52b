"""`model=bert`: earlier turns and the target in one sequence, the oldest tokens dropped first."""

from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor

from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Chunks
from erc_bench.methods.dialogxl.layout import Unit
from erc_bench.methods.dialogxl.recurrent import TurnClassifier, TurnSettings
from erc_bench.methods.memory import Memory


class ConcatenationSettings(TurnSettings):
    max_tokens: PositiveInt  # in the whole sequence


class Concatenation(TurnClassifier):
    """`[CLS] earlier turns [SEP] target [SEP]`, the pair of texts that BERT was trained on."""

    settings_groups: ClassVar = {"model": ConcatenationSettings}
    backbone_kinds = ("encoder",)
    gradient_span = 1

    def __init__(
        self, backbone: Backbone, labels: LabelSet, settings: ConcatenationSettings
    ) -> None:
        super().__init__(backbone, labels, settings)
        self.check_length("max_tokens", settings.max_tokens)
        if settings.max_tokens <= settings.max_turn_tokens:
            raise UserError("model.max_tokens must be more than model.max_turn_tokens.")
        self.max_tokens = settings.max_tokens

    def token_costs(self, dialogue: Sequence[Unit]) -> list[int]:
        earlier = accumulate((len(turn.ids) - 2 for turn in dialogue), initial=0)
        return [
            min(self.max_tokens, tokens + 1 + len(turn.ids))
            for tokens, turn in zip(earlier, dialogue, strict=False)
        ]

    def features(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Tensor, list[Memory]]:
        sequences, segments, after = [], [], []
        for chunk, state in zip(chunks, memory, strict=True):
            history = state["history"].tolist() if state else []
            for turn in chunk:
                cls, *text, sep = turn.ids
                room = self.max_tokens - len(turn.ids) - 1
                first = [cls, *history[max(0, len(history) - room) :], sep]
                sequences.append(Unit([*first, *text, sep], read=range(1)))
                segments += [0] * len(first) + [1] * (len(text) + 1)
                history = (history + text)[-self.max_tokens :]
            after.append({"history": torch.tensor(history, dtype=torch.long)})
        inputs = {}
        if getattr(self.backbone.config, "type_vocab_size", 1) > 1:
            inputs["token_type_ids"] = torch.tensor([segments], device=self.device)
        return self.run([sequences], [{}], **inputs)[0], after
