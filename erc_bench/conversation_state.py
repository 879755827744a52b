"""A conversation's memory as a safetensors file, which only the model that made it accepts."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from erc_bench.errors import UserError
from erc_bench.files import atomically
from erc_bench.methods.memory import Memory

FORMAT_VERSION = 1


def write(path: Path, memory: Memory, fingerprint: str) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in memory.items()}
    content = save(tensors, {"format_version": str(FORMAT_VERSION), "model": fingerprint})
    try:
        with atomically(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def read(path: Path, fingerprint: str) -> Memory:
    try:
        with safe_open(path, "pt") as file:
            about = file.metadata() or {}
            if int(about["format_version"]) > FORMAT_VERSION:
                raise UserError(f"{path} was saved by a newer erc-bench. Upgrade to restore it.")
            if about["model"] != fingerprint:
                raise UserError(f"{path} is a conversation with a different model.")
            return {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{path} is not a saved conversation, or is damaged: {error}") from None
