"""Keeping libraries' chatter off the terminal. Their errors still get through."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import transformers
from pytorch_lightning.utilities.warnings import PossibleUserWarning


def quieten_libraries() -> None:
    """For our own commands. A program that imports erc-bench keeps its own settings."""
    transformers.logging.set_verbosity_error()
    transformers.logging.set_tqdm_hook(_hidden)
    for name in ("pytorch_lightning", "lightning_fabric", "huggingface_hub", "bitsandbytes"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    for category in (FutureWarning, DeprecationWarning):
        warnings.filterwarnings(
            "ignore", category=category, module="pytorch_lightning|bitsandbytes"
        )


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """Hide the bars that transformers shows while it reads or writes weights."""
    before = transformers.logging.set_tqdm_hook(_hidden)
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(before)


def _hidden(make_bar: type, args: tuple, kwargs: dict) -> object:
    return make_bar(*args, **kwargs | {"disable": True})
