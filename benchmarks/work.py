"""What all sides of a comparison are given: the same weights, dialogues, device and precision."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from erc_bench.devices import compute_dtype, default_precision
from erc_bench.dialogue import Dialogue, LabelSet
from erc_bench.methods.backbones.loading import BackboneSettings

Probabilities = list[list[float]]  # a row for each turn, dialogue after dialogue


@dataclass(frozen=True)
class Work:
    folder: Path  # the backbone, with random weights
    backbone: BackboneSettings
    settings: dict[str, Any]  # `model`, and for DiaRelay `relay`, as a run's config has them
    labels: LabelSet
    dialogues: list[Dialogue]
    warm_up: list[Dialogue]  # others, gone through before the clock starts
    device: torch.device

    @property
    def added_weights(self) -> Path:
        """Those of the method's weights that are not the stock model's."""
        return self.folder / f"added-{len(self.labels.names)}.safetensors"

    @property
    def dtype(self) -> torch.dtype:
        return compute_dtype(default_precision(self.device))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype != torch.float32)


class Timed(NamedTuple):
    seconds: float
    probabilities: Probabilities | None = None  # None after training


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def timed(work: Work, go: Callable[[Sequence[Dialogue]], Probabilities | None]) -> Timed:
    go(work.warm_up)
    start = now(work.device)
    probabilities = go(work.dialogues)
    return Timed(now(work.device) - start, probabilities)


def batches_by_length(dialogues: Sequence[Dialogue], size: int) -> list[list[Dialogue]]:
    """Longest first, so that a batch's unfinished dialogues are always its first rows."""
    ordered = sorted(dialogues, key=lambda dialogue: -len(dialogue.turns))
    return [ordered[first : first + size] for first in range(0, len(ordered), size)]
