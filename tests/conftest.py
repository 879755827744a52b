import os
from functools import cache

import pytest
import torch

from erc_bench.checks.subject import Subject
from erc_bench.checks.toys import train_tokenizer, write_toy
from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.quiet import quieten_libraries
from erc_bench.training.composition import configure
from erc_bench.training.run import run

# Toy models gain nothing from threads, and lose much when the machine is busy.
torch.set_num_threads(1)
os.environ.update(OMP_NUM_THREADS="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
quieten_libraries()

# Each model with an architecture that it runs on.
MODELS = [
    ("dialogxl", "xlnet"),
    ("diarelay", "qwen3"),
    ("lora_only", "llama"),
    ("window_local", "qwen3"),
    ("xlnet", "xlnet"),
    ("bert", "bert"),
    ("utterance", "roberta"),
]
_SHAPES = {
    "roberta": {"max_position_embeddings": 514, "type_vocab_size": 1},
    "distilbert": {"hidden_dim": 32},
    "modernbert": {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    "mistral": {"sliding_window": 40, "num_key_value_heads": 2, "head_dim": 8},
}


@pytest.fixture(scope="session")
def sample():
    return load_corpus(named("sample"))


@pytest.fixture(scope="session")
def tokenizer(sample):
    texts = (turn.text for dialogue in sample.splits["train"] for turn in dialogue.turns)
    return train_tokenizer(texts, 800)


@pytest.fixture(scope="session")
def toy(tmp_path_factory, tokenizer):
    """toy("bert") is the folder of a tiny BERT with random weights."""

    @cache
    def folder(architecture):
        place = tmp_path_factory.mktemp("toys") / f"toy-{architecture}"
        return write_toy(place, architecture, tokenizer, **_SHAPES.get(architecture, {}))

    return folder


@pytest.fixture(scope="session")
def arguments(toy):
    """The command line that runs a model on a toy backbone and the sample."""

    def overrides(model, architecture, *more):
        group = "smollm2-135m" if architecture in ("qwen3", "llama", "mistral") else "minilm"
        backbone = [f"backbone={group}", f"backbone.name={toy(architecture)}"]
        return [f"model={model}", "data=sample", "trainer.accelerator=cpu", *backbone, *more]

    return overrides


@pytest.fixture(scope="session")
def subject(arguments, toy, sample):
    @cache
    def build(model, architecture, *more):
        return Subject(configure(arguments(model, architecture, *more)), toy(architecture), sample)

    return build


@pytest.fixture(scope="session")
def finished(arguments, tmp_path_factory):
    """The folder of a short run. Tests share it, so they copy it before changing it."""
    results = tmp_path_factory.mktemp("runs")

    @cache
    def folder(model, architecture, *more):
        settings = [f"results_dir={results}", "trainer.max_epochs=1", *more]
        return run(configure(arguments(model, architecture, *settings)))

    return folder
