# @package _global_
# Every method on the same data, protocol and seeds, with as many epochs to choose from on dev.
# The four on a decoder share its LoRA, quantisation and rate. docs/experiments.md says what differs.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dialogxl,xlnet,bert,utterance,variants/dialogxl_decoder,diarelay,window_local,lora_only
      data: iemocap,meld,dailydialog,emorynlp
      recipe: fast
      seed: 0,1,2

trainer:
  max_epochs: ${by:${data.name},{iemocap:5,dailydialog:1,other:3}}
