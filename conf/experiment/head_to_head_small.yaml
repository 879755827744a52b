# @package _global_
# head_to_head on MiniLM and SmolLM2. It leaves out model=xlnet, as no small XLNet is published.
defaults:
  - head_to_head

hydra:
  sweeper:
    params:
      model: dialogxl,bert,utterance,variants/dialogxl_decoder,diarelay,window_local,lora_only

backbone:
  name: ${by:${hydra:runtime.choices.backbone},{qwen3-8b:smollm2-135m,other:minilm}}
  quantize: false
