"""One layer's relay: equations 2-10 of the paper. R is `[..., r, r]`, value by key."""

from typing import Literal, NamedTuple, Self

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from erc_bench.settings import Settings


class RelaySettings(Settings):
    rank: PositiveInt
    scale: PositiveFloat
    scope: Literal["dialogue", "window"]  # window: R starts from zero in every prompt
    gradient_span: PositiveInt | None = None  # the paper's K
    layers: tuple[NonNegativeInt, ...] | None = None  # null: all
    error_correction: bool = True
    query_correction: bool = True
    output_correction: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.scope == "window") != (self.gradient_span is None):
            raise ValueError("gradient_span goes with scope=dialogue, and only with that.")
        if not (self.query_correction or self.output_correction) or self.layers == ():
            raise ValueError("this relay would change nothing. Use model=lora_only.")
        return self


class Projection(NamedTuple):
    query: Tensor
    key: Tensor
    value: Tensor
    gate: Tensor


def transition(
    relay: Tensor, key: Tensor, value: Tensor, gate: Tensor, error_correction: bool = True
) -> Tensor:
    """R <- diag(1 - b) R + diag(b) (v - R k) k^T   (equations 5, 7 and 8)"""
    written = value - _apply(relay, key) if error_correction else value
    return torch.lerp(relay, written[..., :, None] * key[..., None, :], gate[..., :, None])


class Relay(nn.Module):
    def __init__(self, width: int, query_width: int, settings: RelaySettings) -> None:
        super().__init__()
        rank = settings.rank
        self.scale = settings.scale / rank
        self.error_correction = settings.error_correction
        self.to_key = nn.Linear(width, rank, bias=False)
        self.to_value = nn.Linear(width, rank, bias=False)
        self.to_gate = nn.Linear(width, rank)
        nn.init.zeros_(self.to_gate.weight)
        nn.init.constant_(self.to_gate.bias, -1.5)
        # Pq and Po start at zero, so training starts as LoRA-only. Only Po's path reads q.
        self.p_query = self.p_output = self.to_query = None
        if settings.query_correction:
            self.p_query = nn.Parameter(torch.zeros(query_width, rank))
        if settings.output_correction:
            self.p_output = nn.Parameter(torch.zeros(width, rank))
            self.to_query = nn.Linear(width, rank, bias=False)

    def projection(self, pooled: Tensor) -> Projection:
        """From a turn's mean state u, `[..., width]`, to four `[..., r]` (equations 2-4 and 6)."""
        key = _squash(self.to_key(pooled))
        return Projection(
            query=key if self.to_query is None else _squash(self.to_query(pooled)),
            key=key,
            value=self.to_value(pooled),
            gate=self.to_gate(pooled).sigmoid(),
        )

    def scan(
        self, relay: Tensor, turns: Projection, real: Tensor, cut: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The R that each turn reads, `[rows, turns, r, r]`, and R after the last.

        `real` is false on turns that only pad a row, `cut` true where a gradient span starts.
        """
        gate = turns.gate * real[..., None]
        history = []
        steps = (part.unbind(1) for part in (turns.key, turns.value, gate, cut[..., None, None]))
        for key, value, step_gate, step_cut in zip(*steps, strict=True):
            if relay.requires_grad:
                relay = torch.where(step_cut, relay.detach(), relay)
            history.append(relay)  # read before write
            relay = transition(relay, key, value, step_gate, self.error_correction)
        return torch.stack(history, 1), relay

    def dual_axis_read(
        self, relay: Tensor, turn: Projection
    ) -> tuple[Tensor | None, Tensor | None]:
        """dq = (a/r) Pq R^T norm(tanh(v)),  do = (a/r) Po R q   (equations 9 and 10)"""
        dq = do = None
        if self.p_query is not None:
            dq = F.linear(self.scale * _apply(relay.mT, _squash(turn.value)), self.p_query)
        if self.p_output is not None:
            do = F.linear(self.scale * _apply(relay, turn.query), self.p_output)
        return dq, do


def _squash(vector: Tensor) -> Tensor:
    return F.normalize(vector.tanh(), dim=-1)


def _apply(matrix: Tensor, vector: Tensor) -> Tensor:
    return (matrix * vector[..., None, :]).sum(-1)
