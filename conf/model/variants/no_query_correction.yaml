# @package _global_
defaults:
  - /model/diarelay

relay:
  query_correction: false
