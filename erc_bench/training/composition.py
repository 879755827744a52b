"""From Hydra's configs and overrides to a checked job."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from erc_bench.errors import UserError
from erc_bench.settings import CONF

_GROUPS = ("model", "data", "backbone", "recipe", "protocol")

OmegaConf.register_new_resolver(
    "by", lambda key, table: table.get(key, table["other"]), replace=True
)


def job_of(config: DictConfig, choices: Mapping[str, str]) -> Any:
    """Check `config`, in which Hydra made these `choices` of groups. Hydra must be running."""
    from erc_bench.training.settings import Job  # brings in torch, which --help does without

    chosen = [f"{group}={choices[group]}" for group in _GROUPS if choices.get(group)]
    values, defaults = _resolved(config), compose("config", chosen)
    defaults.backbone.name = values["backbone"]["name"]  # it names a run's backbone, not a variant
    return Job.parse(values, _resolved(defaults))


def configure(overrides: Sequence[str], config_dir: str | None = None) -> Any:
    """The job that `python run.py OVERRIDES` would run."""
    search = [f"hydra.searchpath=[{json.dumps(config_dir)}]"] if config_dir else []
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("config", [*search, *overrides], return_hydra_config=True)
        choices = config.hydra.runtime.choices
        return job_of(OmegaConf.masked_copy(config, [k for k in config if k != "hydra"]), choices)


def _resolved(config: DictConfig) -> Any:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
