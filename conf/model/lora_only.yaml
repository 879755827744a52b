# @package _global_
defaults:
  - /family: prompted
  - /backbone: qwen3-8b
  - /recipe: ${by:${backbone},{qwen3-8b:paper,qwen3-4b:paper,other:fast}}

model:
  name: lora_only
  _target_: erc_bench.methods.diarelay.LoraOnly
