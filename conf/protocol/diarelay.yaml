# @package _global_
# The DiaRelay paper's rules: train on train and dev, and score the last epoch on test.
# Prompted models then decode freely.
protocol:
  name: diarelay
data:
  edition: ${by:${data.name},{iemocap:diarelay,other:null}}
