"""Where a backbone's files are: a short name, a Hugging Face Hub name, or a folder."""

import hashlib
from pathlib import Path
from typing import Any, Literal, NamedTuple

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import tqdm

from erc_bench.errors import UserError

Kind = Literal["xlnet", "encoder", "decoder"]


class Outline(NamedTuple):
    """What must be known of a backbone before its weights are downloaded."""

    kind: Kind
    parameters: int
    embeddings: int  # the part of `parameters` that quantisation leaves as it is
    width: int
    layers: int


def _known(
    hub_name: str, kind: Kind, millions: tuple[int, int], *shape: int
) -> tuple[str, Outline]:
    return hub_name, Outline(kind, millions[0] * 10**6, millions[1] * 10**6, *shape)


KNOWN = {
    "xlnet-base": _known("xlnet/xlnet-base-cased", "xlnet", (117, 25), 768, 12),
    "bert-base": _known("google-bert/bert-base-uncased", "encoder", (109, 23), 768, 12),
    "roberta-base": _known("FacebookAI/roberta-base", "encoder", (125, 39), 768, 12),
    "minilm": _known("sentence-transformers/all-MiniLM-L6-v2", "encoder", (23, 12), 384, 6),
    "qwen3-8b": _known("Qwen/Qwen3-8B", "decoder", (8191, 1245), 4096, 36),
    "qwen3-4b": _known("Qwen/Qwen3-4B", "decoder", (4022, 389), 2560, 36),
    "smollm2-135m": _known("HuggingFaceTB/SmolLM2-135M-Instruct", "decoder", (135, 28), 576, 30),
}

FOLDER_HASH = "sha256:"  # how the revision of a folder starts
_TEXT_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference


class _BarIfSlow(tqdm):
    """Shows nothing for files that are already in the cache."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"delay": 2})


def is_folder(name: str) -> bool:
    return name not in KNOWN and Path(name).expanduser().is_dir()


def record_name(name: str) -> str:
    """The name in records, which hold no paths."""
    return Path(name).expanduser().resolve().name if is_folder(name) else name


def fetch_config(name: str, revision: str | None = None) -> Path:
    return _download(name, revision, ["config.json"])


def fetch(name: str, revision: str | None = None) -> Path:
    """The folder that holds the backbone, downloaded unless it is in the cache."""
    for weights in _WEIGHT_FILES:
        folder = _download(name, revision, [*_TEXT_FILES, weights])
        if any(folder.glob(weights)):
            return folder
    raise UserError(f"The backbone {name} has no weights: no {' or '.join(_WEIGHT_FILES)}.")


def revision_of(name: str, folder: Path) -> str:
    """The Hub's commit, or for a user's folder a hash of the files that are read."""
    if not is_folder(name):
        return folder.name
    digest = hashlib.sha256()
    for path in sorted(path for glob in _TEXT_FILES + _WEIGHT_FILES for path in folder.glob(glob)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return FOLDER_HASH + digest.hexdigest()


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    if is_folder(name):
        return Path(name).expanduser()
    hub_name = KNOWN[name][0] if name in KNOWN else name
    try:
        return Path(
            snapshot_download(
                hub_name,
                revision=revision,
                allow_patterns=patterns,
                ignore_patterns="*/*",
                tqdm_class=_BarIfSlow,
            )
        )
    except HFValidationError:
        raise UserError(f"The backbone {name} is neither a folder nor a Hub name.") from None
    except OSError as error:
        cause = str(error).strip().splitlines()[0][:200]
        raise UserError(
            f"The backbone {hub_name} is not in the cache and could not be downloaded ({cause})\n"
            f"Check the name and the network, run `erc-bench fetch {name}` where there is one, "
            "give a copy with backbone.name=FOLDER, or choose another: backbone=minilm is a "
            "small encoder and backbone=smollm2-135m a small language model."
        ) from None
