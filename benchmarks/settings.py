"""Model sizes, and the defaults of conf/ for use without Hydra. A test holds them equal."""

from typing import Any

_DECODER = {"initializer_range": 0.02, "max_position_embeddings": 8192}
SIZES: dict[str, tuple[str, dict[str, Any]]] = {
    "xlnet-base": (
        "xlnet",
        {"vocab_size": 32000, "num_hidden_layers": 12, "initializer_range": 0.02}
        | {"d_model": 768, "d_inner": 3072, "n_head": 12},
    ),
    "smollm2-135m": (
        "llama",
        _DECODER
        | {"vocab_size": 49152, "num_hidden_layers": 30, "tie_word_embeddings": True}
        | {"hidden_size": 576, "intermediate_size": 1536, "head_dim": 64}
        | {"num_attention_heads": 9, "num_key_value_heads": 3},
    ),
    "qwen3-8b": (
        "qwen3",
        _DECODER
        | {"vocab_size": 151936, "num_hidden_layers": 36, "dtype": "bfloat16"}
        | {"hidden_size": 4096, "intermediate_size": 12288, "head_dim": 128}
        | {"num_attention_heads": 32, "num_key_value_heads": 8},
    ),
    "toy-xlnet": ("xlnet", {}),
    "toy-qwen3": ("qwen3", {}),
}


def _dialogxl(heads: tuple[int, ...], window: int, mem_len: int, tokens: int) -> dict[str, Any]:
    model = {
        "name": "dialogxl",
        "_target_": "erc_bench.methods.dialogxl.DialogXL",
        "heads": dict(zip(("local", "global", "speaker", "listener"), heads, strict=True)),
        "local_window": window,
        "mem_len": mem_len,
        "max_turn_tokens": tokens,
        "dropout": 0,
        "classifier_widths": [300, 300, 300],
    }
    return {"model": model}


def _prompted(name: str, target: str) -> dict[str, Any]:
    prompt = {"context_window": 4, "max_tokens": 2048, "decoding": "restricted"}
    return {"model": {"name": name, "_target_": f"erc_bench.methods.diarelay.{target}", **prompt}}


DIALOGXL = {
    "meld": _dialogxl((5, 5, 1, 1), 5, 400, 300),
    "iemocap": _dialogxl((2, 2, 4, 4), 10, 900, 200),
}
AUTHORS_BATCH = {"meld": 4, "iemocap": 8}
LORA_ONLY = _prompted("lora_only", "LoraOnly")
DIARELAY = _prompted("diarelay", "DiaRelay") | {
    "relay": {"rank": 8, "scale": 16, "scope": "dialogue", "gradient_span": 2}
}
LORA = {"rank": 32, "alpha": 128, "dropout": 0.05}

# Each recipe's batches on MELD. Rates change no timing.
BATCHING: dict[tuple[str, str], dict[str, Any]] = {
    ("dialogxl", "paper"): {"order": "sorted", "lanes": 4, "turns": 1},
    ("dialogxl", "fast"): {"order": "shuffled", "lanes": 4, "turns": 8},
    ("diarelay", "paper"): {"order": "shuffled", "lanes": 1, "turns": 4},
}
RATES = {"lr": 1e-6, "schedule": "constant", "warmup": 0, "weight_decay": 0, "clip": 1}
