"""What a run costs in time and memory, and what it ran on."""

import platform
import threading
import time
from collections.abc import Mapping
from importlib.metadata import distributions
from typing import Any, Self

import psutil
import torch
from pytorch_lightning import Callback, Trainer

from erc_bench.data.module import Batch
from erc_bench.data.stream import places

_PACKAGES = {"erc-bench", "torch", "transformers", "pytorch-lightning", "peft", "bitsandbytes"}


class Throughput(Callback):
    """Turns a second on this rank, in training and in scoring."""

    def __init__(self) -> None:
        self._turns = {"train": 0, "score": 0}
        self._seconds = {"train": 0.0, "score": 0.0}

    def turns_per_second(self, work: str) -> float:
        return self._turns[work] / (self._seconds[work] or 1)

    def on_train_batch_start(self, *_: Any) -> None:
        self._start = time.perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, _: Any, __: Any, batch: Batch, *___: Any
    ) -> None:
        work = "train" if trainer.training else "score"
        self._seconds[work] += time.perf_counter() - self._start
        self._turns[work] += len(places(batch.chunks))

    on_validation_batch_start = on_test_batch_start = on_train_batch_start
    on_validation_batch_end = on_test_batch_end = on_train_batch_end

    def state_dict(self) -> dict[str, Any]:
        return {"turns": self._turns, "seconds": self._seconds}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self._turns, self._seconds = state_dict["turns"], state_dict["seconds"]


class PeakMemory:
    """The most memory in use inside a `with` block: the GPU's, or else the process's.

    The process's is sampled, since the system's own peak would span all the jobs of a sweep.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)
        self.bytes = 0

    def __enter__(self) -> Self:
        if self._device.type == "cuda":
            torch.cuda.init()
            torch.cuda.reset_peak_memory_stats(self._device)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
        if self._device.type == "cuda":
            self.bytes = torch.cuda.max_memory_allocated(self._device)

    def _sample(self) -> None:
        process = psutil.Process()
        while not self._done.is_set():
            self.bytes = max(self.bytes, process.memory_info().rss)
            self._done.wait(0.05)


def versions() -> dict[str, str]:
    installed = {each.name: each.version for name in _PACKAGES for each in distributions(name=name)}
    return {"python": platform.python_version(), **dict(sorted(installed.items()))}


def hardware(device: torch.device) -> dict[str, str]:
    if device.type == "cuda":
        return {"device": torch.cuda.get_device_name(device)}
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return {"device": name, "threads": str(torch.get_num_threads())}
