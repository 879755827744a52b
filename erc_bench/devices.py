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
_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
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
    """Inside the block, keep freed memory for the next pass.

    Left alone, glibc returns each large tensor to the system and faults its pages in again.
    """
    _set_thresholds(mapping=2**30, trimming=2**31 - 1)
    try:
        yield
    finally:  # where glibc itself moves them in a program that frees large blocks
        _set_thresholds(mapping=2**25, trimming=2**26)


def release_memory() -> None:
    """Give back what a finished job held, so that the next in this process starts afresh."""
    gc.collect()
    torch.cuda.empty_cache()
    if _LIBC:
        _LIBC.malloc_trim(0)


def _set_thresholds(mapping: int, trimming: int) -> None:
    if _LIBC:
        _LIBC.mallopt(_M_MMAP_THRESHOLD, mapping)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, trimming)
