# @package _global_
# The DiaRelay paper's Table S8: the relay's rank. To choose one, add protocol=tune.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: diarelay
      data: meld
      protocol: diarelay
      relay.rank: 4,8,16,32
      seed: 0,1,2
