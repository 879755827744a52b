"""A pass through a stock XLNet's weights, with dialogue-aware attention (equations 4-15)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from erc_bench.methods.backbones.layers import dense
from erc_bench.methods.backbones.packed import Tiling, mean_of_rows, runs_of_rows
from erc_bench.methods.dialogxl.heads import Reach
from erc_bench.methods.dialogxl.layout import Layout
from erc_bench.methods.dialogxl.masks import Sight, plan_attention

_MARGIN = 128  # distances projected ahead of need, so that a growing dialogue seldom waits for more


class PositionKeys(NamedTuple):
    distances: range
    by_layer: list[Tensor]  # [heads, width, distances], scaled as scores are


def project_positions(model: Any, distances: range) -> PositionKeys:
    sinusoids = model.dropout(_sinusoids(model.config, distances, model.device))
    attentions = (layer.rel_attn for layer in model.layer)
    keys = [(_project(sinusoids, each.r) * each.scale).permute(1, 2, 0) for each in attentions]
    return PositionKeys(distances, keys)


class KeptPositions:
    """`project_positions` for weights that no longer change. It keeps the widest range so far."""

    def __init__(self) -> None:
        self._kept = PositionKeys(range(0), [])

    def __call__(self, model: Any, distances: range) -> PositionKeys:
        held = self._kept.distances
        if distances.start < held.start or distances.stop > held.stop:
            start = min(held.start, distances.start // _MARGIN * _MARGIN)
            stop = max(held.stop, -(-distances.stop // _MARGIN) * _MARGIN)
            self._kept = project_positions(model, range(start, stop))
        return self._kept


def lay_out_as_linear(model: Any) -> None:
    """Store the projections' weights as `nn.Linear` does, which a live turn reads faster."""
    for layer in model.layer:
        for weight in (layer.rel_attn.q, layer.rel_attn.k, layer.rel_attn.v):
            weight.data = weight.data.permute(1, 2, 0).contiguous().permute(2, 0, 1)


def run_xlnet(
    model: Any,
    layout: Layout,
    reach: Reach,
    embeddings: Tensor,
    turn_bias: Tensor | None,
    *,
    positions: Callable[[Any, range], PositionKeys],
) -> tuple[Tensor, list[Tensor]]:
    """Each turn's vector, and what each layer remembers of every row.

    In training that is the layer's input, projected again at each step with the weights of the
    day. In evaluation the weights stand still, so it is the keys and values.
    """
    device = embeddings.device
    tiling, sights = plan_attention(layout, reach, device)
    needed = range(
        min(sight.distances.start for sight in sights),
        max(sight.distances.stop for sight in sights),
    )
    distances, position_keys = positions(model, needed)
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

        bias = None if turn_bias is None else turn_bias[index]
        heads = _relative_attention(
            attention, hidden, key, value, position_keys[index], distances, tiling, sights, bias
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
