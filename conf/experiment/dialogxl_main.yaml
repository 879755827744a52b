# @package _global_
# The DialogXL paper's Table 2: DialogXL and its two baselines.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dialogxl,xlnet,bert
      data: iemocap,meld,dailydialog,emorynlp
      seed: 0,1,2,3,4
