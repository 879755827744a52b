# @package _global_
# Table S6 of the DiaRelay paper. The epochs for data other than MELD and IEMOCAP are ours.
optim:
  lr: 3e-4
  schedule: linear
  warmup: 0.03
  weight_decay: 0
  clip: 0.3
  layer_decay: 1
  averaging: 0
  order: shuffled
  lanes: 1
  turns: 4
  token_budget: null

trainer:
  max_epochs: ${by:${data.name},{iemocap:8,meld:3,dailydialog:1,emorynlp:3,other:3}}
