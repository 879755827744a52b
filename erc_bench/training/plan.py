"""Everything that is settled before training starts, and the identity that follows from it."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from erc_bench.data.corpus import Corpus, load_corpus
from erc_bench.devices import compute_dtype
from erc_bench.dialogue import Dialogue
from erc_bench.methods.backbones import hub
from erc_bench.methods.backbones.capacity import check_fit, check_pairing
from erc_bench.methods.backbones.loading import load_backbone, outline
from erc_bench.methods.base import Method
from erc_bench.training.settings import Job


def checked_outline(job: Job) -> hub.Outline:
    """The outline of the job's backbone, if its method and settings suit that kind."""
    spec, backbone = job.spec, job.settings.backbone
    shape = outline(backbone)
    check_pairing(spec.name, spec.method.backbone_kinds, backbone.name, shape.kind)
    backbone.check(shape.kind)
    return shape


@dataclass(frozen=True)
class Plan:
    job: Job
    corpus: Corpus
    backbone_folder: Path
    backbone_revision: str
    method_source: str
    ranks: int

    @classmethod
    def of(cls, job: Job) -> Self:
        """Make the cheap checks first, so that nothing is downloaded for a run that cannot be."""
        spec, backbone, trainer = job.spec, job.settings.backbone, job.settings.trainer
        devices = trainer.device_list()
        shape = checked_outline(job)
        check_fit(backbone, shape, devices[0], compute_dtype(trainer.resolved_precision()))
        corpus = load_corpus(job.settings.data, job.settings.protocol.splits)
        folder = hub.fetch(backbone.name, backbone.revision)
        revision = hub.revision_of(backbone.name, folder)
        return cls(job, corpus, folder, revision, spec.source_hash(), len(devices))

    @cached_property
    def id(self) -> str:
        return self._hash(self.job.described())

    @property
    def group(self) -> str:
        """What this run shares with its other seeds."""
        return f"{self._title}-{self._hash(self.job.described() | {'seed': None})[:8]}"

    @property
    def folder(self) -> Path:
        settings = self.job.settings
        return (
            settings.results_dir.expanduser() / f"{self._title}-seed{settings.seed}-{self.id[:12]}"
        )

    @property
    def splits(self) -> dict[str, list[Dialogue]]:
        """The dialogues to train on, to choose the epoch on, and to score."""
        splits = dict(self.corpus.splits)
        if self.job.settings.protocol.trains_on_dev:
            splits["train"] = splits["train"] + splits.pop("dev")
        return splits

    def build_method(self, device: torch.device) -> Method:
        settings = self.job.settings
        dtype = compute_dtype(settings.trainer.resolved_precision())
        torch.manual_seed(settings.seed)
        backbone = load_backbone(self.backbone_folder, settings.backbone, device, dtype)
        return self.job.spec.build(backbone, self.corpus.labels)

    @property
    def _title(self) -> str:
        backbone = hub.record_name(self.job.settings.backbone.name).rpartition("/")[2]
        return re.sub(r"[^\w.-]", "_", f"{self.job.spec.name}-{self.corpus.name}-{backbone}")[:80]

    def _hash(self, config: dict) -> str:
        # Dialogue ids change no score, but predictions are filed under them.
        ids = [dialogue.id for dialogue in self.corpus.splits.get("test", [])]
        data = [self.corpus.hashes, ids]
        identity = [config, data, self.backbone_revision, self.ranks, self.method_source]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
