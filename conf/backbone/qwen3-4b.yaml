defaults:
  - qwen3-8b

name: qwen3-4b
