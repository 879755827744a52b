# @package _global_
defaults:
  - /family: classifier
  - /backbone: minilm
  - /recipe: fast

model:
  name: running_mean
  _target_: running_mean.RunningMean
  decay: 0.8
