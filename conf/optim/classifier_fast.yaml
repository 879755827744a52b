# @package _global_
# 32 turns a step. One dialogue's turns mostly share a label, so long dialogues need many lanes.
defaults:
  - classifier_paper

optim:
  lr: ${by:${backbone.name},{minilm:1e-4,smollm2-135m:3e-4,qwen3-4b:3e-4,qwen3-8b:3e-4,other:2e-5}}
  schedule: linear
  warmup: 0.1
  clip: 1
  order: shuffled
  lanes: ${by:${data.name},{meld:4,emorynlp:4,dailydialog:4,sample:4,other:16}}
  turns: ${by:${data.name},{meld:8,emorynlp:8,dailydialog:8,sample:8,other:2}}
  groups:
    classifier:
      # Null is the backbone's rate. At 1e-3, RoBERTa's <s> can collapse to one vector for all turns.
      lr: ${by:${backbone.name},{minilm:1e-3,other:null}}

model:
  classifier_widths: [300]  # the authors' three layers take most of a short run to start learning

trainer:
  max_epochs: ${by:${data.name},{iemocap:5,dailydialog:2,sample:15,other:3}}
