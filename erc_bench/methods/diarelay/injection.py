"""Putting the relay into a stock model's attention (equations 1, 11 and 12)."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from erc_bench.methods.backbones.packed import mean_of_rows, runs_of_rows
from erc_bench.methods.diarelay.relay import Relay


class Stop(NamedTuple):
    """A turn on the relay's way."""

    span: range  # the rows of its text
    is_target: bool  # if so its rows are corrected; any turn is written
    cut: bool = False  # whether a gradient span starts here


class RelayPass:
    """The relay's work in one pass, where each route is a run of turns with an R of its own.

    All of a layer's u are known before its attention runs, so the recurrence is scanned there.
    This object reaches the layers as a keyword argument, which keeps activation checkpointing
    exact; state held by hooks would not.
    """

    def __init__(
        self, relays: nn.ModuleList, routes: Sequence[Sequence[Stop]], start: Tensor
    ) -> None:
        """`start` is R before each route: `[routes, relays, r, r]`."""
        device = start.device
        self._relays, self._start = relays, start
        self._end: dict[int, Tensor] = {}
        self._shape = (len(routes), max(map(len, routes)))
        padding = Stop(range(0), is_target=False)
        stops = [
            s for route in routes for s in [*route, *[padding] * self._shape[1]][: self._shape[1]]
        ]
        self._spans = runs_of_rows([stop.span for stop in stops], device)
        flags = torch.tensor([(stop is not padding, stop.cut) for stop in stops], device=device)
        self._real, self._cut = flags.T.unflatten(1, self._shape)
        corrected = [
            (row, i) for i, stop in enumerate(stops) if stop.is_target for row in stop.span
        ]
        self._rows, self._stop_of_row = torch.tensor(corrected, device=device).T.contiguous()

    def corrections(self, number: int, hidden: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """dq and do for every stop, from the attention block's input, `[rows, width]`."""
        relay = cast(Relay, self._relays[number])
        with torch.autocast("cuda" if hidden.is_cuda else "cpu", enabled=False):
            pooled = mean_of_rows(hidden.float(), *self._spans).unflatten(0, self._shape)
            turns = relay.projection(pooled)
            read, self._end[number] = relay.scan(
                self._start[:, number], turns, self._real, self._cut
            )
            return relay.dual_axis_read(read, turns)

    def correct(self, states: Tensor, correction: Tensor | None) -> Tensor:
        """Add each target's correction on its own rows of `states`, `[1, rows, width]`."""
        if correction is None:
            return states
        by_row = correction.flatten(0, 1).index_select(0, self._stop_of_row).to(states.dtype)
        return states[0].index_add(0, self._rows, by_row)[None]

    def end(self) -> Tensor:
        """R after each route, shaped like `start`."""
        return torch.stack([self._end[number] for number in range(len(self._relays))], 1)


class RelayedAttention(nn.Module):
    """A stock attention block, LoRA and all, with dq on its queries and do on its output."""

    def __init__(self, attention: Any, number: int) -> None:
        super().__init__()
        self.attention, self.number = attention, number

    def forward(self, hidden_states: Tensor, relay: RelayPass | None = None, **inputs: Any) -> Any:
        if relay is None:  # tokens being generated are no target's
            return self.attention(hidden_states, **inputs)
        dq, do = relay.corrections(self.number, hidden_states[0])
        q_proj = self.attention.q_proj  # so dq comes before any query norm, and before RoPE
        with q_proj.register_forward_hook(lambda _, __, query: relay.correct(query, dq)):
            output, weights = self.attention(hidden_states, **inputs)
        return relay.correct(output, do), weights
