# @package _global_
defaults:
  - /family: classifier
  - /backbone: xlnet-base
  - /recipe: ${by:${backbone},{xlnet-base:paper,other:fast}}

model:
  name: dialogxl
  _target_: erc_bench.methods.dialogxl.DialogXL
  # The authors' values for each dataset. Those for other data are ours.
  heads:
    local:    ${by:${data.name},{iemocap:2,meld:5,dailydialog:1,emorynlp:1,other:3}}
    global:   ${by:${data.name},{iemocap:2,meld:5,dailydialog:2,emorynlp:2,other:3}}
    speaker:  ${by:${data.name},{iemocap:4,meld:1,dailydialog:5,emorynlp:4,other:3}}
    listener: ${by:${data.name},{iemocap:4,meld:1,dailydialog:4,emorynlp:5,other:3}}
  local_window: ${by:${data.name},{iemocap:10,meld:5,dailydialog:10,emorynlp:5,other:5}}
  mem_len: ${by:${data.name},{iemocap:900,meld:400,dailydialog:450,emorynlp:400,other:400}}

  without: null  # local, global, speaker, listener or speaker_and_listener
  role_embeddings: false  # in place of speaker and listener heads
  pooling: cls  # or mean
  turn_bias: null  # null: on for BERT-like encoders, whose positions are absolute
