# @package _global_
defaults:
  - diarelay

model:
  name: window_local

relay:
  scope: window
  gradient_span: null
