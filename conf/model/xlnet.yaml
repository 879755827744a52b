# @package _global_
defaults:
  - /family: classifier
  - /backbone: xlnet-base
  - /recipe: ${by:${backbone},{xlnet-base:paper,other:fast}}

model:
  name: xlnet
  _target_: erc_bench.methods.baselines.SegmentRecurrence
  segment_tokens: 64
  mem_len: ${by:${data.name},{iemocap:900,meld:400,dailydialog:450,emorynlp:400,other:400}}
