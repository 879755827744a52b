name: wandb
project: erc-bench
entity: null  # your account's default
offline: false
