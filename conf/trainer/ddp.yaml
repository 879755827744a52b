# One run on all of this machine's GPUs. Each has optim.lanes lanes, so the batch grows with them.
defaults:
  - default

devices: -1
