"""One run, from a checked job to its finished folder."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
from pytorch_lightning.utilities.exceptions import SIGTERMException

from erc_bench.errors import UserError
from erc_bench.evaluation.records import RESULT, Record, SplitMetrics, write_predictions
from erc_bench.methods import saving
from erc_bench.quiet import quieten_libraries
from erc_bench.training.checkpoints import CHECKPOINT, Checkpoints
from erc_bench.training.claims import claimed
from erc_bench.training.fitting import Fitting
from erc_bench.training.loggers import loggers_for
from erc_bench.training.meters import PeakMemory
from erc_bench.training.plan import Plan
from erc_bench.training.ranks import free_gpu, on_every_rank
from erc_bench.training.recording import closing_summary, record_of
from erc_bench.training.settings import Job, TrainerSettings


def run(job: Job) -> Path:
    """Train and score, or resume, or do nothing if this very run is finished. Gives its folder."""
    quieten_libraries()
    plan = Plan.of(job)
    if (plan.folder / RESULT).exists():
        print("This run is already finished.", file=sys.stderr)
    else:
        with _explained(plan.folder), claimed(plan.folder), _devices(job) as trainer:
            if not (plan.folder / RESULT).exists():  # another job may have just finished it
                on_every_rank(partial(_train, plan, trainer), plan.ranks)
    record = Record.read(plan.folder)
    if record.id != plan.id:
        raise UserError(f"{plan.folder} holds a different run. Move it, or change results_dir.")
    (plan.folder / CHECKPOINT).unlink(missing_ok=True)
    print(closing_summary(record, plan), flush=True)
    return plan.folder


def _train(plan: Plan, trainer: TrainerSettings, rank: int) -> None:
    quieten_libraries()
    settings, folder, started = plan.job.settings, plan.folder, time.monotonic()
    device, checkpoint = trainer.device_list()[rank], folder / CHECKPOINT
    with loggers_for(plan, rank) as loggers:
        with PeakMemory(device) as peak:
            method = plan.build_method(device)
            checkpoints = Checkpoints(checkpoint, settings.checkpoint)
            fitting = Fitting(
                method, plan.splits, settings.optim, trainer, settings.seed, [checkpoints], loggers
            )
            dev = fitting.fit(checkpoint if checkpoint.exists() else None)
            test = fitting.test() if "test" in plan.splits else None
        if rank > 0:
            return
        revision = plan.backbone_revision
        saving.save_model(
            folder / saving.FOLDER, method, plan.job.spec, settings.backbone, revision
        )
        if test:
            write_predictions(folder, fitting.scorer.turns)
        record_of(
            plan,
            fitting,
            SplitMetrics(dev=dev, test=test),
            resumed_from_step=checkpoints.resumed_from_step,
            peak_memory_bytes=peak.bytes,
            seconds=time.monotonic() - started,
        ).write(folder)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write the run in {folder}: {error}") from None
    except SIGTERMException:
        sys.exit("Terminated. The same command resumes from the last checkpoint.")
    except torch.OutOfMemoryError:
        raise UserError(
            "Out of memory. Lower optim.token_budget, or on a decoder set "
            "backbone.activation_checkpointing=true."
        ) from None


@contextmanager
def _devices(job: Job) -> Iterator[TrainerSettings]:
    """The trainer's settings, with `free` turned into a GPU that is held meanwhile."""
    trainer = job.settings.trainer
    if trainer.devices == "free" and trainer.device_list()[0].type == "cuda":
        locks = job.settings.results_dir.expanduser() / ".devices"
        with free_gpu(locks, torch.cuda.device_count()) as index:
            yield trainer.model_copy(update={"devices": [index]})
    else:
        yield trainer
