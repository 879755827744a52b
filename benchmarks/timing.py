"""Running a contest: its sides take turns, each trial in a new process."""

import multiprocessing
import random
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from torch.nn import functional as F

from benchmarks import ours, settings
from benchmarks.contests import Contest, Side
from benchmarks.dialogues import Source, training_split, whole_batches
from benchmarks.work import Probabilities, Work, now
from erc_bench.checks.toys import train_tokenizer, write_toy
from erc_bench.devices import compute_dtype, default_precision
from erc_bench.methods.backbones.layers import dense
from erc_bench.methods.backbones.loading import BackboneSettings
from erc_bench.quiet import quieten_libraries
from erc_bench.training.meters import PeakMemory

T = TypeVar("T")
_LONG_ENOUGH = 30  # seconds; a side that has been timed for this long in all is not run again
_VOCABULARY = 8000  # gives about as many tokens a turn as the real tokenizers do


class Trial(NamedTuple):
    seconds: float
    probabilities: Probabilities | None
    peak_bytes: int


class Outcome(NamedTuple):
    contest: Contest
    work: Work
    real_data: bool
    operations: float
    trials: dict[str, list[Trial]]


@dataclass(frozen=True)
class Bench:
    scratch: Path
    device: torch.device
    repeats: int
    scale: int
    seed: int
    toy: bool

    def run(self, contest: Contest) -> Outcome:
        source = training_split(contest.data)
        work = self.work(contest, source)
        apart(ours.write_added_weights, work)
        trials: dict[str, list[Trial]] = {name: [] for name in contest.sides}
        for _ in range(self.repeats):
            for name, side in contest.sides.items():
                if sum(trial.seconds for trial in trials[name]) > _LONG_ENOUGH:
                    continue
                trials[name].append(apart(_trial, side, work))
                print(f"{contest.name}, {name}: {trials[name][-1].seconds:.2f} s", file=sys.stderr)
        operations = apart(ours.dense_operations, work, contest.training)
        return Outcome(contest, work, source.real, operations, trials)

    def work(self, contest: Contest, source: Source) -> Work:
        on_gpu = self.device.type == "cuda"
        size = ("qwen3-8b" if on_gpu else "smollm2-135m") if contest.on_decoder else "xlnet-base"
        if self.toy:
            size = "toy-qwen3" if contest.on_decoder else "toy-xlnet"
        backbone: dict[str, Any] = {"name": size}
        if contest.on_decoder:
            backbone |= {
                "lora": settings.LORA,
                "quantize": on_gpu and bool(find_spec("bitsandbytes")),
            }
        folder = self.scratch / f"{size}-{contest.data}"
        if not folder.exists():
            apart(_write_backbone, folder, size, source, self.device)

        batch = settings.AUTHORS_BATCH[contest.data]
        dialogues = whole_batches(source.dialogues, batch, contest.batches * self.scale, self.seed)
        others = [d for d in source.dialogues if d not in dialogues] or source.dialogues
        warm_up = [
            d._replace(turns=d.turns[:2]) for d in random.Random(self.seed).sample(others, 4)
        ]
        return Work(
            folder,
            BackboneSettings.parse(backbone),
            contest.method,
            source.labels,
            dialogues,
            warm_up,
            self.device,
        )


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a process of its own, so that no side inherits another's memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, context, initializer=quieten_libraries) as process:
        return process.submit(function, *arguments).result()


def matrix_rate(device: torch.device) -> float:
    """Floating-point operations a second: the best that a large product reaches here."""
    side = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(side, side, device=device, dtype=compute_dtype(default_precision(device)))
    seconds = []
    for product in [partial(F.linear, matrix), partial(dense, matrix)] * 8:
        start = now(device)
        product(matrix)
        seconds.append(now(device) - start)
    return 2 * side**3 / min(seconds)


def _trial(side: Side, work: Work) -> Trial:
    with PeakMemory(work.device) as peak:
        timed = side(work)
    return Trial(*timed, peak.bytes)


def _write_backbone(folder: Path, size: str, source: Source, device: torch.device) -> None:
    texts = [f" {turn.speaker}: {turn.text}" for d in source.dialogues for turn in d.turns]
    texts += [turn.text for dialogue in source.dialogues for turn in dialogue.turns]
    tokenizer = train_tokenizer([*texts, *source.labels.names * 1000], _VOCABULARY)
    architecture, config = settings.SIZES[size]
    with device:
        write_toy(folder, architecture, tokenizer, **config)
