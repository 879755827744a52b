# @package _global_
# Several turns from each of several dialogues a step: one dialogue's turns mostly share a label.
defaults:
  - classifier_paper

optim:
  lr: ${by:${backbone.name},{minilm:1e-4,smollm2-135m:3e-4,qwen3-4b:3e-4,qwen3-8b:3e-4,other:2e-5}}
  schedule: linear
  warmup: 0.1
  clip: 1
  order: shuffled
  lanes: 4
  turns: 8
  groups:
    classifier:
      # Null is the backbone's rate. At 1e-3, RoBERTa's <s> can collapse to one vector for all turns.
      lr: ${by:${backbone.name},{minilm:1e-3,other:null}}

model:
  classifier_widths: [300]  # the authors' three layers take most of a short run to start learning

trainer:
  max_epochs: ${by:${data.name},{iemocap:5,dailydialog:2,sample:15,other:3}}
