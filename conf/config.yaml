# `${by:KEY,{a:1,other:2}}` is a table: the entry for KEY, or else `other`.
defaults:
  - _self_
  - data: meld
  - trainer: default
  - model: dialogxl  # chooses its family, and the default backbone and recipe
  - optim: ${family}_${recipe}
  - protocol: standard
  - logger: local
  - experiment: null

seed: 0
results_dir: runs
checkpoint:
  every_minutes: 5
  every_steps: null

hydra:
  job:
    chdir: false
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${results_dir}/.sweeps/${now:%Y%m%d-%H%M%S-%f}
  job_logging:
    root:
      level: WARNING
      handlers: [console]
    handlers:
      file:
        delay: true
  callbacks:
    summary:
      _target_: erc_bench.training.entry.SweepSummary
  help:
    app_name: erc-bench train
