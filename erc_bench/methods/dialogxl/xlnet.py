"""A pass through a stock XLNet's weights, with dialogue-aware attention (equations 4-15)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from erc_bench.methods.backbones.layers import dense
from erc_bench.methods.backbones.packed import Tiling, mean_of_rows, runs_of_rows
from erc_bench.methods.dialogxl.heads import Reach
from erc_bench.methods.dialogxl.layout import Layout
from erc_bench.methods.dialogxl.masks import Sight, plan_attention


def run_xlnet(
    model: Any, layout: Layout, reach: Reach, embeddings: Tensor, turn_bias: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    """Each turn's vector, and what each layer remembers of every row.

    In training that is the layer's input, projected again at each step with the weights of the
    day. In evaluation the weights stand still, so it is the keys and values.
    """
    device = embeddings.device
    tiling, sights = plan_attention(layout, reach, device)
    distances = range(
        min(sight.distances.start for sight in sights),
        max(sight.distances.stop for sight in sights),
    )
    sinusoids = model.dropout(_sinusoids(model.config, distances, device))
    read_rows, read_offsets = runs_of_rows(layout.reads, device)

    hidden = model.dropout(embeddings)
    remembered = []
    for index, layer in enumerate(model.layer):
        attention = layer.rel_attn
        if model.training:
            states = layout.with_past(index, hidden)
            key, value = _project(states, attention.k), _project(states, attention.v)
        else:
            own = torch.stack([_project(hidden, attention.k), _project(hidden, attention.v)], 1)
            states = layout.with_past(index, own)
            key, value = states.unbind(1)
        remembered.append(states)

        if layer is model.layer[-1]:  # no layer follows, so only the rows that are read go on
            hidden = hidden[read_rows]
            tiling, sights = plan_attention(layout, reach, device, np.concatenate(layout.reads))

        position_keys = _project(sinusoids, attention.r)
        bias = None if turn_bias is None else turn_bias[index]
        heads = _relative_attention(
            attention, hidden, key, value, position_keys, distances, tiling, sights, bias
        )
        attended = attention.dropout(dense(heads.flatten(1), attention.o.flatten(1)))
        hidden = layer.ff(attention.layer_norm(attended + hidden))

    every_row = torch.arange(len(hidden), device=device)
    return mean_of_rows(model.dropout(hidden), every_row, read_offsets), remembered


def _relative_attention(
    attention: Any,
    hidden: Tensor,
    key: Tensor,
    value: Tensor,
    position_keys: Tensor,
    distances: range,
    tiling: Tiling,
    sights: list[Sight],
    turn_bias: Tensor | None,
) -> Tensor:
    """score(i, j) = ((q_i + u) . k_j + (q_i + v) . r_distance(i, j)) / sqrt(width) + mask(i, j)

    XLNet's own shift trick needs distance to be `i - j`. Here it is not, as <cls> is left out of
    memory, so position scores are gathered by index.
    """
    query = _project(hidden, attention.q)
    position_keys = (position_keys * attention.scale).permute(1, 2, 0)  # [heads, width, distances]
    u_to_v = (attention.r_r_bias - attention.r_w_bias)[:, None]

    def position_scores_and_mask(tile: int, queries: Tensor) -> Tensor:
        sight = sights[tile]
        first = sight.distances.start - distances.start
        keys = position_keys[..., first : first + len(sight.distances)]
        blocks, heads, height, _ = queries.shape
        by_distance = (queries + u_to_v).transpose(0, 1).flatten(1, 2) @ keys
        by_distance = by_distance.unflatten(1, (blocks, height)).transpose(0, 1)
        scores = by_distance.gather(3, sight.distance_index[:, None].expand(-1, heads, -1, -1))
        return scores + sight.mask(turn_bias)

    query = query + attention.r_w_bias.to(query.dtype)
    dropout = attention.dropout.p if attention.training else 0.0
    return tiling.attend(query, key, value, position_scores_and_mask, attention.scale, dropout)


def _project(states: Tensor, weight: Tensor) -> Tensor:
    """`[rows, d] x [d, heads, width] -> [rows, heads, width]`"""
    return dense(states, weight.flatten(1).T).unflatten(1, weight.shape[1:])


def _sinusoids(config: Any, distances: range, device: torch.device) -> Tensor:
    distance = torch.arange(distances.start, distances.stop, device=device).float()
    if config.clamp_len > 0:
        distance = distance.clamp(-config.clamp_len, config.clamp_len)
    exponent = torch.arange(0, config.d_model, 2, device=device) / config.d_model
    angle = distance[:, None] / 10000**exponent
    return torch.cat([angle.sin(), angle.cos()], dim=-1)
