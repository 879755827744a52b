# @package _global_
# The DialogXL paper's Figure 4: memory length, beside XLNet's own recurrence and its waste.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dialogxl,xlnet
      data: iemocap
      model.mem_len: range(100,1001,100)
      seed: 0,1,2,3,4
