"""The device that a model runs on, and the defaults that follow from it."""

from typing import Literal

import torch

Precision = Literal["32-true", "bf16-mixed"]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def default_precision(device: torch.device) -> Precision:
    native_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16-mixed" if native_bf16 else "32-true"


def compute_dtype(precision: Precision) -> torch.dtype:
    return torch.bfloat16 if precision == "bf16-mixed" else torch.float32


def default_token_budget(device: torch.device) -> int:
    """Tokens in a pass: enough to keep the device busy, and no more."""
    return 2048 if device.type == "cpu" else 8192
