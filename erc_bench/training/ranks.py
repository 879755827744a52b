"""Giving a run its devices: a process for each, or one GPU that no other job is using."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
import torch.multiprocessing
from filelock import FileLock, Timeout
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from torch.multiprocessing.spawn import ProcessException

from erc_bench.devices import release_memory
from erc_bench.errors import UserError


def on_every_rank(work: Callable[[int], None], ranks: int) -> None:
    """Call `work(rank)` in a process for each rank.

    Lightning's own launcher would start the whole command again in each, a sweep included.
    """
    if ranks == 1:
        release_memory()
        work(0)
        return
    errors = torch.multiprocessing.get_context("spawn").SimpleQueue()
    threads = max(1, torch.get_num_threads() // ranks)
    try:
        torch.multiprocessing.spawn(_rank, (work, find_free_network_port(), threads, errors), ranks)
    except ProcessException:
        if errors.empty():
            raise
        raise UserError(errors.get()) from None


def _rank(rank: int, work: Callable[[int], None], port: int, threads: int, errors: Any) -> None:
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(threads)
    try:
        work(rank)
    except UserError as error:
        errors.put(str(error))
        raise
    torch.distributed.destroy_process_group()


@contextmanager
def free_gpu(locks: Path, count: int) -> Iterator[int]:
    """Hold one of this machine's `count` GPUs, waiting while other jobs hold them all."""
    locks.mkdir(parents=True, exist_ok=True)
    for index in cycle(range(count)):
        lock = FileLock(locks / f"{platform.node()}-{index}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
        time.sleep(0.1)
    try:
        yield index
    finally:
        lock.release()
