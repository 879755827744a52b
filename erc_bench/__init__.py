"""A benchmark for Emotion Recognition in Conversation."""

from pathlib import Path
from typing import TYPE_CHECKING

from erc_bench.errors import UserError

if TYPE_CHECKING:
    from erc_bench.methods.base import Method
    from erc_bench.predictor import Predictor

__all__ = ["UserError", "load"]


def load(
    run_folder: str | Path,
    *,
    device: str | None = None,
    backbone: str | Path | None = None,
    method: "type[Method] | None" = None,
) -> "Predictor":
    """The trained model of a finished run, on `device`, or else on a GPU if there is one.

    `backbone` says where a frozen backbone's folder has moved to. `method` is the class of a
    method of your own, since code that a run folder names is never imported.
    """
    from erc_bench.predictor import Predictor  # brings in torch

    return Predictor.load(Path(run_folder).expanduser(), device, backbone, method)
