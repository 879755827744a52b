"""Backbones with random weights, made on the spot, for checks and timings without a download."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, PreTrainedTokenizerFast

from erc_bench.methods.backbones.hub import Kind
from erc_bench.methods.backbones.loading import auto_class
from erc_bench.methods.diarelay.prompt import INSTRUCTION, QUESTION

ARCHITECTURES: dict[Kind, str] = {"xlnet": "xlnet", "encoder": "bert", "decoder": "qwen3"}

_SPECIAL = {
    "cls_token": "<cls>",
    "pad_token": "<pad>",
    "sep_token": "<sep>",
    "bos_token": "<|im_start|>",
    "eos_token": "<|im_end|>",
}
_CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
_ENCODER = {"hidden_size": 24, "intermediate_size": 32, "num_attention_heads": 6}
# Grouped key/value heads, and queries wider than the hidden size, as in Qwen3-4B.
_DECODER = _ENCODER | {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
_SHAPES = {
    "xlnet": {"d_model": 24, "d_inner": 32, "n_head": 6},
    "qwen3": _DECODER,
    "llama": _DECODER,
}


def train_tokenizer(texts: Iterable[str], size: int) -> Any:
    """A byte-level tokenizer that serves any kind of backbone."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(_SPECIAL.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    frame = [INSTRUCTION, QUESTION, "system\nuser\nassistant"]
    tokenizer.train_from_iterator([*texts, *frame * 100], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template=_CHAT_TEMPLATE, **_SPECIAL
    )


def write_toy(folder: Path, architecture: str, tokenizer: Any, **config: Any) -> Path:
    """Save a two-layer model whose weights are large enough for context to show in its scores."""
    values = {
        "vocab_size": len(tokenizer),
        "num_hidden_layers": 2,
        "initializer_range": 0.2,
        **{
            f"{name}_token_id": getattr(tokenizer, f"{name}_token_id")
            for name in ("pad", "bos", "eos")
        },
        **_SHAPES.get(architecture, _ENCODER),
        **config,
    }
    torch.manual_seed(0)
    settings = AutoConfig.for_model(architecture, **values)
    auto_class(settings).from_config(settings).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
