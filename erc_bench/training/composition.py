"""From Hydra's configs and overrides to a checked job."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra import compose, initialize_config_dir
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from erc_bench.errors import UserError
from erc_bench.settings import CONF

if TYPE_CHECKING:  # it brings in torch, which --help and --cfg do without
    from erc_bench.training.settings import Job

_GROUPS = ("model", "data", "backbone", "recipe", "protocol")


def _by(key: str, table: Mapping[str, Any]) -> Any:
    return table.get(key, table["other"])


def _gpus() -> int:
    import torch

    return max(1, torch.cuda.device_count())


OmegaConf.register_new_resolver("by", _by, replace=True)
OmegaConf.register_new_resolver("gpus", _gpus, replace=True)


def job_of(config: DictConfig, hydra: Any) -> "Job":
    """Check `config`. Hydra must be running, and `hydra` is its own part of the config."""
    from erc_bench.training.settings import Job

    values = _resolved(config)
    # Records name a run's model and backbone, so the defaults it departs from are theirs.
    choices = dict(hydra.runtime.choices)
    for group in ("model", "backbone"):
        if (name := values[group]["name"]) in {path.stem for path in (CONF / group).glob("*.yaml")}:
            choices[group] = name
    chosen = [f"{group}={choices[group]}" for group in _GROUPS if choices.get(group)]
    defaults = compose("config", [_search_path(hydra.searchpath), *chosen])
    defaults.backbone.name = values["backbone"]["name"]
    return Job.parse(values, _resolved(defaults))


def configure(overrides: Sequence[str], config_dir: str | Path | None = None) -> "Job":
    """The job that `erc-bench train OVERRIDES --config-dir CONFIG_DIR` would run."""
    search = _search_path([str(Path(config_dir).resolve())] if config_dir else [])
    with initialize_config_dir(str(CONF), version_base="1.3"):
        try:
            config = compose("config", [search, *overrides], return_hydra_config=True)
        except HydraException as error:
            raise UserError(str(error)) from None
        HydraConfig.instance().set_config(config)  # for ${hydra:...}
        own = [str(name) for name in config if name != "hydra"]
        return job_of(OmegaConf.masked_copy(config, own), config.hydra)


def _search_path(folders: Sequence[str]) -> str:
    return f"hydra.searchpath={json.dumps(list(folders), ensure_ascii=False)}"


def _resolved(config: DictConfig) -> Any:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
