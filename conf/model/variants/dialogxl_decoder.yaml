# @package _global_
defaults:
  - /model/dialogxl
  - override /backbone: qwen3-8b
