"""peft's LoRA on every linear layer of a decoder."""

from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners import lora
from torch import Tensor

from erc_bench.methods.backbones.layers import dense

_ADAPTER = "default"


def add_lora(model: Any, rank: int, alpha: float, dropout: float) -> None:
    config = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules="all-linear")
    inject_adapter_in_model(config, model, _ADAPTER)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()
    for module in model.modules():
        if isinstance(module, lora.LoraLayer):
            module.__class__ = _FusedLinear


def merge_lora(model: Any) -> None:
    """Add each adapter into its weight for good, where that loses nothing."""
    for module in model.modules():
        if isinstance(module, _FusedLinear) and module.merges_exactly and not module.merged:
            module.merge()


class _FusedLinear(lora.Linear):
    """The same W x + s B A dropout(x), in fewer sweeps over the activations."""

    @property
    def merges_exactly(self) -> bool:
        return self.weight.dtype == torch.float32  # bf16 or NF4 would round the update away

    def forward(self, x: Tensor) -> Tensor:
        if self.merged:
            return self.base_layer(x)
        down, up = (part[_ADAPTER].weight.to(x.dtype) for part in (self.lora_A, self.lora_B))
        scale, rows = self.scaling[_ADAPTER], x.flatten(0, -2)
        if self.merges_exactly and not self.training and len(rows) >= min(self.weight.shape) / 2:
            # Merging pays for this many rows. It is done on a copy, so W never drifts.
            return dense(x, torch.addmm(self.weight, up, down, alpha=scale), self.bias)
        low_rank = self.lora_dropout[_ADAPTER](rows) @ down.T
        summed = torch.addmm(self.base_layer(rows), low_rank * scale, up.T)
        return summed.unflatten(0, x.shape[:-1])
