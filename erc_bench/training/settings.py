"""A run's settings, checked. conf/ holds their defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, StrictInt, model_validator

from erc_bench.data.catalogue import DataSettings
from erc_bench.devices import Precision, best_device, default_precision
from erc_bench.errors import UserError
from erc_bench.methods.backbones.hub import record_name
from erc_bench.methods.backbones.loading import BackboneSettings
from erc_bench.methods.optimisation import OptimSettings
from erc_bench.methods.spec import MethodSpec
from erc_bench.settings import Settings, dotted

# A number of batches, or a share of them.
Limit = Annotated[StrictInt, Field(gt=0)] | Annotated[float, Field(gt=0, le=1)] | None
LIMITS = ("limit_train_batches", "limit_val_batches", "limit_test_batches")


class Protocol(Settings):
    name: Literal["standard", "tune", "diarelay"]

    @property
    def splits(self) -> tuple[str, ...]:
        """The splits that are read at all."""
        return ("train", "dev") if self.name == "tune" else ("train", "dev", "test")

    @property
    def trains_on_dev(self) -> bool:
        return self.name == "diarelay"


class TrainerSettings(Settings):
    """Those of Lightning's arguments that keep a run's promises."""

    max_epochs: PositiveInt
    accelerator: Literal["auto", "cpu", "gpu", "cuda"] = "auto"
    devices: (
        PositiveInt | Literal[-1, "free"] | Annotated[list[NonNegativeInt], Field(min_length=1)]
    ) = 1
    precision: Precision | None = None
    deterministic: bool = False
    limit_train_batches: Limit = None
    limit_val_batches: Limit = None
    limit_test_batches: Limit = None
    log_every_n_steps: PositiveInt = 10
    enable_progress_bar: bool = True
    profiler: Literal["simple", "advanced", "pytorch"] | None = None

    @property
    def limited(self) -> bool:
        limits = (getattr(self, name) for name in LIMITS)
        return any(limit is not None and (isinstance(limit, int) or limit < 1) for limit in limits)

    def device_list(self) -> list[torch.device]:
        """A device for each rank. `free` stands as the first GPU until one is taken."""
        if self.accelerator == "cpu" or (
            self.accelerator == "auto" and best_device().type == "cpu"
        ):
            if isinstance(self.devices, list):
                raise UserError("trainer.devices lists GPUs, but this run is on the CPU.")
            return [torch.device("cpu")] * (
                1 if self.devices in (-1, "free") else int(self.devices)
            )
        present = torch.cuda.device_count()
        if isinstance(self.devices, list):
            indices = self.devices
        else:
            indices = list(range({-1: present, "free": 1}.get(self.devices) or int(self.devices)))
        if not indices or max(indices) >= present:
            raise UserError(f"trainer.devices={self.devices}, but this machine has {present} GPUs.")
        return [torch.device("cuda", index) for index in indices]

    def resolved_precision(self) -> Precision:
        return self.precision or default_precision(self.device_list()[0])


class CheckpointSettings(Settings):
    every_minutes: PositiveFloat = 5
    every_steps: PositiveInt | None = None


class LoggerSettings(Settings):
    name: Literal["local", "wandb"]
    project: str | None = None
    entity: str | None = None
    offline: bool = False

    @model_validator(mode="after")
    def _applies(self) -> Self:
        if self.name == "local" and self.model_fields_set != {"name"}:
            raise ValueError("project, entity and offline apply only to logger=wandb.")
        return self


class RunSettings(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    results_dir: Path
    recipe: str
    protocol: Protocol
    data: DataSettings
    backbone: BackboneSettings
    optim: OptimSettings
    trainer: TrainerSettings
    checkpoint: CheckpointSettings
    logger: LoggerSettings


@dataclass(frozen=True)
class Job:
    settings: RunSettings
    spec: MethodSpec
    overrides: dict[str, Any] = field(default_factory=dict)  # where it differs from the defaults

    @classmethod
    def parse(cls, config: Mapping[str, Any], defaults: Mapping[str, Any]) -> Self:
        """Groups of settings that are not the run's belong to its method, or are mistakes."""
        own = {name: value for name, value in config.items() if name in RunSettings.model_fields}
        rest = {name: value for name, value in config.items() if name not in own}
        job = cls(RunSettings.parse(own), MethodSpec.parse(rest))
        job._check_protocol()
        given, default, matters = dotted(config), dotted(defaults), dotted(job.described())
        job.overrides.update(
            (name, value)
            for name, value in given.items()
            if name in matters and name != "seed" and value != default.get(name)
        )
        return job

    def described(self) -> dict[str, Any]:
        """Every setting that affects the result: no path, logger or device."""
        settings = self.settings
        described = settings.model_dump(
            mode="json", include={"seed", "recipe", "protocol", "optim"}
        )
        backbone = settings.backbone.model_dump(mode="json", exclude={"revision"})
        trainer = settings.trainer.model_dump(include={"max_epochs", *LIMITS})
        return described | self.spec.described() | {
            "data": settings.data.described(),
            "backbone": backbone | {"name": record_name(settings.backbone.name)},
            "trainer": trainer | {"precision": settings.trainer.resolved_precision()},
        }  # fmt: skip

    def _check_protocol(self) -> None:
        protocol, trainer = self.settings.protocol, self.settings.trainer
        if trainer.limit_test_batches and "test" not in protocol.splits:
            raise UserError("trainer.limit_test_batches does not apply: tuning never reads test.")
        if trainer.limit_val_batches and protocol.trains_on_dev:
            raise UserError("trainer.limit_val_batches does not apply: dev is training data.")
