# @package _global_
# The DialogXL paper's Table 4: role embeddings in place of speaker and listener heads.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dialogxl
      data: iemocap,dailydialog
      model.role_embeddings: false,true
      seed: 0,1,2,3,4
