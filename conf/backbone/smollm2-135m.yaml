defaults:
  - qwen3-8b

name: smollm2-135m
quantize: false
