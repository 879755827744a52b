# A SLURM job with one GPU for each of a sweep's jobs. One that runs out of time is queued again,
# and resumes from its checkpoint.
defaults:
  - submitit_slurm

name: erc-bench
partition: null
timeout_min: 240
max_num_timeout: 20
gpus_per_node: 1
cpus_per_task: 4
mem_gb: 32
