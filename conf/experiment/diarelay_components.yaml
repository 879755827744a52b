# @package _global_
# The DiaRelay paper's Table 4: what each part is worth.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: lora_only,window_local,variants/no_error_correction,variants/no_output_correction,variants/no_query_correction,diarelay
      data: meld
      protocol: diarelay
      seed: 0,1,2
