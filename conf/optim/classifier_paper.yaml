# @package _global_
# The DialogXL authors' schedule: a step for each turn of a batch of dialogues of like length.
optim:
  lr: ${by:${data.name},{iemocap:1e-5,meld:1e-6,dailydialog:1e-6,emorynlp:7e-6,other:1e-5}}
  schedule: constant
  warmup: 0
  weight_decay: 0
  clip: 5
  layer_decay: 1
  averaging: 0
  order: sorted
  lanes: ${by:${data.name},{meld:4,other:8}}
  turns: 1
  token_budget: null
  groups:
    classifier: {lr: null}
    turn_bias: {lr: null}  # 2e-2, where there is a bias

trainer:
  max_epochs: ${by:${data.name},{iemocap:50,meld:15,dailydialog:20,emorynlp:10,other:10}}
