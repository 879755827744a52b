# @package _global_
# What the models that answer a prompt share.
model:
  context_window: 4  # earlier turns in a prompt
  max_tokens: 2048
  decoding: ${by:${protocol.name},{diarelay:free,other:restricted}}
