# @package _global_
defaults:
  - lora_only
  - /relay: default

model:
  name: diarelay
  _target_: erc_bench.methods.diarelay.DiaRelay

optim:
  groups:
    relay: {lr: 2e-4, schedule: cosine, warmup: 0.1}
