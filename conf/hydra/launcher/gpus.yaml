# @package _global_
# A sweep's jobs side by side on this machine's GPUs, one each.
defaults:
  - joblib@hydra.launcher

hydra:
  launcher:
    n_jobs: ${gpus:}
    batch_size: 1

trainer:
  devices: free
