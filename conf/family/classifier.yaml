# @package _global_
# What DialogXL shares with its baselines: the authors' values for each dataset.
model:
  max_turn_tokens: ${by:${data.name},{iemocap:200,meld:300,dailydialog:300,emorynlp:150,other:300}}
  dropout: ${by:${data.name},{dailydialog:0.3,other:0}}
  classifier_widths: [300, 300, 300]
