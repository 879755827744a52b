"""AdamW with a rate and a schedule for each group of parameters."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from erc_bench.data.stream import Batching
from erc_bench.errors import UserError
from erc_bench.settings import Settings

Schedule = Literal["constant", "linear", "cosine"]
Share = Annotated[float, Field(ge=0, lt=1)]


class GroupRate(Settings):
    """What one group of parameters does differently. Null leaves a value to the default."""

    lr: PositiveFloat | None = None
    schedule: Schedule | None = None
    warmup: Share | None = None


class OptimSettings(Batching):
    lr: PositiveFloat
    schedule: Schedule
    warmup: Share  # of the whole run
    weight_decay: NonNegativeFloat
    clip: PositiveFloat  # the largest gradient norm
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1  # a layer's rate over the next one's
    averaging: Share = 0  # how much of the run the weights are averaged over
    groups: dict[str, GroupRate] = Field(default_factory=dict)
    token_budget: PositiveInt | None = None  # tokens in a pass; null suits the device


def build_optimizer(
    method: nn.Module, layers: int, defaults: Mapping[str, GroupRate], settings: OptimSettings
) -> torch.optim.AdamW:
    """Each name in `defaults` is a submodule or parameter of `method` with a rate of its own."""
    for name, rate in settings.groups.items():
        if name not in defaults and rate != GroupRate():
            raise UserError(f"optim.groups.{name} does not apply: this model has no such part.")

    members: dict[tuple[str, float], list[nn.Parameter]] = {}
    for path, parameter in method.named_parameters():
        if parameter.requires_grad:
            part = path.partition(".")[0]
            decay = settings.layer_decay ** _layers_above(path, layers) if part == "backbone" else 1
            name = part if part in defaults else "backbone"
            members.setdefault((name, decay), []).append(parameter)

    groups = []
    for (name, decay), parameters in members.items():
        values = settings.model_dump(include=set(GroupRate.model_fields))
        for source in (defaults, settings.groups):
            values |= source.get(name, GroupRate()).model_dump(exclude_none=True)
        peak = {"peak_lr": values["lr"] * decay, "decayed": decay < 1}
        groups.append({"params": parameters, "name": name, **values, **peak})
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)


def _layers_above(path: str, layers: int) -> int:
    if layer := re.search(r"\.layers?\.(\d+)\.", path):
        return layers - 1 - int(layer[1])
    return layers if "embed" in path else 0


def set_rates(groups: Sequence[dict], progress: float) -> None:
    """Schedules are functions of the share of training done, as epochs can differ in length."""
    for group in groups:
        group["lr"] = group["peak_lr"] * rate_factor(progress, group["schedule"], group["warmup"])


def rate_factor(progress: float, schedule: Schedule, warmup: float) -> float:
    if progress < warmup:
        return progress / warmup
    decayed = (progress - warmup) / (1 - warmup)
    return {
        "constant": 1.0,
        "linear": 1 - decayed,
        "cosine": (1 + math.cos(math.pi * decayed)) / 2,
    }[schedule]
