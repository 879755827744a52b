"""A classifier over turns that may see earlier turns through memory, on any kind of backbone."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from erc_bench.dialogue import LabelSet, Turn
from erc_bench.errors import UserError
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.backbones.packed import first_position
from erc_bench.methods.backbones.tokens import PlainText
from erc_bench.methods.base import Chunks
from erc_bench.methods.classifier import Classifier, ClassifierSettings
from erc_bench.methods.dialogxl.heads import Reach
from erc_bench.methods.dialogxl.layout import Layout, Unit
from erc_bench.methods.dialogxl.stock import run_stock
from erc_bench.methods.dialogxl.xlnet import (
    KeptPositions,
    lay_out_as_linear,
    project_positions,
    run_xlnet,
)
from erc_bench.methods.memory import Memory


class TurnSettings(ClassifierSettings):
    max_turn_tokens: Annotated[int, Field(ge=3)]


class TurnClassifier(Classifier):
    """What DialogXL shares with its baselines. As it stands, no turn sees another."""

    def __init__(self, backbone: Backbone, labels: LabelSet, settings: TurnSettings) -> None:
        super().__init__(backbone, labels, settings)
        self.kind = backbone.kind
        self.check_length("max_turn_tokens", settings.max_turn_tokens)
        self.max_turn_tokens = settings.max_turn_tokens
        self.plain_text = PlainText(self.tokenizer)
        self.reach = Reach(heads=("global",) * self.backbone.config.num_attention_heads, mem_len=0)
        self.turn_bias: nn.Parameter | None = None
        self._positions: Callable = project_positions

    def prepare_to_predict(self) -> None:
        super().prepare_to_predict()
        if self.kind == "xlnet":
            lay_out_as_linear(self.backbone.base_model)
            self._positions = KeptPositions()

    def check_length(self, setting: str, tokens: int) -> None:
        if self.kind != "xlnet":
            limit = self.backbone.config.max_position_embeddings - first_position(self.backbone)
            if tokens > limit:
                raise UserError(
                    f"model.{setting}={tokens}, but the backbone reads at most {limit}."
                )

    def encode(self, turns: Sequence[Turn]) -> list[Unit]:
        """Each turn with its read-out token, which is never remembered (equation 1).

        On a decoder that comes last, to see the whole turn. Its first is a sink: `Sight.causal`.
        """
        tokenizer = self.tokenizer
        first, *after = {
            "xlnet": [tokenizer.cls_token_id],
            "encoder": [tokenizer.cls_token_id, tokenizer.sep_token_id],
            "decoder": [tokenizer.eos_token_id, tokenizer.eos_token_id],
        }[self.kind]
        room = self.max_turn_tokens - 1 - len(after)
        units = []
        for turn, (text, _) in zip(turns, self.plain_text([t.text for t in turns]), strict=True):
            ids = [first, *text[:room], *after]
            rest = range(1, len(ids))
            read, kept = (rest[-1:], rest[:-1]) if self.kind == "decoder" else (range(1), rest)
            units.append(Unit(ids, read, kept, _speaker_id(turn.speaker), 0, len(text) > room))
        return units

    def token_costs(self, dialogue: Sequence[Unit]) -> list[int]:
        return [len(turn.ids) for turn in dialogue]

    def features(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Tensor, list[Memory]]:
        return self.run(chunks, memory)

    def run(
        self,
        chunks: Sequence[Sequence[Unit]],
        memory: Sequence[Memory],
        added_embeddings: Tensor | None = None,
        **inputs: Tensor,
    ) -> tuple[Tensor, list[Memory]]:
        layout = Layout(chunks, memory, self.reach.mem_len)
        model = self.backbone.base_model
        embeddings = model.get_input_embeddings()(torch.tensor(layout.ids, device=self.device))
        if added_embeddings is not None:
            embeddings = embeddings + added_embeddings.to(embeddings.dtype)
        run: Callable = partial(run_xlnet, positions=self._positions)
        if self.kind != "xlnet":
            run = partial(run_stock, causal=self.kind == "decoder", inputs=inputs)
        features, states = run(model, layout, self.reach, embeddings, self.turn_bias)
        return features, layout.memory_after(states)


def _speaker_id(name: str) -> int:
    """Heads ask only whether two speakers are the same, so a hash serves, and needs no table."""
    digest = hashlib.blake2b(name.casefold().encode(), digest_size=7).digest()
    return int.from_bytes(digest)
