# Arguments of Lightning's Trainer. The recipe sets max_epochs.
accelerator: auto
devices: 1  # a count, a list of GPUs, or `free` for one that no other job is using
precision: null  # bf16-mixed on a GPU that has it, else 32-true
deterministic: false
limit_train_batches: null
limit_val_batches: null
limit_test_batches: null
log_every_n_steps: 10
enable_progress_bar: true
profiler: null
