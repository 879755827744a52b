# @package _global_
defaults:
  - /model/diarelay

relay:
  output_correction: false
