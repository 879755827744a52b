"""DialogXL: its settings, and the options of its ablations."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from erc_bench.dialogue import LabelSet, Turn
from erc_bench.errors import UserError
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Chunks
from erc_bench.methods.dialogxl.heads import (
    PAPER_HEADS,
    HeadKind,
    HeadSplit,
    Reach,
    assign_heads,
)
from erc_bench.methods.dialogxl.layout import Unit
from erc_bench.methods.dialogxl.masks import initial_turn_bias
from erc_bench.methods.dialogxl.recurrent import TurnClassifier, TurnSettings
from erc_bench.methods.memory import Memory
from erc_bench.methods.optimisation import GroupRate

ROLES = 16  # speakers after the fifteenth share the last role


class DialogXLSettings(TurnSettings):
    heads: HeadSplit
    local_window: PositiveInt
    mem_len: NonNegativeInt
    without: Literal[HeadKind, "speaker_and_listener"] | None = None
    role_embeddings: bool = False
    pooling: Literal["cls", "mean"] = "cls"
    turn_bias: bool | None = None  # null: on where positions are absolute

    def head_kinds(self, heads: int) -> tuple[HeadKind, ...]:
        """The heads of a kind that is left out go to the others, in proportion."""
        total = sum(self.heads.values())
        if total not in (heads, PAPER_HEADS):
            raise UserError(
                f"model.heads add up to {total}. They must add up to the backbone's {heads} heads"
                + ("." if heads == PAPER_HEADS else f", or to {PAPER_HEADS}, which is then scaled.")
            )
        removed = (self.without or "").split("_and_")
        if self.role_embeddings:
            removed += ["speaker", "listener"]
        split = {kind: n for kind, n in self.heads.items() if n and kind not in removed}
        if not 0 < len(split) <= heads:
            raise UserError(f"model.heads leave {len(split)} kinds of head for {heads} heads.")
        return assign_heads(split, heads)


class DialogXL(TurnClassifier):
    settings_groups: ClassVar = {"model": DialogXLSettings}
    backbone_kinds = ("xlnet", "encoder", "decoder")

    def __init__(self, backbone: Backbone, labels: LabelSet, settings: DialogXLSettings) -> None:
        super().__init__(backbone, labels, settings)
        self.settings = settings
        self.uses_context = settings.mem_len > 0
        config = self.backbone.config
        heads = config.num_attention_heads
        self.reach = Reach(
            heads=settings.head_kinds(heads),
            mem_len=settings.mem_len,
            local_window=settings.local_window,
        )
        if self.kind == "encoder" if settings.turn_bias is None else settings.turn_bias:
            self.turn_bias = nn.Parameter(initial_turn_bias(config.num_hidden_layers, heads))
        self.roles = None
        if settings.role_embeddings:
            width = self.backbone.get_input_embeddings().embedding_dim
            self.roles = nn.Embedding(ROLES, width)
            nn.init.zeros_(self.roles.weight)

    def encode(self, turns: Sequence[Turn]) -> list[Unit]:
        units = super().encode(turns)
        if self.settings.pooling == "mean":
            start = 1 if self.kind == "decoder" else 0  # a sink says nothing of its turn
            units = [unit._replace(read=range(start, len(unit.ids))) for unit in units]
        return units

    def features(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Tensor, list[Memory]]:
        if self.roles is None:
            return self.run(chunks, memory)
        roles, casts = zip(*map(_cast_roles, chunks, memory), strict=True)
        embeddings = self.roles(torch.cat(roles).to(self.device))
        features, after = self.run(chunks, memory, embeddings)
        return features, [state | {"cast": cast} for state, cast in zip(after, casts, strict=True)]

    def rate_groups(self) -> dict[str, GroupRate]:
        bias = {} if self.turn_bias is None else {"turn_bias": GroupRate(lr=2e-2)}
        return super().rate_groups() | bias


def _cast_roles(chunk: Sequence[Unit], memory: Memory) -> tuple[Tensor, Tensor]:
    """Each token's role, which is its speaker's order of first appearance, and the cast so far."""
    cast = memory["cast"].tolist() if "cast" in memory else []
    roles = []
    for unit in chunk:
        if unit.speaker not in cast and len(cast) < ROLES - 1:
            cast.append(unit.speaker)
        roles += [cast.index(unit.speaker) if unit.speaker in cast else ROLES - 1] * len(unit.ids)
    return torch.tensor(roles), torch.tensor(cast)
