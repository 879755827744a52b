"""The device that a model runs on, and the defaults that follow from it."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch

from erc_bench.errors import UserError

Precision = Literal["32-true", "bf16-mixed"]
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def named_device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or best_device()).device
    except (RuntimeError, AssertionError):
        raise UserError(f"This machine has no device {name!r}. Try cpu.") from None


def default_precision(device: torch.device) -> Precision:
    native_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16-mixed" if native_bf16 else "32-true"


def compute_dtype(precision: Precision) -> torch.dtype:
    return torch.bfloat16 if precision == "bf16-mixed" else torch.float32


def default_token_budget(device: torch.device, *, training: bool) -> int:
    """Tokens in a pass: enough to keep the device busy. Training keeps their activations."""
    if device.type == "cpu":
        return 1024 if training else 2048
    return 2048 if training else 8192


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed memory for the next step, and give it all back at the end of the block.

    Left alone, glibc returns each large tensor to the system and faults its pages in again.
    """
    libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    if libc:
        libc.mallopt(_M_MMAP_THRESHOLD, 2**30)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        gc.collect()
        torch.cuda.empty_cache()
        if libc:
            libc.malloc_trim(0)
