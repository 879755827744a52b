# @package _global_
defaults:
  - /model/diarelay

relay:
  error_correction: false
