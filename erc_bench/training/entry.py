"""The Hydra application behind `python run.py` and `erc-bench train`."""

import json
import sys
import traceback
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from erc_bench.errors import UserError
from erc_bench.settings import CONF
from erc_bench.training.composition import job_of

_OUTCOME = "outcome.json"


@hydra.main(str(CONF), "config", version_base="1.3")
def main(config: DictConfig) -> None:
    context = HydraConfig.get()
    if context.mode != RunMode.MULTIRUN:
        try:
            _run(config)
        except UserError as error:
            sys.exit(f"error: {error}")
        return

    # A job may run in another process or on another node, so it reports through a file.
    outcome = {"job": " ".join(context.overrides.task)}
    try:
        outcome["folder"] = str(_run(config))
    except Exception as error:
        expected = isinstance(error, UserError)
        outcome["error"] = str(error) if expected else repr(error)
        print(f"error: {error}" if expected else traceback.format_exc(), file=sys.stderr)
    Path(context.runtime.output_dir, _OUTCOME).write_text(json.dumps(outcome), encoding="utf-8")


def _run(config: DictConfig) -> Path:
    from erc_bench.training.run import run  # brings in torch, which --help does without

    return run(job_of(config, HydraConfig.get()))


class SweepSummary(Callback):
    """Ends a sweep with the table of what finished, each failure, and a non-zero exit if any."""

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        from erc_bench.evaluation.tables import summary

        paths = Path(config.hydra.sweep.dir).rglob(_OUTCOME)
        outcomes = [json.loads(path.read_bytes()) for path in sorted(paths)]
        print(f"\n{summary([Path(o['folder']) for o in outcomes if 'folder' in o])}", flush=True)
        if failures := [f"  {o['job']}\n    {o['error']}" for o in outcomes if "error" in o]:
            sys.exit("\n".join([f"\n{len(failures)} of {len(outcomes)} jobs failed:", *failures]))
