name: qwen3-8b
revision: null
quantize: true  # NF4 with double quantisation
activation_checkpointing: false
lora:  # on every linear layer
  rank: 32
  alpha: 128
  dropout: 0.05
