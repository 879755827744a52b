"""Keeping libraries' chatter off the terminal. Their errors still get through."""

import logging
import warnings

import transformers
from pytorch_lightning.utilities.warnings import PossibleUserWarning


def quieten_libraries() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.set_tqdm_hook(_hidden_bar)
    for name in ("pytorch_lightning", "lightning_fabric", "huggingface_hub", "bitsandbytes"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    for category in (FutureWarning, DeprecationWarning):
        warnings.filterwarnings(
            "ignore", category=category, module="pytorch_lightning|bitsandbytes"
        )


def _hidden_bar(factory, args, kwargs):  # type: ignore[no-untyped-def]
    return factory(*args, **kwargs | {"disable": True})
