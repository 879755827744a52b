# @package _global_
# The paper's rates, with several dialogues a step and fewer epochs.
defaults:
  - prompted_paper

optim:
  lanes: 4
  turns: 4

trainer:
  max_epochs: ${by:${data.name},{iemocap:3,dailydialog:1,other:2}}
