"""A pass through a stock encoder or decoder, whose attention is swapped for ours.

Memory is each layer's keys and values.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from erc_bench.methods.backbones.packed import (
    LayerCall,
    additive,
    first_position,
    mean_of_rows,
    runs_of_rows,
    within_window,
)
from erc_bench.methods.dialogxl.heads import Reach
from erc_bench.methods.dialogxl.layout import Layout
from erc_bench.methods.dialogxl.masks import plan_attention


def run_stock(
    model: Any,
    layout: Layout,
    reach: Reach,
    embeddings: Tensor,
    turn_bias: Tensor | None,
    *,
    causal: bool,
    inputs: Mapping[str, Tensor],
) -> tuple[Tensor, list[Tensor]]:
    """Each turn's vector, and what each layer remembers of every row."""
    device = embeddings.device
    tiling, sights = plan_attention(layout, reach, device)
    remembered: dict[int, Tensor] = {}

    if causal:
        # At position zero the model's own rotation does nothing. Keys are then remembered
        # unrotated, and positions can be counted anew from each chunk's start.
        positions = torch.zeros(len(embeddings), dtype=torch.long, device=device)
        cos, sin = _rotation(model, torch.as_tensor(layout.tokens.slot, device=device), embeddings)
    else:
        offsets = layout.tokens.offset[: len(embeddings)]  # they restart in each turn
        positions = torch.as_tensor(offsets + first_position(model), device=device)

    def attend(call: LayerCall) -> Tensor:
        layer = len(remembered) if call.layer is None else call.layer
        remembered[layer] = layout.with_past(layer, torch.stack([call.key, call.value], 1))
        query, (key, value) = call.query, remembered[layer].unbind(1)
        if causal:
            query, key = _rotate(query, cos, sin), _rotate(key, cos, sin)

        def mask(tile: int, _: Tensor) -> Tensor:
            sight = sights[tile]
            mask = sight.mask(None if turn_bias is None else turn_bias[layer])
            if not causal:
                return within_window(mask, sight.distance, call.window)
            mask = mask + additive(sight.causal)[:, None]
            return within_window(mask, sight.rotary_distance, call.window)

        return tiling.attend(query, key, value, mask, call.scale, call.dropout)

    hidden = model(
        inputs_embeds=embeddings[None],
        position_ids=positions[None],
        attend=attend,
        **({"use_cache": False} if causal else inputs),
    ).last_hidden_state[0]
    features = mean_of_rows(hidden.float(), *runs_of_rows(layout.reads, device))
    return features, list(remembered.values())


def _rotation(model: Any, positions: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = model.rotary_emb(like.float(), positions[None])
    applied_by_model = model.rotary_emb.attention_scaling
    return cos[0, :, None] / applied_by_model, sin[0, :, None] / applied_by_model


def _rotate(states: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = states.chunk(2, dim=-1)
    rotated = states * cos[: len(states)] + torch.cat([-second, first], -1) * sin[: len(states)]
    return rotated.to(states.dtype)
