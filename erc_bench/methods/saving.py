"""A run's `model/` folder. Loading one unpickles nothing and imports nothing that it names."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError
from erc_bench.methods.backbones import hub
from erc_bench.methods.backbones.loading import BackboneSettings, blank_backbone, load_backbone
from erc_bench.methods.base import Method
from erc_bench.methods.baselines import Concatenation, SegmentRecurrence, Utterance
from erc_bench.methods.dialogxl import DialogXL
from erc_bench.methods.diarelay import DiaRelay, LoraOnly
from erc_bench.methods.spec import MethodSpec

FORMAT_VERSION = 1
FOLDER = "model"
_DESCRIPTION = "method.json"
_WEIGHTS = "trained.safetensors"
# These names are part of the format: they stay, wherever the classes move.
_SHIPPED: dict[str, type[Method]] = {
    "DialogXL": DialogXL,
    "DiaRelay": DiaRelay,
    "LoraOnly": LoraOnly,
    "Concatenation": Concatenation,
    "SegmentRecurrence": SegmentRecurrence,
    "Utterance": Utterance,
}


class Description(BaseModel):
    format_version: int = FORMAT_VERSION
    method: str
    settings: dict[str, dict[str, Any]]
    labels: LabelSet
    backbone: BackboneSettings
    backbone_revision: str
    fingerprint: str  # of the weights and the rest of this description


def save_model(
    folder: Path, method: Method, spec: MethodSpec, backbone: BackboneSettings, revision: str
) -> None:
    folder.mkdir(exist_ok=True)
    weights = {name: weight.cpu().contiguous() for name, weight in method.trained_weights().items()}
    save_file(weights, folder / _WEIGHTS)
    method.tokenizer.save_pretrained(folder)
    method.backbone.config.save_pretrained(folder)

    if hub.is_folder(backbone.name):  # a frozen one must be found again from anywhere
        place = Path(backbone.name).expanduser().resolve()
        backbone = backbone.model_copy(update={"name": str(place) if backbone.lora else place.name})
    with (folder / _WEIGHTS).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([spec.described(), method.labels.names, revision]).encode())
    shipped = {kind: name for name, kind in _SHIPPED.items()}
    description = Description(
        method=shipped.get(spec.method, f"{spec.method.__module__}.{spec.method.__qualname__}"),
        settings=spec.described(),
        labels=method.labels,
        backbone=backbone,
        backbone_revision=revision,
        fingerprint=digest.hexdigest(),
    )
    (folder / _DESCRIPTION).write_text(description.model_dump_json(indent=1), encoding="utf-8")


def load_model(
    folder: Path,
    device: torch.device,
    dtype: torch.dtype,
    own_class: type[Method] | None = None,
    backbone_folder: str | Path | None = None,
) -> tuple[Method, Description]:
    saved = _read_description(folder / _DESCRIPTION)
    kind = own_class or _SHIPPED.get(saved.method)
    if kind is None:
        raise UserError(
            f"This run's method, {saved.method}, is not one of erc-bench's, and code named in a "
            "run folder is never imported. Pass the class: erc_bench.load(folder, method=...)."
        )
    try:
        weights = load_file(folder / _WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot read {folder / _WEIGHTS}: {error}") from None

    if saved.backbone.lora:
        frozen = _frozen_backbone(saved, backbone_folder)
        backbone = load_backbone(frozen, saved.backbone, device, dtype)
    elif backbone_folder:
        raise UserError("This run holds all of its backbone's weights, and takes no other.")
    else:
        backbone = blank_backbone(folder, saved.backbone)
    method = MethodSpec.parse(saved.settings, kind).build(backbone, saved.labels)
    method.load_trained_weights(weights)
    return method.to(device).eval(), saved


def _frozen_backbone(saved: Description, moved_to: str | Path | None) -> Path:
    """The very backbone that the run was trained on."""
    name, revision = str(moved_to or saved.backbone.name), saved.backbone_revision
    if not revision.startswith(hub.FOLDER_HASH):
        if moved_to and Path(name).resolve().name != revision:
            raise UserError(f"This run needs {saved.backbone.name} at the Hub's commit {revision}.")
        return hub.fetch(name, revision)
    if not hub.is_folder(name) or hub.revision_of(name, hub.fetch(name)) != revision:
        raise UserError(
            f"The backbone that this run was trained on is not in {name}. "
            "Say where it is with --backbone, or backbone= in Python."
        )
    return hub.fetch(name)


def _read_description(path: Path) -> Description:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer erc-bench. Upgrade to load it.")
        return Description.model_validate(content)
    except (OSError, ValidationError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
