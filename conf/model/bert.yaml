# @package _global_
defaults:
  - /family: classifier
  - /backbone: bert-base
  - /recipe: ${by:${backbone},{bert-base:paper,other:fast}}

model:
  name: bert
  _target_: erc_bench.methods.baselines.Concatenation
  max_tokens: 512
