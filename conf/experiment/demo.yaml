# @package _global_
# Both methods on the bundled sample and small backbones: a few minutes on a laptop.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dialogxl,diarelay
      data: sample
      recipe: fast

results_dir: runs/demo
backbone:
  name: ${by:${model.name},{diarelay:smollm2-135m,other:minilm}}
  quantize: false
