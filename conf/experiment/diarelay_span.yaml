# @package _global_
# The DiaRelay paper's Table S7: the gradient span K. To choose one, add protocol=tune.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: diarelay
      data: meld
      protocol: diarelay
      relay.gradient_span: 1,2,3,4
      seed: 0,1,2
