"""Views of a run. Its files are the record, so a view that fails never stops it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger

from erc_bench.evaluation.metrics import class_f1
from erc_bench.evaluation.records import RESULT, Record
from erc_bench.training.plan import Plan

_PATIENCE = 30  # seconds to wait for W&B's server, at the start and at the end


@contextmanager
def loggers_for(plan: Plan, rank: int) -> Iterator[list[Logger]]:
    """Loggers for the curves. On leaving, W&B is also sent what the run's record says."""
    local: list[Logger] = [CSVLogger(plan.folder, name="curves")]
    if rank > 0 or plan.job.settings.logger.name == "local":
        yield local
        return
    import wandb  # slow to import, and needed by nothing else

    try:
        run = _start(wandb, plan, plan.job.settings.logger.offline)
    except (wandb.Error, OSError) as error:
        cause = str(error).partition("\n")[0]
        print(
            f"W&B is out of reach ({cause}). Logging offline; `wandb sync` sends it later.",
            file=sys.stderr,
        )
        wandb.teardown()
        run = _start(wandb, plan, offline=True)
    with run:
        yield [*local, WandbLogger(experiment=run)]
        if (plan.folder / RESULT).exists():
            _send(wandb, run, Record.read(plan.folder))


def _start(wandb: Any, plan: Plan, offline: bool) -> Any:
    logger = plan.job.settings.logger
    return wandb.init(
        project=logger.project,
        entity=logger.entity,
        id=plan.id[:32],  # so a resumed run goes on as the same run
        resume="allow",
        name=plan.folder.name,
        group=plan.group,
        config=plan.job.described(),
        dir=plan.folder,
        mode="offline" if offline else None,
        # The console could show a user's text, and code is not the run's to send.
        settings=wandb.Settings(
            console="off",
            save_code=False,
            disable_git=True,
            silent=True,
            init_timeout=_PATIENCE,
            finish_timeout=_PATIENCE,
        ),
    )


def _send(wandb: Any, run: Any, record: Record) -> None:
    names = record.dataset.labels.names
    values: dict[str, Any] = {f"cost/{name}": value for name, value in record.cost}
    values |= {"best_epoch": record.epoch, "limited": record.limited}
    values |= {"standard_data": record.dataset.standard}
    for split, metrics in record.metrics:
        if metrics is None:
            continue
        prefix = "best_dev" if split == "dev" else split  # dev/ is the curve over epochs
        scores = metrics.model_dump(exclude={"confusion"})
        scores |= {f"f1/{n}": f1 for n, f1 in zip(names, class_f1(metrics.confusion), strict=True)}
        cells = [
            [gold, predicted, count]
            for gold, row in zip(names, metrics.confusion, strict=True)
            for predicted, count in zip([*names, "(invalid)"], row, strict=True)
        ]
        table = wandb.Table(["Actual", "Predicted", "nPredictions"], data=cells)
        scores["confusion"] = wandb.plot_table(
            "wandb/confusion_matrix/v1", table, {name: name for name in table.columns}
        )
        values |= {f"{prefix}/{name}": value for name, value in scores.items()}
    run.log(values)
