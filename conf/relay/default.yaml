rank: 8
scale: 16
scope: dialogue
gradient_span: 2  # the paper's K
layers: null  # all, or a list counted from 0
error_correction: true
query_correction: true
output_correction: true
