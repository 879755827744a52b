"""From settings to a stock model that is ready for a method."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoTokenizer,
    BitsAndBytesConfig,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from erc_bench.errors import UserError
from erc_bench.methods.backbones import hub
from erc_bench.methods.backbones.hub import Kind, Outline
from erc_bench.methods.backbones.layers import speed_up_layers
from erc_bench.methods.backbones.packed import IMPLEMENTATION, runs_packed
from erc_bench.methods.optimisation import Share
from erc_bench.settings import Settings

CPU = torch.device("cpu")
# Parameters that no method reads. They are neither trained nor missed.
_UNUSED = ("pooler.", "mask_emb", "seg_embed", "r_s_bias")
_UNREADABLE = (OSError, ValueError, RuntimeError, SafetensorError, json.JSONDecodeError)


class LoraSettings(Settings):
    rank: PositiveInt
    alpha: PositiveFloat
    dropout: Share


class BackboneSettings(Settings):
    name: str
    revision: str | None = None
    # For decoders, which stay frozen under LoRA. Encoders are trained whole.
    lora: LoraSettings | None = None
    quantize: bool = False  # to NF4
    activation_checkpointing: bool = False

    def check(self, kind: Kind) -> None:
        if self.revision and hub.is_folder(self.name):
            raise UserError("backbone.revision does not apply to a folder.")
        if kind == "decoder" and self.lora is None:
            raise UserError(
                f"{self.name} is a decoder, which is trained with LoRA. "
                "Start from backbone=smollm2-135m (unquantised) or backbone=qwen3-8b (NF4)."
            )
        if kind != "decoder" and (self.lora or self.quantize or self.activation_checkpointing):
            raise UserError(
                f"{self.name} is no decoder, so backbone.lora, backbone.quantize and "
                "backbone.activation_checkpointing do not apply. Start from backbone=bert-base."
            )


@dataclass(frozen=True)
class Backbone:
    kind: Kind
    model: Any
    tokenizer: Any


def outline(settings: BackboneSettings) -> Outline:
    """A backbone's kind and size, at the cost of at most its config file."""
    if settings.name in hub.KNOWN:
        return hub.KNOWN[settings.name][1]
    config = read_config(hub.fetch_config(settings.name, settings.revision))
    with torch.device("meta"):
        model = auto_class(config).from_config(config)
    tables = {model.get_input_embeddings(), model.get_output_embeddings()} - {None}
    return Outline(
        kind_of(config),
        parameters=model.num_parameters(),
        embeddings=sum(weight.numel() for weight in {table.weight for table in tables}),
        width=config.hidden_size,
        layers=config.num_hidden_layers,
    )


def read_config(folder: Path) -> Any:
    try:
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except _UNREADABLE as error:
        raise _unreadable("config.json", folder, error) from None


def kind_of(config: Any) -> Kind:
    if config.model_type == "xlnet":
        return "xlnet"
    causal = config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    masked = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    return "decoder" if causal and not masked else "encoder"


def load_backbone(
    folder: Path,
    settings: BackboneSettings,
    device: torch.device = CPU,
    dtype: torch.dtype = torch.float32,
) -> Backbone:
    """Load pretrained weights. `dtype` is that of frozen ones; trained ones are float32."""
    config = read_config(folder)
    kind = kind_of(config)
    options = weight_options(
        settings.quantize, device, dtype if kind == "decoder" else torch.float32
    )
    try:
        model, report = auto_class(config).from_pretrained(
            folder, trust_remote_code=False, output_loading_info=True, **options
        )
    except _UNREADABLE as error:
        raise _unreadable("weights", folder, error) from None
    if missing := sorted(name for name in report["missing_keys"] if not _is_unused(name)):
        raise UserError(
            f"The backbone in {folder} lacks weights, which would be left random: "
            f"{', '.join(missing[:3])}. Use a complete copy."
        )
    keep_gradients_right(model)
    if kind != "xlnet" and not _supported(model, kind):
        raise UserError(
            f"The backbone {settings.name} ({config.model_type}) does not run on erc-bench's "
            "attention function, so it would ignore the dialogue masks. Use XLNet, an encoder "
            "like BERT or RoBERTa, or a decoder like Llama or Qwen3."
        )
    return prepare(model, load_tokenizer(folder, config), settings)


def weight_options(quantize: bool, device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    """Arguments of `from_pretrained`."""
    # By default transformers swaps layers for kernels from the Hub, which no record would pin.
    options = {"dtype": dtype, "use_kernels": False}
    if not quantize:
        return options
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )
    return options | {"device_map": {"": device}, "quantization_config": nf4}


def keep_gradients_right(model: Any) -> None:
    """On some processors one evaluation repacks 4-bit weights, and later gradients are wrong."""
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False


def blank_backbone(folder: Path, settings: BackboneSettings) -> Backbone:
    """The architecture alone, for a saved model that holds all of its backbone's weights."""
    config = read_config(folder)
    model = auto_class(config).from_config(config, trust_remote_code=False, dtype=torch.float32)
    return prepare(model, load_tokenizer(folder, config), settings)


def load_tokenizer(folder: Path, config: Any) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except _UNREADABLE as error:
        raise _unreadable("tokenizer", folder, error) from None
    # Given no files, transformers makes a tokenizer that reads every word as unknown.
    if not len(tokenizer.all_special_ids) + 1 < len(tokenizer) <= config.vocab_size:
        raise UserError(
            f"{folder} has no tokenizer that fits its model ({len(tokenizer)} tokens for "
            f"{config.vocab_size} embeddings). Save the model's own tokenizer there."
        )
    return tokenizer


def prepare(model: Any, tokenizer: Any, settings: BackboneSettings) -> Backbone:
    kind = kind_of(model.config)
    if kind != "xlnet":
        model.config._attn_implementation = IMPLEMENTATION
    if settings.lora:
        from erc_bench.methods.backbones.lora import add_lora  # peft is slow to import

        add_lora(model, **settings.lora.model_dump())
    if settings.activation_checkpointing:
        # The reentrant kind silently loses the gradients of what is passed by keyword.
        model.activation_checkpointing_enable({"use_reentrant": False})
    for name, parameter in model.named_parameters():
        if _is_unused(name):
            parameter.requires_grad_(False)
    speed_up_layers(model)
    return Backbone(kind, model, tokenizer)


def _supported(model: Any, kind: Kind) -> bool:
    if kind == "encoder":
        return runs_packed(model, causal=False)
    names = {name.rpartition(".")[2] for name, _ in model.base_model.named_modules()}
    llama_like = names >= {"rotary_emb", "self_attn", "q_proj", "o_proj"}
    softcapped = getattr(model.config, "attn_logit_softcapping", None)
    return llama_like and not softcapped and runs_packed(model.base_model, causal=True)


def auto_class(config: Any) -> Any:
    return AutoModelForCausalLM if kind_of(config) == "decoder" else AutoModel


def _is_unused(name: str) -> bool:
    return any(part in name for part in _UNUSED)


def _unreadable(part: str, folder: Path, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0][:200]
    return UserError(f"Cannot read the backbone's {part} in {folder}: {cause}")
