# @package _global_
# The DiaRelay paper's Table 2, with the LoRA-only rows of its Table 4.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: diarelay,lora_only
      backbone: qwen3-4b,qwen3-8b
      data: iemocap,meld
      protocol: diarelay
      seed: 0,1,2
