# @package _global_
# The DialogXL paper's Table 3: without each kind of head.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dialogxl
      data: iemocap,meld
      model.without: null,speaker,listener,speaker_and_listener,local,global
      seed: 0,1,2,3,4
