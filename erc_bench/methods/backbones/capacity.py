"""Refusing a backbone that a method or this machine cannot run, before it is downloaded."""

from collections.abc import Sequence

import psutil
import torch

from erc_bench.errors import UserError
from erc_bench.methods.backbones.hub import KNOWN, Kind, Outline
from erc_bench.methods.backbones.loading import BackboneSettings

_KIND_NAMES = {"xlnet": "XLNet", "encoder": "a BERT-like encoder", "decoder": "a decoder"}
_STEP_TOKENS = 700  # four or five prompts
_SAVED_WIDTHS = 36  # what a layer keeps for the backward pass, per token, in hidden sizes
_TRAINED_BYTES = 16  # a float32 weight, its gradient and Adam's two moments


def check_pairing(model: str, kinds: Sequence[Kind], name: str, kind: Kind) -> None:
    if kind not in kinds:
        suited = ", ".join(known for known, (_, outline) in KNOWN.items() if outline.kind in kinds)
        raise UserError(
            f"model={model} does not run on {name}, which is {_KIND_NAMES[kind]}. "
            f"It runs with backbone={suited}."
        )


def check_fit(
    settings: BackboneSettings, outline: Outline, device: torch.device, dtype: torch.dtype
) -> None:
    available = 0.9 * device_bytes(device)  # the system and PyTorch itself need the rest
    needed = training_bytes(settings, outline, dtype)
    if needed <= available:
        return
    fitting = [
        name
        for name, (_, other) in KNOWN.items()
        if other.kind == outline.kind and training_bytes(settings, other, dtype) <= available
    ]
    advice = f"Use backbone={' or '.join(fitting)}, or" if fitting else "Use"
    raise UserError(
        f"Training {settings.name} needs about {needed / 1e9:.0f} GB, and this machine's "
        f"{'GPU' if device.type == 'cuda' else 'memory'} has {available / 1e9:.0f} GB to give. "
        f"{advice} a larger machine."
    )


def device_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total


def training_bytes(settings: BackboneSettings, outline: Outline, dtype: torch.dtype) -> float:
    """An estimate of weights, optimiser state and one step's activations."""
    layers_kept = 2 if settings.activation_checkpointing else outline.layers
    activations = _STEP_TOKENS * _SAVED_WIDTHS * outline.width * layers_kept * dtype.itemsize
    if settings.lora is None:
        return outline.parameters * _TRAINED_BYTES + activations
    dense = outline.parameters - outline.embeddings
    dense_bytes = 0.52 if settings.quantize else dtype.itemsize
    frozen = outline.embeddings * dtype.itemsize + dense * dense_bytes
    lora = 18.5 * outline.width * settings.lora.rank * outline.layers  # over a layer's 7 matrices
    return frozen + lora * _TRAINED_BYTES + activations
