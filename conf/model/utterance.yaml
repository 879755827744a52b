# @package _global_
defaults:
  - /family: classifier
  - /backbone: xlnet-base
  - /recipe: ${by:${backbone},{xlnet-base:paper,other:fast}}

model:
  name: utterance
  _target_: erc_bench.methods.baselines.Utterance
